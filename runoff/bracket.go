package runoff

import (
	"iter"
	"slices"

	"github.com/caucus/caucus/runoff/lineup"
)

// A bracket is the lanes of one circle and one wide band of the first Near rule. All that a
// ticket could ever play with is in its own bracket or the two beside it. Until
// those hold enough seats for a match, and takers for each role, it does not
// vote. So tickets that cannot play cost no reviews and no searches.
type bracket struct {
	key       bracketKey
	lanes     []*lane
	seats     int
	roleSeats []int // seats, by role; nil unless every role must be taken willingly
	viable    bool  // it and its neighbours had enough seats for a match, when last checked
}

type bracketKey struct {
	circle uint64
	band   int64
}

func (b *backlog) bracketAt(key bracketKey) *bracket {
	s := b.brackets[key]
	if s == nil {
		s = &bracket{key: key}
		b.brackets[key] = s
	}
	return s
}

// countInBracket counts a ticket into its bracket, or with negative seats out of it.
func (p *Pool) countInBracket(s *bracket, t *Ticket, seats int) {
	s.seats += seats
	r := &p.rules.Lineup
	if r.Roles == nil || r.Roles.FillAfter > 0 || r.MinPlayers > 0 {
		return
	}
	if s.roleSeats == nil {
		s.roleSeats = make([]int, len(r.Roles.Roles))
	}
	for role, roles := 0, p.rules.rolesOf(&t.Party, p.now); role < len(s.roleSeats); role++ {
		if roles&(1<<role) != 0 {
			s.roleSeats[role] += seats
		}
	}
}

// openAround opens the brackets that a new ticket in s has made viable.
func (p *Pool) openAround(s *bracket) {
	if len(p.rules.Lineup.Near) == 0 && s.viable {
		return
	}
	for _, s := range p.backlog.around(s) {
		if s == nil || s.viable || !p.hasEnough(s) {
			continue
		}
		s.viable = true
		for _, l := range s.lanes {
			if !l.open() {
				p.backlog.openLane(l)
			}
			p.backlog.markPending(l)
		}
	}
}

// around returns a bracket between the two beside it, which may be nil.
func (b *backlog) around(s *bracket) [3]*bracket {
	below, above := bracketKey{s.key.circle, s.key.band - 1}, bracketKey{s.key.circle, s.key.band + 1}
	return [3]*bracket{b.brackets[below], s, b.brackets[above]}
}

// lanesLike yields every lane: first one, then the rest of its bracket, then those beside that.
func (b *backlog) lanesLike(first *lane) iter.Seq[*lane] {
	return func(yield func(*lane) bool) {
		if !yield(first) {
			return
		}
		around := b.around(first.bracket)
		for _, s := range [...]*bracket{around[1], around[0], around[2]} {
			for i := 0; s != nil && i < len(s.lanes); i++ {
				if s.lanes[i] != first && !yield(s.lanes[i]) {
					return
				}
			}
		}
		for l := range b.byHead.All() {
			if !slices.Contains(around[:], l.bracket) && !yield(l) {
				return
			}
		}
	}
}

// hasEnough reports whether a bracket is viable now.
func (p *Pool) hasEnough(s *bracket) bool {
	r := &p.rules.Lineup
	var seats int
	var takers [lineup.MaxRoles]int
	for _, near := range p.backlog.around(s) {
		if near == nil {
			continue
		}
		seats += near.seats
		for role, n := range near.roleSeats {
			takers[role] += n
		}
	}
	if seats < p.rules.fewest() {
		return false
	}
	for role := range s.roleSeats {
		if need, _ := r.RoleSeats(1 << role); takers[role] < need {
			return false
		}
	}
	return true
}

// swapDelete overwrites one element with the last, and drops the last.
func swapDelete[T any](s []*T, i int32) []*T {
	last := len(s) - 1
	s[i] = s[last]
	s[last] = nil
	return s[:last]
}
