package lineup

import (
	"math"
	"math/bits"
	"slices"
)

// swapRounds bounds the passes over all pairs. Few divisions need half as many.
const swapRounds = 10

// dealAndSwap divides a set too large to search in full. It deals the members into
// the packer's plan, then swaps them between teams while that mends a broken
// rule or evens the teams.
func (d *divider) dealAndSwap(plan []slot) {
	d.deal(plan)
	for range swapRounds {
		if d.settled() || !d.swapRound() {
			break
		}
	}
	for n := range d.teams {
		if d.unseated(n) > 0 {
			d.blocker = Roles
			return
		}
	}
	if slices.ContainsFunc(d.members, func(m member) bool { return !m.plays(m.team) }) {
		d.blocker = Side
		return
	}
	d.consider()
}

// deal gives each member a first team: by the plan, or with none the one it has.
func (d *divider) deal(plan []slot) {
	d.slots = zeroed(d.slots, len(d.teams)*(d.rules.LargestTeam()+1))
	for _, s := range plan {
		d.slots[s.size*len(d.teams)+s.team]++
	}
	for _, choosy := range [...]bool{true, false} {
		for i := range d.members {
			m := &d.members[i]
			if choosy != (m.sides != 0 && bits.OnesCount32(uint32(m.sides)) < len(d.teams)) {
				continue
			}
			if len(plan) == 0 {
				m.team = m.source.team
			} else {
				m.team = d.takeSlot(m)
			}
			t := &d.teams[m.team]
			t.vacant, t.excess = t.vacant-m.size, t.excess+m.excess
		}
	}
	for n := range d.teams {
		d.teams[n].faults = d.faults(n)
		d.listSolos(n)
	}
}

// takeSlot returns the emptiest team that has a slot for m, and of those the weakest.
// Members come strongest first, so the teams take turns and match rank by rank.
func (d *divider) takeSlot(m *member) int {
	slots, best := d.slots[m.size*len(d.teams):][:len(d.teams)], -1
	for n, left := range slots {
		if left > 0 && (best < 0 || d.dealsBefore(m, n, best)) {
			best = n
		}
	}
	slots[best]--
	return best
}

func (d *divider) dealsBefore(m *member, x, y int) bool {
	a, b := &d.teams[x], &d.teams[y]
	switch emptier := a.vacant*b.room - b.vacant*a.room; {
	case m.plays(x) != m.plays(y):
		return m.plays(x)
	case emptier != 0:
		return emptier > 0
	}
	return a.excess < b.excess
}

// settled reports whether swapping has nothing to gain.
func (d *divider) settled() bool {
	for n := range d.teams {
		if d.teams[n].faults > 0 {
			return false
		}
	}
	return d.rules.Skill() == nil || len(d.members) == len(d.teams) || len(d.teams) == 1
}

// swapRound offers each member for every other of its size, and each party for
// as many solo players. It reports whether any swap was made.
func (d *divider) swapRound() (swapped bool) {
	for i := range d.members {
		m := &d.members[i]
		if !d.work.spend(len(d.members) / 2) {
			return false
		}
		for j := i + 1; j < len(d.members); j++ {
			if other := &d.members[j]; other.size == m.size && other.team != m.team {
				swapped = d.swap(m, []*member{other}) || swapped
			}
		}
		for n := 0; m.size > 1 && n < len(d.teams); n++ {
			swapped = n != m.team && d.swapForSolos(m, n) || swapped
		}
	}
	return swapped
}

// swapForSolos offers m for each run of solo players on team n.
func (d *divider) swapForSolos(m *member, n int) bool {
	d.work.spend(len(d.members) / 16)
	for solos := d.teams[n].solos; len(solos) >= m.size; solos = solos[1:] {
		if d.swap(m, solos[:m.size]) {
			return true
		}
	}
	return false
}

func (d *divider) listSolos(n int) {
	t := &d.teams[n]
	t.solos = t.solos[:0]
	for i := range d.members {
		if m := &d.members[i]; m.team == n && m.size == 1 {
			t.solos = append(t.solos, m)
		}
	}
}

// swap exchanges m for others, who share a team, if that leaves fewer faults, or
// as few and teams nearer the mean.
func (d *divider) swap(m *member, others []*member) bool {
	from, to := m.team, others[0].team
	a, b := &d.teams[from], &d.teams[to]
	shift := m.excess
	for _, other := range others {
		shift -= other.excess
	}
	unevenness := func(shift float64) float64 {
		return square(a.excess-shift)/float64(a.seats) + square(b.excess+shift)/float64(b.seats)
	}
	evens, before := unevenness(shift) < unevenness(0)-rounding, a.faults+b.faults
	if !evens && before == 0 || *d.work <= 0 {
		return false
	}

	move := func(mine, theirs int) {
		m.team = mine
		for _, other := range others {
			other.team = theirs
		}
	}
	move(to, from)
	faultsA, faultsB := d.faults(from), d.faults(to)
	if after := faultsA + faultsB; after > before || after == before && !evens {
		move(from, to)
		return false
	}
	a.excess, a.faults = a.excess-shift, faultsA
	b.excess, b.faults = b.excess+shift, faultsB
	if others[0].size == 1 {
		d.listSolos(from)
		d.listSolos(to)
	}
	return true
}

// faults counts the players of team n without a role or on the wrong side, and its
// parties without a rival.
func (d *divider) faults(n int) int {
	d.work.spend(len(d.members) / 16)
	faults := d.unseated(n)
	for i := range d.members {
		if m := &d.members[i]; m.team == n {
			if !m.plays(n) {
				faults += m.size
			}
			if d.lacksRival(m) {
				faults++
			}
		}
	}
	return faults
}

func (d *divider) unseated(n int) (players int) {
	if d.rules.Roles == nil {
		return 0
	}
	d.work.spend(d.teams[n].room)
	d.seating.reset(d.rules.Roles, d.shape, n, n)
	for i := range d.members {
		if m := &d.members[i]; m.team == n {
			for _, t := range m.takers {
				if !d.seating.seat(t.allowed) {
					players++
				}
			}
		}
	}
	return players
}

// outliers appends, for each team that swapping could not mend, the member who
// pulls it furthest from the mean. The anchor is never one.
func (d *divider) outliers(list []*candidate, anchor *candidate) []*candidate {
	tolerance, centre := math.Inf(1), 0.0
	if d.rules.Skill() != nil {
		tolerance = d.rules.gap / 2
		anchored := d.members[slices.Index(d.sorted, anchor)].team
		mean := d.teams[anchored].mean()
		centre = max(mean-tolerance, min(0, mean+tolerance))
	}
	for n := range d.teams {
		off := d.teams[n].mean() - centre
		if d.teams[n].faults == 0 && math.Abs(off) <= tolerance+rounding {
			continue
		}
		var worst *member
		for i := range d.members {
			if m := &d.members[i]; m.team == n && m.source != nil && m.source != anchor && (worst == nil || m.excess*off > worst.excess*off) {
				worst = m
			}
		}
		if worst != nil {
			list = append(list, worst.source)
		}
	}
	return list
}

func square(x float64) float64 { return x * x }
