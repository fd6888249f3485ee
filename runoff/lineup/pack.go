package lineup

// A packer knows parties only by their sizes. It tells whether those chosen so
// far, with some of the spare ones, can fill every team exactly.
type packer struct {
	shape   *shape
	largest int   // no party is larger
	chosen  []int // parties, by size; a shape's blanks count as solo players
	spare   []int // parties that may yet be chosen, by size

	// The last packing found. It is kept for as long as it holds, which spares
	// most choices a search.
	plan    []slot
	planned []int // by size; all zero when there is no plan

	draft []slot
	used  []int // parties in draft, by size
	steps int
}

// A slot is a place on a team for a party of one size.
type slot struct{ team, size int }

func (p *packer) reset(s *shape, largest int) {
	p.shape, p.largest, p.plan = s, largest, p.plan[:0]
	p.chosen, p.spare = zeroed(p.chosen, largest+1), zeroed(p.spare, largest+1)
	p.planned, p.used = zeroed(p.planned, largest+1), zeroed(p.used, largest+1)
	p.chosen[1] = s.blanks
}

// packs reports whether a packing was found within a search of bounded length.
func (p *packer) packs(work *budget) bool {
	holds, vacant := len(p.plan) > 0, p.shape.players+p.shape.blanks
	for size := 1; size <= p.largest; size++ {
		holds = holds && p.chosen[size] <= p.planned[size] && p.planned[size] <= p.chosen[size]+p.spare[size]
		vacant -= size * p.chosen[size]
	}
	if holds || vacant < 0 {
		return holds
	}

	allowance := 500 + 4*(p.shape.players+p.shape.blanks)
	p.steps, p.draft = allowance, p.draft[:0]
	found := p.fill(0, p.shape.teams[0].room, p.largest, vacant)
	work.spend(allowance - p.steps)
	if found {
		p.plan, p.draft = p.draft, p.plan
		p.planned, p.used = p.used, p.planned
		clear(p.used)
	}
	return found
}

// fill completes the draft from a team with room left, whose further parties are
// no larger than limit. Spare parties may take at most vacant seats, so a draft
// that fills every team has placed every chosen party.
func (p *packer) fill(team, room, limit, vacant int) bool {
	if room == 0 {
		team++
		return team == len(p.shape.teams) || p.fill(team, p.shape.teams[team].room, p.largest, vacant)
	}
	if p.steps--; p.steps < 0 {
		return false
	}
	// Solo players fit anywhere, so they go last whether chosen or spare.
	for size := min(room, limit); size > 1; size-- {
		if p.used[size] < p.chosen[size] && p.place(team, room, size, vacant) {
			return true
		}
	}
	for size := min(room, limit, vacant); size > 1; size-- {
		if taken := p.used[size] - p.chosen[size]; 0 <= taken && taken < p.spare[size] && p.place(team, room, size, vacant-size) {
			return true
		}
	}
	if p.used[1] < p.chosen[1] {
		return p.place(team, room, 1, vacant)
	}
	return vacant > 0 && p.used[1] < p.chosen[1]+p.spare[1] && p.place(team, room, 1, vacant-1)
}

func (p *packer) place(team, room, size, vacant int) bool {
	p.used[size]++
	p.draft = append(p.draft, slot{team, size})
	if p.fill(team, room-size, size, vacant) {
		return true
	}
	p.used[size]--
	p.draft = p.draft[:len(p.draft)-1]
	return false
}

// hasRival reports whether some other party is within leeway of a chosen party's
// size, and is either chosen too or would fit in the vacant seats.
func (p *packer) hasRival(size, leeway, vacant int) bool {
	alike := 0
	for other := max(1, size-leeway); other <= min(p.largest, size+leeway); other++ {
		alike += p.chosen[other]
		if other <= vacant {
			alike += p.spare[other]
		}
	}
	return alike > 1
}

// zeroed returns n zeros, in the memory of s if they fit.
func zeroed(s []int, n int) []int {
	return append(s[:0], make([]int, n)...)
}
