package registry

import (
	"math"
	"slices"
	"time"
	"unique"

	"github.com/caucus/caucus/runoff"
	"github.com/caucus/caucus/runoff/lineup"
)

// A ticket is a player or a party that has not yet ended. There may be
// millions, so it holds nothing twice.
type ticket struct {
	runoff.Ticket
	pool     unique.Handle[PoolKey]
	details  *[]Member // nil for a lone player without wishes, whom Ticket describes whole
	holds    *hold
	attempts uint8

	// The rest is the leader's own, and is not journaled.
	alarm    alarm
	heard    time.Duration // when its lease began
	proposal *proposal     // nil while it is in its pool
}

// A hold is a request that waits for its ticket to end. They chain, newest first.
type hold struct {
	inbox   string
	until   time.Duration
	ignored []string
	older   *hold
}

func newTicket(q *Queued) *ticket {
	t := &ticket{pool: unique.Make(q.Pool), attempts: uint8(q.Attempts)}
	t.ID, t.Arrived = q.Ticket, q.Arrived
	t.describe(q.Members)
	return t
}

// describe sets who the ticket is for.
func (t *ticket) describe(members []Member) {
	t.Players, t.Pings = make([]lineup.Player, len(members)), members[0].Pings
	if len(members) > 1 {
		t.Pings = slices.Clone(t.Pings)
	}
	for i, m := range members {
		t.Players[i] = lineup.Player{ID: m.ID}
		if !math.IsNaN(m.Skill) {
			t.Players[i].Skill = m.Skill
		}
		t.Pings.Worsen(m.Pings)
	}
	if len(members) > 1 || members[0].Wishes != nil {
		details := members
		t.details = &details
	}
}

func (t *ticket) member(i int) Member {
	if t.details == nil {
		return Member{ID: t.Players[0].ID, Skill: t.Players[0].Skill, Pings: t.Pings}
	}
	return (*t.details)[i]
}

// record returns the record that would create the ticket as it now is.
func (t *ticket) record() *Queued {
	members := make([]Member, len(t.Players))
	for i := range members {
		members[i] = t.member(i)
	}
	return &Queued{Ticket: t.ID, Pool: t.pool.Value(), Arrived: t.Arrived, Members: members, Attempts: int(t.attempts)}
}

func (t *ticket) stub() Stub {
	players := make([]string, len(t.Players))
	for i, p := range t.Players {
		players[i] = p.ID
	}
	return Stub{ID: t.ID, Arrived: t.Arrived, Players: players}
}

// dropHolds unchains the holds for which done is true.
func (t *ticket) dropHolds(done func(*hold) bool) {
	for link := &t.holds; *link != nil; {
		if done(*link) {
			*link = (*link).older
		} else {
			link = &(*link).older
		}
	}
}

// maxHolds lets every member wait on the ticket, each with a retry or two.
func (t *ticket) maxHolds() int { return 2 + 2*len(t.Players) }

func (t *ticket) clock() *alarm { return &t.alarm }

// isFor reports whether the stub's players are exactly these members.
func (s Stub) isFor(members []Member) bool {
	stranger := func(m Member) bool { return !slices.Contains(s.Players, m.ID) }
	return len(members) == len(s.Players) && !slices.ContainsFunc(members, stranger)
}
