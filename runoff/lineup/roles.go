package lineup

import (
	"math"
	"math/bits"
	"slices"
	"time"
)

// A roleSet has one bit for each role.
type roleSet uint32

func (s roleSet) has(role int) bool { return s&(1<<role) != 0 }
func (s roleSet) first() int        { return bits.TrailingZeros32(uint32(s)) }
func (s roleSet) rest() roleSet     { return s & (s - 1) }

// A taker is a player as the role rule sees them.
type taker struct {
	wants   []int
	allowed roleSet
}

func (r *RoleRule) taker(p *Player, fills bool) taker {
	t := taker{wants: p.traits().Roles}
	if fills || len(t.wants) == 0 {
		t.allowed = 1<<len(r.Roles) - 1
	}
	for _, role := range t.wants {
		t.allowed |= 1 << role
	}
	return t
}

// regret is how little the taker likes role: zero for a first choice. Filling
// in weighs more than a step down the list.
func (t taker) regret(role int) int {
	if rank := slices.Index(t.wants, role); rank >= 0 {
		return rank
	}
	return 2 * len(t.wants)
}

// asGoodAs returns the allowed roles that the taker likes no less than role.
func (t taker) asGoodAs(role int) roleSet {
	var good roleSet
	for s := t.allowed; s != 0; s = s.rest() {
		if t.regret(s.first()) <= t.regret(role) {
			good |= 1 << s.first()
		}
	}
	return good
}

// Seat returns the role of each player of p on a team that has open[i] seats
// for role i, or false if they do not fit.
func (r *RoleRule) Seat(now time.Duration, p *Party, open []int) ([]int, bool) {
	var team roleSeating
	copy(team.open[:], open)
	takers := make([]taker, len(p.Players))
	for i := range takers {
		takers[i] = r.taker(&p.Players[i], r.fills(now, p))
	}
	if !team.assign(takers) {
		return nil, false
	}
	roles := make([]int, len(takers))
	for i, s := range team.seated {
		roles[i] = s.role
	}
	return roles, true
}

// A roleSeating matches players to seats by role. Players leave it in the reverse of
// the order in which they came.
type roleSeating struct {
	open   [MaxRoles]int
	seated []seatedPlayer
}

type seatedPlayer struct {
	allowed roleSet
	role    int
}

// reset empties the seating, and gives it the seats of so many teams.
func (b *roleSeating) reset(r *RoleRule, teams int) {
	b.seated = b.seated[:0]
	for i, role := range r.Roles {
		b.open[i] = role.Seats * teams
	}
}

// seat adds a player in any allowed role, moving others if that makes room.
func (b *roleSeating) seat(allowed roleSet) bool {
	var tried roleSet
	role, ok := b.claim(allowed, &tried)
	if ok {
		b.seated = append(b.seated, seatedPlayer{allowed, role})
	}
	return ok
}

// claim takes a seat in one of roles, by an augmenting path if none is open.
func (b *roleSeating) claim(roles roleSet, tried *roleSet) (int, bool) {
	for s := roles; s != 0; s = s.rest() {
		if role := s.first(); b.open[role] > 0 {
			b.open[role]--
			return role, true
		}
	}
	*tried |= roles
	for i := range b.seated {
		if s := &b.seated[i]; roles.has(s.role) && s.allowed&^*tried != 0 {
			if other, ok := b.claim(s.allowed&^*tried, tried); ok {
				vacated := s.role
				s.role = other
				return vacated, true
			}
		}
	}
	return 0, false
}

// seatAll seats every taker, or none of them.
func (b *roleSeating) seatAll(takers []taker) bool {
	for i, t := range takers {
		if !b.seat(t.allowed) {
			b.unseat(i)
			return false
		}
	}
	return true
}

func (b *roleSeating) unseat(players int) {
	stay := len(b.seated) - players
	for _, s := range b.seated[stay:] {
		b.open[s.role]++
	}
	b.seated = b.seated[:stay]
}

// assign seats takers in an empty seating with the least total regret.
func (b *roleSeating) assign(takers []taker) bool {
	for i := range takers {
		if !b.assignNext(takers[:i+1]) {
			return false
		}
	}
	return true
}

// assignNext seats the last taker by the cheapest chain of moves that ends in an
// open seat. That keeps the whole seating at its least regret.
func (b *roleSeating) assignNext(takers []taker) bool {
	type path struct{ regret, mover int } // the cheapest way to put one more player in a role
	var paths [MaxRoles]path
	var reached roleSet
	extend := func(mover, base int) (shortened bool) {
		for s := takers[mover].allowed; s != 0; s = s.rest() {
			role := s.first()
			if regret := base + takers[mover].regret(role); !reached.has(role) || regret < paths[role].regret {
				paths[role], reached, shortened = path{regret, mover}, reached|1<<role, true
			}
		}
		return shortened
	}
	cheapestOpen := func() (best, regret int) {
		best, regret = -1, math.MaxInt
		for s := reached; s != 0; s = s.rest() {
			if role := s.first(); b.open[role] > 0 && paths[role].regret < regret {
				best, regret = role, paths[role].regret
			}
		}
		return best, regret
	}

	newcomer := len(takers) - 1
	extend(newcomer, 0)
	role, regret := cheapestOpen()
	for again := regret > 0; again; {
		again = false
		for i, s := range b.seated {
			if reached.has(s.role) && extend(i, paths[s.role].regret-takers[i].regret(s.role)) {
				again = true
			}
		}
	}
	if other, less := cheapestOpen(); less < regret {
		role = other
	}
	if role < 0 {
		return false
	}
	b.open[role]--
	for paths[role].mover != newcomer {
		mover := &b.seated[paths[role].mover]
		role, mover.role = mover.role, role
	}
	b.seated = append(b.seated, seatedPlayer{takers[newcomer].allowed, role})
	return true
}
