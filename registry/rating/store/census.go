package store

import "github.com/caucus/caucus/registry/api"

// A census counts players by their points, as a Fenwick tree. It is no longer than the most points need.
type census []int32

// cell keeps a damaged rank from asking for memory.
func cell(points int) int { return min(max(points, 0), api.MaxPoints) }

func (c *census) add(points int, players int32) {
	for len(*c) <= cell(points) {
		doubled := make(census, max(1, 2*len(*c)))
		if n := copy(doubled, *c); n > 0 {
			doubled[2*n-1] = doubled[n-1] // the last cell counts everyone
		}
		*c = doubled
	}
	for i := cell(points); i < len(*c); i |= i + 1 {
		(*c)[i] += players
	}
}

// upTo returns how many have no more than so many points.
func (c census) upTo(points int) (players int) {
	for i := min(cell(points), len(c)-1); i >= 0; i = i&(i+1) - 1 {
		players += int(c[i])
	}
	return players
}
