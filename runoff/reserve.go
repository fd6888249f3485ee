package runoff

import (
	"slices"
	"time"
)

// Left alone, flexible players go to whichever match fills first, which is the
// popular one, and a ticket that wants only a rare mode or map could wait for ever
// in a busy game. So once it has waited long enough, the flexible players who
// arrive near it are reserved: for a moment they vote only for what it accepts.

const (
	// Reserving delays about a match's worth of players by a fill each. A ticket has
	// earned that when its own wait is reserveAfter times their total, or at last call.
	reserveAfter = 1.5
	// A reservation lasts so many fills, and is not made if that is over a part of
	// the timeout.
	reserveFills, longestReserve = 2.0, 0.25
	// maxClaimants is how many of a home's oldest voters are considered.
	maxClaimants = 16
)

// A reservation keeps one entry of a ticket for another ticket's match.
type reservation struct {
	until time.Duration
	// values are what the two both accept. There are none if the other ticket is
	// in another pool, and the entry then does not vote.
	values [][]valueKey
}

// reservedAt returns a ticket's reservation, if it has one in force.
func (t *Ticket) reservedAt(now time.Duration) *reservation {
	if t.details == nil || t.details.reservation == nil || t.details.reservation.until <= now {
		return nil
	}
	return t.details.reservation
}

// reserve keeps a flexible newcomer for the oldest voter that has earned it, if
// there is one. For linked entries it acts when the last of them arrives.
func (p *Pool) reserve(t *Ticket) {
	entries := t.linked()
	if entries == nil && p.popularity != nil && hasList(&t.Party) {
		entries = []*Ticket{t}
		t.detailed().pool = p
	}
	if slices.ContainsFunc(entries, func(e *Ticket) bool { return e.lane == nil }) {
		return
	}
	var oldest *voter
	var entry *Ticket
	for _, e := range entries {
		if v := e.details.pool.claimant(e, p.now); v != nil && (oldest == nil || v.Arrived < oldest.Arrived) {
			oldest, entry = v, e
		}
	}
	if oldest == nil {
		return
	}
	until := p.now + scale(oldest.fill, reserveFills)
	for _, e := range entries {
		switch pool := e.details.pool; {
		case e == entry && pool.popularity != nil:
			e.details.reservation = &reservation{until: until, values: shared(pool.valuesOf(e), oldest.values)}
		case e != entry && !oldest.waitsIn(pool):
			e.details.reservation = &reservation{until: until}
		}
	}
}

// claimant returns the oldest voter at an entry's home that has earned a
// reservation, could play with the entry, and has fewer choices than it.
func (p *Pool) claimant(t *Ticket, now time.Duration) (oldest *voter) {
	r := p.rules
	for _, v := range p.neighbours(t, now) {
		earned := min(scale(v.fill, reserveAfter*float64(r.Lineup.Size())), scale(r.Timeout, lastCallFrom))
		switch {
		case v.removed || v.fill == 0 || now-v.Arrived < earned:
		case scale(v.fill, reserveFills) > scale(r.Timeout, longestReserve):
		case oldest != nil && oldest.Arrived <= v.Arrived:
		case v.window.HasSkill(r.skillOf(t)) && v.window.HasLeague(t.League()) && r.Lineup.Compatible(&v.Party, &t.Party) && p.hasFewerChoices(v, t):
			oldest = v
		}
	}
	return oldest
}

// neighbours returns some of the oldest tickets that accept an entry's home.
func (p *Pool) neighbours(t *Ticket, now time.Duration) (voters []*voter) {
	home := p.prospectOf(t, now).home
	if home == nowhere {
		return nil
	}
	if t.lane.open() && p.election != nil {
		voters = p.election.rolls[home].voters
		return voters[:min(len(voters), maxClaimants)]
	}
	// They are too few to vote, as a rare mode's often are.
	lanes := t.lane.bracket.lanes
	for _, l := range lanes[:min(len(lanes), maxClaimants)] {
		if v := p.asVoter(l.head, now); l.head != t && slices.Contains(v.ballot, home) {
			voters = append(voters, v)
		}
	}
	return voters
}

func (p *Pool) hasFewerChoices(v *voter, t *Ticket) bool {
	for _, e := range t.linked() {
		if e != t && !v.waitsIn(e.details.pool) {
			return true
		}
	}
	for attribute, accepted := range v.values {
		if slices.ContainsFunc(p.valuesOf(t)[attribute], func(key valueKey) bool { return !slices.Contains(accepted, key) }) {
			return true
		}
	}
	return false
}

// shared returns the values of a that are also in b, unless b is not yet known.
func shared(a, b [][]valueKey) [][]valueKey {
	both := slices.Clone(a)
	for attribute, values := range b {
		both[attribute] = slices.DeleteFunc(slices.Clone(a[attribute]), func(key valueKey) bool { return !slices.Contains(values, key) })
	}
	return both
}
