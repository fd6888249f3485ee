package runoff

import (
	"slices"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/runoff/lineup"
)

// A voter is a ticket that has cast a ballot.
type voter struct {
	*Ticket
	terms
	ballot []datacenter.ID // the usable datacenters within its limit, by ID
	first  datacenter.ID   // the best of them

	// Copied from the ticket, so that a search follows no pointers.
	size   int // seats
	skill  float64
	league int
	circle uint64 // see circleOf
	closed bool   // it meets only its own circle
	roles  uint32 // as bits
	window lineup.Window

	alarm.Slot       // its next review
	preference int64 // how much it would like to play at the datacenter last ranked

	// How it last fared as an anchor.
	relaxedAt     uint64 // the pool's tick when its rules last relaxed
	blocker       lineup.Blocker
	missingRole   uint32 // the role that it was short of, as a bit
	missingRoleAt datacenter.ID
}

// enrol makes a ticket a voter, unless it has nowhere to play.
func (p *Pool) enrol(t *Ticket) {
	if p.work += p.datacenters; t.voter != nil {
		return
	}
	if p.voterIndex == nil {
		p.voterIndex = newVoterIndex(p.rules, p.datacenters)
	}
	var v *voter
	if n := len(p.spare); n > 0 {
		v, p.spare = p.spare[n-1], p.spare[:n-1]
	} else {
		v = new(voter)
	}
	*v = voter{Ticket: t, terms: terms{home: nowhere}, ballot: v.ballot, size: t.seats()}
	if p.rules.splitsPool() {
		v.skill, v.league = t.Skill(), t.League()
		v.circle, v.closed = circleOf(&p.rules.Lineup, &t.Party)
	}
	t.voter = v
	t.lane.voting += int32(v.size)
	p.reviews.Set(v, Never)
	if p.rules.Policy == Classic {
		p.byAge = insertByAge(p.byAge, v)
	}
	if p.review(v); t.voter != nil && t.lane.newest.before(t.place()) {
		t.lane.newest = t.place()
	}
}

// withdraw takes back a voter's ballot, which leaves room in its lane.
func (p *Pool) withdraw(v *voter) {
	p.recast(v, terms{home: nowhere}, nil)
	p.reviews.Clear(v)
	if p.rules.Policy == Classic {
		p.byAge = without(p.byAge, v)
	}
	v.lane.voting -= int32(v.size)
	p.backlog.markPending(v.lane)
	v.voter, v.Ticket = nil, nil
	if len(p.spare) < 1024 {
		p.spare = append(p.spare, v)
	}
}

// reviewDue reviews the voters whose time has come, and reports whether it finished.
func (p *Pool) reviewDue() bool {
	for p.voterIndex != nil && p.reviews.Next() <= p.now {
		if p.overBudget() {
			return false
		}
		p.review(p.reviews.First())
	}
	return true
}

// reviewAll makes every voter due now.
func (p *Pool) reviewAll() {
	if p.voterIndex != nil {
		p.reviews.RingBy(p.now)
	}
}

// review brings a voter's terms and ballot up to date.
func (p *Pool) review(v *voter) {
	r := &p.rules.Lineup
	p.work += 2*p.datacenters + 200
	v.window, v.missingRole = r.Window(p.now, &v.Party, &p.ladder), 0
	terms, due := p.termsOf(v.Ticket, p.now)
	if terms.home == nowhere {
		p.withdraw(v)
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
	p.reviews.Set(v, min(due, r.Relaxes(p.now, &v.Party)))
	if demands := p.demandHomeOf(v.Ticket); demands != v.demandHome {
		p.account(v.Ticket, -v.size)
		v.demandHome = demands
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
		p.addResidents(v, v.home, -v.size)
		p.addResidents(v, terms.home, v.size)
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
		p.markChanged(id, v.span())
	}
	for _, id := range old {
		p.leave(v, id)
	}
	v.terms, v.ballot = terms, append(v.ballot[:0], ballot...)
	v.first = nearest(v.Pings, ballot, v.limit)
	p.recheck = p.rules.Policy == Classic
}
