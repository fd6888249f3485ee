package runoff

import (
	"slices"
	"time"

	"github.com/caucus/caucus/runoff/rules"
)

// Left alone, flexible players go to whichever match fills first, which is the
// popular one, and a ticket that wants only a rare mode or map could wait for ever
// in a busy game. So once it has waited long enough, the flexible players who
// arrive near it are held back: for a moment they vote only for what it accepts.

const (
	// Holding back delays about a match's worth of players by a fill each. A ticket has
	// earned that when its own wait is holdAfter times their total, or at last call.
	holdAfter = 1.5
	// A hold lasts so many fills, and is not made if that is over a part of
	// the timeout.
	holdFills, longestHold = 2.0, 0.25
	// maxNeighbours is how many of a home's oldest voters are considered.
	maxNeighbours = 16
)

// A hold keeps one entry of a ticket for another ticket's match.
type hold struct {
	until time.Duration
	// values are what the two both accept. There are none if the other ticket is
	// in another pool, and the entry then does not vote.
	values [][]rules.Key
}

// holdAt returns a ticket's hold, if it has one in force.
func (t *Ticket) holdAt(now time.Duration) *hold {
	if t.details == nil || t.details.hold == nil || t.details.hold.until <= now {
		return nil
	}
	return t.details.hold
}

// holdBack holds a flexible newcomer for the oldest voter that has earned it, if
// there is one. For linked entries it acts when the last of them arrives.
func (p *Pool) holdBack(t *Ticket) {
	entries := t.linked()
	if entries == nil && p.popularity != nil && p.hasList(t) {
		entries = []*Ticket{t}
		t.detailed().pool = p
	}
	if slices.ContainsFunc(entries, func(e *Ticket) bool { return e.lane == nil }) {
		return
	}
	var oldest *voter
	var entry *Ticket
	for _, e := range entries {
		if v := e.details.pool.oldestToHoldFor(e, p.now); v != nil && (oldest == nil || v.Arrived < oldest.Arrived) {
			oldest, entry = v, e
		}
	}
	if oldest == nil {
		return
	}
	until := p.now + scale(oldest.fill, holdFills)
	for _, e := range entries {
		switch pool := e.details.pool; {
		case e == entry && pool.popularity != nil:
			e.details.hold = &hold{until: until, values: shared(pool.firmValuesOf(e), oldest.values)}
		case e != entry && !oldest.waitsIn(pool):
			e.details.hold = &hold{until: until}
		}
	}
}

// oldestToHoldFor returns the oldest voter at an entry's home that has earned a
// hold, could play with the entry, and has fewer choices than it.
func (p *Pool) oldestToHoldFor(t *Ticket, now time.Duration) (oldest *voter) {
	r, at := p.rules, p.rules.Lineup.PointOf(&t.Party)
	for _, v := range p.neighbours(t, now) {
		earned := min(scale(v.fill, holdAfter*float64(r.Lineup.Size())), scale(r.Timeout, lastCallFrom))
		switch {
		case v.removed || v.fill == 0 || now-v.Arrived < earned:
		case scale(v.fill, holdFills) > scale(r.Timeout, longestHold):
		case oldest != nil && oldest.Arrived <= v.Arrived:
		case v.window.Has(&at) && r.Lineup.Compatible(now, &v.window, &v.Party, &t.Party) && p.hasFewerChoices(v, t):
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
		return voters[:min(len(voters), maxNeighbours)]
	}
	// They are too few to vote, as a rare mode's often are.
	lanes := t.lane.bracket.lanes
	for _, l := range lanes[:min(len(lanes), maxNeighbours)] {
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
		if slices.ContainsFunc(p.valuesOf(t)[attribute], func(key rules.Key) bool { return !slices.Contains(accepted, key) }) {
			return true
		}
	}
	return false
}

// shared returns the values of a that are also in b, unless b is not yet known.
func shared(a, b [][]rules.Key) [][]rules.Key {
	both := slices.Clone(a)
	for attribute, values := range b {
		both[attribute] = slices.DeleteFunc(slices.Clone(a[attribute]), func(key rules.Key) bool { return !slices.Contains(values, key) })
	}
	return both
}
