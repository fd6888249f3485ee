package lineup

import "math"

// A roleSeating matches players to seats by role. Players leave it in the reverse of
// the order in which they came.
type roleSeating struct {
	open   [MaxRoles]int // how many more each role may have
	needed [MaxRoles]int // how many more it must have; negative if it has more than its least
	spare  int           // seats that no role needs
	seated []seatedPlayer
}

type seatedPlayer struct {
	allowed roleSet
	role    int
}

// reset empties the seating, and gives it the seats of some of a shape's teams together.
func (b *roleSeating) reset(r *RoleRule, s *shape, first, last int) {
	b.seated, b.spare = b.seated[:0], 0
	clear(b.open[:len(r.Roles)])
	clear(b.needed[:len(r.Roles)])
	for n := first; n <= last; n++ {
		b.spare += s.teams[n].seats
		for role := range r.Roles {
			q := s.quota(r, n, role)
			b.open[role], b.needed[role], b.spare = b.open[role]+q.Most, b.needed[role]+q.Least, b.spare-q.Least
		}
	}
}

// resetTo empties the seating, and gives it the seats of one full team.
func (b *roleSeating) resetTo(r *Rules, team int) {
	b.seated, b.spare = b.seated[:0], r.SizeOf(team)
	for role := range r.Roles.Roles {
		q := r.Roles.Quota(team, role)
		b.open[role], b.needed[role], b.spare = q.Most, q.Least, b.spare-q.Least
	}
}

// resetToSides empties the seating, and has it match players to a shape's teams in
// place of roles.
func (b *roleSeating) resetToSides(s *shape) {
	b.seated, b.spare = b.seated[:0], math.MaxInt
	for n, t := range s.teams {
		b.open[n], b.needed[n] = t.room, 0
	}
}

func (b *roleSeating) hasRoom(role int) bool {
	return b.open[role] > 0 && (b.spare > 0 || b.needed[role] > 0)
}

func (b *roleSeating) take(role int) {
	b.open[role]--
	if b.needed[role]--; b.needed[role] < 0 {
		b.spare--
	}
}

func (b *roleSeating) release(role int) {
	b.open[role]++
	if b.needed[role]++; b.needed[role] <= 0 {
		b.spare++
	}
}

// overLeast returns the roles in which a seated player holds a spare seat.
func (b *roleSeating) overLeast() (roles roleSet) {
	for _, s := range b.seated {
		if b.needed[s.role] < 0 {
			roles |= 1 << s.role
		}
	}
	return roles
}

// mostNeeded returns the open role, of so many, that needs the most or else has the
// fewest players to spare.
func (b *roleSeating) mostNeeded(roles int) (needed int) {
	for role := range roles {
		if b.open[role] > 0 && (b.open[needed] <= 0 || b.needed[role] > b.needed[needed]) {
			needed = role
		}
	}
	return needed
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
	wanting := -1 // a role that lacks only a spare seat
	for s := roles; s != 0; s = s.rest() {
		if role := s.first(); b.hasRoom(role) {
			b.take(role)
			return role, true
		} else if b.open[role] > 0 {
			wanting = role
		}
	}
	movable := roles
	if wanting >= 0 {
		movable |= b.overLeast() &^ *tried
	}
	*tried |= movable
	for i := range b.seated {
		if s := &b.seated[i]; movable.has(s.role) && s.allowed&^*tried != 0 {
			if other, ok := b.claim(s.allowed&^*tried, tried); ok {
				vacated := s.role
				s.role = other
				if roles.has(vacated) {
					return vacated, true
				}
				b.release(vacated)
				b.take(wanting)
				return wanting, true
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
		b.release(s.role)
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
	// A path is the cheapest way to have one player too many in a role. Either the mover
	// enters it or, if that is nobody, a player who enters another role takes its spare seat.
	type path struct{ regret, mover, taken int }
	const nobody = -1
	var paths [MaxRoles]path
	var reached roleSet
	extend := func(mover, base int) (shortened bool) {
		for s := takers[mover].allowed; s != 0; s = s.rest() {
			role := s.first()
			if regret := base + takers[mover].regret(role); !reached.has(role) || regret < paths[role].regret {
				paths[role], reached, shortened = path{regret: regret, mover: mover}, reached|1<<role, true
			}
		}
		return shortened
	}
	cheapestOpen := func() (best, regret int) {
		best, regret = -1, math.MaxInt
		for s := reached; s != 0; s = s.rest() {
			if role := s.first(); b.hasRoom(role) && paths[role].regret < regret {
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
		var holders roleSet
		if b.spare == 0 {
			holders = b.overLeast()
		}
		for s := reached; holders != 0 && s != 0; s = s.rest() {
			entered := s.first()
			for over := holders; b.open[entered] > 0 && b.needed[entered] <= 0 && over != 0; over = over.rest() {
				if role := over.first(); !reached.has(role) || paths[entered].regret < paths[role].regret {
					paths[role], reached, again = path{paths[entered].regret, nobody, entered}, reached|1<<role, true
				}
			}
		}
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
	for paths[role].mover != newcomer {
		if paths[role].mover == nobody {
			role = paths[role].taken
			continue
		}
		mover := &b.seated[paths[role].mover]
		b.take(role)
		b.release(mover.role)
		role, mover.role = mover.role, role
	}
	b.take(role)
	b.seated = append(b.seated, seatedPlayer{takers[newcomer].allowed, role})
	return true
}
