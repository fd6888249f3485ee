package runoff

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// rank appends some voters, the highest preference first. Ties keep their order.
func (f *finder) rank(ranked, voters []*voter, preference func(*voter) cost) []*voter {
	f.ranking = f.ranking[:0]
	for i, v := range voters {
		f.ranking = append(f.ranking, rankedVoter{preference(v), i})
	}
	slices.SortFunc(f.ranking, func(a, b rankedVoter) int {
		if a.preference == b.preference {
			return a.index - b.index
		}
		return cmp.Compare(b.preference, a.preference)
	})
	for _, r := range f.ranking {
		ranked = append(ranked, voters[r.index])
	}
	f.work += max(30, 6*bits.Len(uint(len(voters)))) * len(voters)
	return ranked
}

type rankedVoter struct {
	preference cost
	index      int
}

// preference returns how much a voter would like to play at the datacenter. Those who
// take any match come before the rest.
func (f *finder) preference(v *voter) cost {
	const first = math.MaxInt64
	switch {
	case !v.takesAny:
		return f.slack(v)
	case f.wishes:
		return first/2 - costOf(f.company.Distance(&v.profile)) - f.burden(v)
	}
	return first
}

// A knapsack is the memory that pick reuses.
type knapsack struct {
	homes      []line
	best, next []cost  // the greatest surplus so far, by seats taken
	taken      []int16 // how many of each home's seats gave it
	rest       []*voter
}

const (
	impossible = math.MinInt64
	// pick weighs only so many of the highest ranked voters, from so many homes
	// unless a match has more seats. That keeps it well within one call's work.
	maxPicked, maxHomes = 1024, 64
)

// pick moves the fullest group with the greatest surplus to the front of field,
// and returns its length, or zero if its surplus is negative. It ignores the rules
// of a lineup. The field is in order of rank, but for field[0], which stays in the
// group if anchored is set.
//
// From each home the group takes some number of the highest ranked. Choosing those
// numbers is a knapsack problem, solved here one home at a time.
func (f *finder) pick(field []*voter, anchored bool) int {
	k, width := &f.knapsack, f.rules.Lineup.Size()+1
	k.homes = k.homes[:0]
	field = field[:min(len(field), maxPicked)]
	for i, v := range field {
		if slices.Contains(k.homes, v.line) {
			continue
		}
		if len(k.homes) == max(maxHomes, width) {
			field = field[:i]
			break
		}
		k.homes = append(k.homes, v.line)
	}
	k.best, k.next = filled(k.best, width, impossible), filled(k.next, width, impossible)
	k.taken = filled(k.taken, width*len(k.homes), 0)
	k.best[0] = 0
	most := 0 // seats
	for i, home := range k.homes {
		if i > 0 || !anchored {
			copy(k.next, k.best)
		}
		taken, waiting := k.taken[i*width:][:width], f.waitingAt(field[0], home)
		var seats int
		var slack, stake cost
		for _, v := range field {
			if v.line != home || seats+v.size >= width {
				continue
			}
			seats, slack, stake = seats+v.size, slack+cost(v.size)*f.slack(v), stake+cost(v.size)*v.stake
			gain := slack + f.waitSaved(stake, seats, waiting)
			for n, sum := range k.best[:min(most+1, width-seats)] {
				if sum != impossible && sum+gain > k.next[n+seats] {
					k.next[n+seats], taken[n+seats] = sum+gain, int16(seats)
				}
			}
			f.work += width / 2
		}
		k.best, k.next, most = k.next, k.best, most+seats
		f.work += len(field)
	}

	seats := width - 1
	for k.best[seats] == impossible {
		seats--
	}
	if k.best[seats] < 0 && !f.facesBots() {
		return 0
	}
	return k.promote(field, seats, width)
}

// promote moves the best group of so many seats to the front of field.
func (k *knapsack) promote(field []*voter, seats, width int) int {
	quotas := filled(k.next, len(k.homes), 0)
	for i := range slices.Backward(k.homes) {
		quotas[i] = cost(k.taken[i*width+seats])
		seats -= int(quotas[i])
	}
	group, rest := field[:0], k.rest[:0]
	for _, v := range field {
		if quota := &quotas[slices.Index(k.homes, v.line)]; *quota >= cost(v.size) {
			group, *quota = append(group, v), *quota-cost(v.size)
		} else {
			rest = append(rest, v)
		}
	}
	copy(field[len(group):], rest)
	k.rest = rest
	return len(group)
}

// filled returns n copies of a value, in s if it has room.
func filled[T cost | int16](s []T, n int, value T) []T {
	s = slices.Grow(s[:0], n)[:n]
	for i := range s {
		s[i] = value
	}
	return s
}
