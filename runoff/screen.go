package runoff

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/caucus/caucus/runoff/rules"
)

// Where rules split the players, nearly every anchor fails: too few suit it, or they are too
// far away. A screen tells so in one pass over a small array, by granting each voter the most
// that it could bring to any group. It passes over only anchors that would have failed.
type screen struct {
	entrants []entrant // the richest first; empty until a search needs them
	attempts int       // in this search
}

// An entrant is a voter as a screen sees it.
type entrant struct {
	most         cost    // for each seat
	number       float64 // under the first Near rule
	values       valueSet
	place, seats int32
}

// A valueSet has a bit for each value of the first firm attribute. Two may share one, which only lets more anchors by.
type valueSet uint64

const everyValue = ^valueSet(0)

func valueBit(key rules.Key) valueSet { return 1 << (key >> 58) }

func valueSetOf(keys []rules.Key) (set valueSet) {
	for _, key := range keys {
		set |= valueBit(key)
	}
	return set
}

// valuesOf has everyone accept one value, if the pool has no lists.
func (f *finder) valuesOf(v *voter) valueSet {
	if f.popularity == nil {
		return 1
	}
	return v.valueSet
}

func (s *screen) reset() { s.entrants, s.attempts = s.entrants[:0], 0 }

// possibleValues returns the values for which the anchor at some place of the finder's search might have a group.
func (s *screen) possibleValues(f *finder, place int) (possible valueSet) {
	r, anchor := &f.rules.Lineup, f.searched[place]
	// The first anchor often has a group, and is cheaper to try than to screen.
	if s.attempts++; !r.Splits() || s.attempts == 1 && f.popularity == nil {
		return everyValue
	}
	if len(s.entrants) == 0 {
		s.list(f, place)
	}
	span, wanted := anchor.window.Spans[0], f.valuesOf(anchor)
	vacant, own := int32(r.Fewest(f.now, &anchor.Party)-anchor.size), cost(anchor.size)*f.mostFrom(anchor)
	if vacant <= 0 {
		return everyValue
	}
	var taken [64]int32 // seats, by value
	var gained [64]cost
	for i := 0; wanted != 0 && i < len(s.entrants); i++ {
		e := &s.entrants[i]
		if f.work++; int(e.place) <= place || !span.Has(e.number) {
			continue
		}
		for shared := e.values & wanted; shared != 0; shared &= shared - 1 {
			bit := bits.TrailingZeros64(uint64(shared))
			left := vacant - taken[bit]
			if own+gained[bit]+cost(left)*e.most < 0 { // nobody after it brings more
				wanted &^= 1 << bit
			} else if left <= e.seats {
				wanted, possible = wanted&^(1<<bit), possible|1<<bit
			}
			taken[bit], gained[bit] = taken[bit]+e.seats, gained[bit]+cost(e.seats)*e.most
			f.work += 2
		}
	}
	return possible
}

// list leaves out those before the first anchor, as a search only goes on to younger ones.
func (s *screen) list(f *finder, first int) {
	for i, v := range f.searched[first:] {
		s.entrants = append(s.entrants, entrant{f.mostFrom(v), v.profile.At[0], f.valuesOf(v), int32(first + i), int32(v.size)})
	}
	slices.SortFunc(s.entrants, func(a, b entrant) int { return cmp.Compare(b.most, a.most) })
	f.work += 15 * len(s.entrants)
}

// mostFrom returns no less than each seat of a voter could add to a group's surplus, nor
// less than zero if the group could play whatever its surplus.
func (f *finder) mostFrom(v *voter) cost {
	if f.wishes || f.rules.Lineup.MinPlayers > 0 || v.home == f.id && v.isLocal(f.now) {
		return 0
	}
	most := v.slackAt(f.id)
	if v.stake > 0 {
		most += f.mostSaved(v.stake, 1)
	}
	if v.home == f.id {
		return max(most, 0)
	}
	return most
}
