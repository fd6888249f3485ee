package runoff

import (
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/runoff/count"
	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

// A voter is a ticket that has cast a ballot.
type voter struct {
	*Ticket
	terms
	ballot []datacenter.ID // the usable datacenters within its limit, by ID
	first  datacenter.ID   // the best of them
	line   line            // of its terms

	// Copied from the ticket, so that a search follows no pointers.
	queued       queuePlace
	costs        datacenter.Pings
	size         int // seats
	profile      rules.Profile
	keyWork      int         // of pricing its values; zero unless a Share rule is a wish
	circle       uint64      // see [rules.Set.Circle]
	strict       bool        // it meets only those of its circle
	unindexed    bool        // a rule that the pool does not index limits its match
	shuns        bool        // it holds out against a rematch
	inOthers     bool        // it has entries in other pools
	roles        uint32      // as bits
	playersRoles []uint32    // each player's; empty for a solo
	kind         lineup.Kind // zero until it is needed
	window       rules.Window
	values       [][]rules.Key // that it accepts, by firm rule; nil unless the pool has a popularity
	valueSet     valueSet      // of the first of those rules

	alarm.Slot               // its next review
	since      time.Duration // when it began to vote
	localUntil time.Duration // see local.go
	countedAt  uint64        // the election's tick when it was last marked as one of some voters
	extra      *extra        // nil in the front of its lane
	removed    bool          // its ticket has left, and may have come back as another voter

	// How it last fared as an anchor.
	relaxedAt     uint64 // the election's tick when its rules last relaxed
	missingRole   uint32 // the roles that it was short of, as bits
	missingRoleAt datacenter.ID
}

func (v *voter) plainBallot() count.Ballot {
	return count.Ballot{Costs: v.costs, Limit: v.limit, Choice: v.first, Seats: v.size}
}

// enrol makes a ticket a voter in the front of its lane, unless it has nowhere to play.
func (p *Pool) enrol(t *Ticket) {
	switch p.work += p.datacenters; {
	case t.voter == nil:
		t.lane.voting += int32(t.Seats())
		p.review(p.newVoter(t))
	case t.voter.extra != nil:
		t.lane.voting += int32(t.Seats())
		p.extras.Clear(t.voter.extra)
		t.voter.extra = nil
	default:
		return
	}
	if t.voter != nil && t.lane.newest.before(t.place()) {
		t.lane.newest = t.place()
	}
}

// newVoter returns a voter that needs a review to give it a ballot.
func (p *Pool) newVoter(t *Ticket) *voter {
	p.elect()
	var v *voter
	if n := len(p.spare); n > 0 {
		v, p.spare = p.spare[n-1], p.spare[:n-1]
	} else {
		v = new(voter)
	}
	p.describe(v, t)
	t.voter = v
	p.reviews.Set(v, Never)
	p.voters++
	return v
}

// elect returns the pool's election, which it begins if there is none.
func (p *Pool) elect() *election {
	if p.election == nil {
		p.election = newElection(p.rules, p.usable, &p.pacer, &p.forecast.Waves)
	}
	return p.election
}

// describe gives a voter what a search needs to know of a ticket.
func (p *Pool) describe(v *voter, t *Ticket) {
	*v = voter{Ticket: t, terms: noTerms, ballot: v.ballot, playersRoles: v.playersRoles[:0], queued: t.place(), costs: t.costs(), inOthers: t.linked() != nil, size: t.Seats(), since: p.now}
	if r := &p.rules.Lineup; r.Splits() {
		v.profile.At, v.profile.Seats = r.PointOf(&t.Party), v.size
		if p.popularity == nil { // or else it goes by their lists
			v.circle, v.strict = r.Circle(&t.Party)
		}
		for rule := p.firm; rule < len(r.Share); rule++ {
			if v.profile.Keys = p.valuesOf(t); r.Share[rule].Ms > 0 {
				v.keyWork += 10 * (1 + len(v.profile.Keys[rule]))
			}
		}
	}
}

// asVoter returns a ticket's voter, or if it has no ballot, what that would be.
func (p *Pool) asVoter(t *Ticket, now time.Duration) *voter {
	if v := t.voter; v != nil && len(v.ballot) > 0 {
		return v
	}
	v := &voter{Ticket: t, costs: t.costs(), size: t.Seats(), window: p.rules.Lineup.Window(now, &t.Party, &p.ladder)}
	v.unindexed = len(p.rules.Lineup.Near) > 1
	v.terms, _ = p.termsOf(t, now)
	v.ballot = p.appendBallot(nil, t, v.limit)
	v.first = count.Cheapest(v.costs, v.ballot, v.limit)
	return v
}

// withdraw takes back a voter's ballot.
func (p *Pool) withdraw(v *voter) {
	p.detach(v)
	p.discard(v)
}

// detach parts a voter from its ticket, which leaves room in its lane.
func (p *Pool) detach(v *voter) {
	p.reviews.Clear(v)
	p.voters--
	if v.extra != nil {
		p.extras.Clear(v.extra)
	} else {
		v.lane.voting -= int32(v.size)
		p.backlog.markPending(v.lane)
	}
	v.voter, v.removed = nil, true
}

// discard takes a detached voter off the rolls.
func (p *Pool) discard(v *voter) {
	p.election.recast(v, noTerms, nil)
	v.Ticket = nil
	if len(p.spare) < 1024 {
		p.spare = append(p.spare, v)
	}
}

// withdrawRemoved discards the voters whose tickets have left, and reports whether
// it finished.
func (p *Pool) withdrawRemoved() bool {
	for i, v := range p.removed {
		if p.overBudget() {
			p.removed = p.removed[i:]
			return false
		}
		p.discard(v)
	}
	p.removed = p.removed[:0]
	return true
}

// reviewDue reviews the voters whose time has come, and reports whether it finished.
func (p *Pool) reviewDue() bool {
	if p.allDue && !p.reviewing {
		p.reviews.RingBy(p.asOf)
		p.allDue = false
	}
	for p.reviewing = true; p.reviews.Next() <= p.asOf; p.review(p.reviews.First()) {
		if p.overBudget() {
			return false
		}
	}
	p.reviewing = false
	return true
}

// reviewAll makes every voter due.
func (p *Pool) reviewAll() { p.allDue = p.election != nil }

// review brings a voter's terms and ballot up to date.
func (p *Pool) review(v *voter) {
	r := &p.rules.Lineup
	p.work += 2*p.datacenters + 200
	terms, due := p.termsFor(v)
	window := v.window
	v.window, v.missingRole, v.kind = p.windowFor(v), 0, 0
	if terms.home == nowhere {
		p.withdraw(v)
		return
	}
	hold := v.holdAt(p.now)
	if hold != nil && hold.values == nil {
		p.election.recast(v, noTerms, nil)
		p.reviews.Set(v, hold.until)
		return
	}
	p.ballot = p.appendBallot(p.ballot[:0], v.Ticket, terms.limit)
	changed := terms != v.terms || !slices.Equal(p.ballot, v.ballot) || v.size > 1
	if p.popularity != nil {
		values := p.firmValuesOf(v.Ticket)
		if hold != nil {
			values, due = hold.values, min(due, hold.until)
		}
		changed = changed || !slices.EqualFunc(values, v.values, slices.Equal)
		v.values, v.valueSet, v.strict = values, valueSetOf(values[0]), false
		p.work += listWork(values)
	}

	v.unindexed = len(r.Near) > 1 || r.MaxPingGap > 0 || v.window.SharesFrom(p.firm)

	// Roles, party sizes, rematches and mutual ranges relax for a voter in any group. The other
	// rules relax only for the group that it anchors.
	shunned := v.shuns
	v.shuns = r.Apart.Shuns(p.now, &v.Party)
	changed = changed || shunned != v.shuns || r.Mutual() && window != v.window
	roles := v.roles
	if r.Roles != nil {
		v.reviewRoles(p.rules, p.now)
	}
	if changed || roles != v.roles {
		p.election.recast(v, terms, p.ballot)
	} else if !r.Plain() || r.MinPlayers > 0 {
		p.election.retry(v)
	}
	p.rules.narrowWindow(v)
	p.reviews.Set(v, min(due, r.Relaxes(p.now, &v.Party)))
	if demands := p.demandHomeOf(v.Ticket); demands != v.demandHome {
		p.account(v.Ticket, -v.size)
		v.demandHome = demands
		p.account(v.Ticket, v.size)
	}
}

func (p *Pool) appendBallot(ballot []datacenter.ID, t *Ticket, limit datacenter.Ping) []datacenter.ID {
	for id, c := range t.costs() {
		if c <= limit && p.usable[id] {
			ballot = append(ballot, datacenter.ID(id))
		}
	}
	return ballot
}
