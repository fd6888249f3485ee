package runoff

import (
	"container/heap"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/lineup"
)

// A voter is a ticket that has cast a ballot.
type voter struct {
	*Ticket
	terms
	ballot []datacenter.ID // the usable datacenters within its limit, by ID
	first  datacenter.ID   // the best of them

	// Who it is, and whom it accepts, kept at hand for searches.
	size   int // seats
	skill  float64
	league int
	circle uint64
	closed bool   // to other circles
	roles  uint32 // as bits
	window lineup.Window

	due      time.Duration // its next review
	timer    int           // its place in the timers
	keenness int64         // for the roll last ranked

	// How it last fared as an anchor.
	widened uint64 // the floor's tick when its rules last relaxed
	blocker lineup.Blocker
	lacks   uint32 // the role that it was short of, as a bit
	lacksAt datacenter.ID
}

// enrol has a ticket vote, unless it has nowhere to play.
func (p *Pool) enrol(t *Ticket) {
	if p.work += p.datacenters; t.voter != nil {
		return
	}
	if p.floor == nil {
		p.floor = newFloor(p.rules, p.datacenters)
	}
	var v *voter
	if n := len(p.spare); n > 0 {
		v, p.spare = p.spare[n-1], p.spare[:n-1]
	} else {
		v = new(voter)
	}
	*v = voter{Ticket: t, terms: terms{home: nowhere}, ballot: v.ballot, size: t.seats(), due: Never}
	if p.rules.divides() {
		v.skill, v.league = t.Skill(), t.League()
		v.circle, v.closed = circleOf(&p.rules.Lineup, &t.Party)
	}
	t.voter = v
	t.lane.voting += int32(v.size)
	heap.Push(&p.timers, v)
	if p.rules.Policy == Classic {
		p.everyone = insertByAge(p.everyone, v)
	}
	if p.review(v); t.voter != nil && t.lane.newest.before(t.turn()) {
		t.lane.newest = t.turn()
	}
}

// dismiss withdraws a voter's ballot, which leaves room in its lane.
func (p *Pool) dismiss(v *voter) {
	p.recast(v, terms{home: nowhere}, nil)
	heap.Remove(&p.timers, v.timer)
	if p.rules.Policy == Classic {
		p.everyone = without(p.everyone, v)
	}
	v.lane.voting -= int32(v.size)
	p.backlog.call(v.lane)
	v.voter, v.Ticket = nil, nil
	if len(p.spare) < 1024 {
		p.spare = append(p.spare, v)
	}
}

// review brings a voter's terms and ballot up to date.
func (p *Pool) review(v *voter) {
	r := &p.rules.Lineup
	p.work += 2*p.datacenters + 200
	v.window, v.lacks = r.Window(p.now, &v.Party, &p.ladder), 0
	terms, due := p.termsOf(v.Ticket, p.now)
	if terms.home == nowhere {
		p.dismiss(v)
		return
	}
	p.ballot = p.appendBallot(p.ballot[:0], v.Ticket, terms.limit)

	// Roles and party sizes relax for a voter in any group. The other rules
	// relax only for the group that it anchors.
	roles := v.roles
	if r.Roles != nil {
		v.roles = p.rolesOf(&v.Party)
	}
	if terms != v.terms || !slices.Equal(p.ballot, v.ballot) || roles != v.roles || v.size > 1 {
		p.recast(v, terms, p.ballot)
	} else if !r.Plain() || r.MinPlayers > 0 {
		p.retry(v)
	}
	v.due = min(due, r.Relaxes(p.now, &v.Party))
	heap.Fix(&p.timers, v.timer)
	if demands := p.demandedBy(v.Ticket); demands != v.demands {
		p.account(v.Ticket, -v.size)
		v.demands = demands
		p.account(v.Ticket, v.size)
	}
}

func (p *Pool) appendBallot(ballot []datacenter.ID, t *Ticket, limit datacenter.Ping) []datacenter.ID {
	for id, ping := range t.Pings {
		if ping <= limit && p.usable(datacenter.ID(id)) {
			ballot = append(ballot, datacenter.ID(id))
		}
	}
	return ballot
}

// recast replaces a voter's terms and ballot, and moves it between the rolls.
func (p *Pool) recast(v *voter, terms terms, ballot []datacenter.ID) {
	if v.home != terms.home {
		p.reside(v, v.home, -v.size)
		p.reside(v, terms.home, v.size)
	}
	old := v.ballot
	for _, id := range ballot {
		for ; len(old) > 0 && old[0] < id; old = old[1:] {
			p.leave(v, old[0])
		}
		if len(old) > 0 && old[0] == id {
			old = old[1:]
		} else {
			p.join(v, id)
		}
		p.touch(id, v.spot())
	}
	for _, id := range old {
		p.leave(v, id)
	}
	v.terms, v.ballot = terms, append(v.ballot[:0], ballot...)
	v.first = nearest(v.Pings, ballot, v.limit)
	p.recheck = p.rules.Policy == Classic
}
