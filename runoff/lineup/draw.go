package lineup

import (
	"math/rand/v2"
	"time"

	"github.com/caucus/caucus/runoff/rules"
)

// A search fills its first team first, with the strongest, the oldest or the most
// players, and few games are the same from every side. So a search works with teams
// that have no places yet, and lots decide where each of them plays.

// A lot is a source of chance for one decision.
type lot struct{ rand.PCG }

// lotFor is seeded by the clock alone. So a replay draws the same lots each time, and
// no player can steer or foresee one: it would take the leader's clock to the nanosecond.
func lotFor(now time.Duration, p *rules.Party) (l lot) {
	l.Seed(uint64(now), uint64(p.Arrived))
	return l
}

// below returns a number under n, which is too small for the remainder to favour any.
func (l *lot) below(n int) int { return int(l.Uint64() % uint64(n)) }

// alike reports whether the rules make no difference between two teams.
func (r *Rules) alike(a, b int) bool {
	for role := 0; r.Roles != nil && role < len(r.Roles.Roles); role++ {
		if r.Roles.Quota(a, role) != r.Roles.Quota(b, role) {
			return false
		}
	}
	return r.SizeOf(a) == r.SizeOf(b)
}

// A draw has the place in the match of each team of a search.
type draw []int

// drawn shuffles those that are alike among so many teams, in the memory of d.
func (d draw) drawn(r *Rules, teams int, l lot) draw {
	d = d[:0]
	for n := range teams {
		d = append(d, n)
		other := l.below(n + 1)
		for r.sided() && !r.alike(n, other) {
			other = l.below(n + 1)
		}
		d[n], d[other] = d[other], d[n]
	}
	return d
}

// teamsAt returns the teams that have drawn some places.
func (d draw) teamsAt(places roleSet) (teams roleSet) {
	for n, place := range d {
		if places.has(place) {
			teams |= 1 << n
		}
	}
	return teams
}
