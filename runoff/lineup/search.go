package lineup

import (
	"math"
	"slices"
)

// A match of largeMatch players or more is too deep to backtrack: undoing the last
// choices one by one would never reach the choice that is at fault.
const largeMatch = 20

// A budget is the steps that a search has left. A step takes some nanoseconds.
type budget int

// spend reports whether any budget remains after so many steps.
func (b *budget) spend(steps int) bool {
	*b -= budget(steps)
	return *b > 0
}

// A search chooses which candidates play. It goes depth first in rank order, so
// the first set that it finds is the most preferred.
type search struct {
	rules     *Rules
	ranked    []*candidate
	conflicts []conflict
	left      budget // for this run
	work      budget // for this shape
	steps     int    // spent in all

	chosen []*candidate
	barred []*candidate // in the order barred, to be undone on the way back
	spare  int          // players not barred

	packer  packer
	seating roleSeating // every team's seats together
	divider divider

	// In a large match, a failure of skill or of an avoid list is not backtracked.
	// The search is abandoned, and starts again without the outliers.
	outliers  []*candidate
	abandoned bool

	cutShort bool    // some sets were never tried
	blocker  Blocker // the furthest that any attempt got
	// individualFailures counts the failures due to a skill or an avoid list.
	// Any other failure would recur for every party of the same kind.
	individualFailures int
}

// run looks for the largest match of at least fewest players.
func (s *search) run(r *Rules, ranked []*candidate, conflicts []conflict, fewest int) Blocker {
	s.rules, s.ranked, s.conflicts, s.blocker, s.cutShort = r, ranked, conflicts, TooFew, false
	s.left = budget(25_000 + 20*r.Size()*r.Size())
	for !s.tryShapes(fewest) {
		if !s.abandoned {
			return s.blocker
		}
		for _, c := range s.outliers {
			c.barred = true
		}
		s.ranked = slices.DeleteFunc(s.ranked, func(c *candidate) bool { return slices.Contains(s.outliers, c) })
	}
	return None
}

func (s *search) tryShapes(fewest int) bool {
	r, most := s.rules, s.seatable()
	if s.abandoned = false; most < fewest && r.Roles != nil && s.blocker == TooFew {
		return s.fail(Roles)
	}
	for players := most; players >= fewest; players-- {
		least := max((players+r.TeamSize-1)/r.TeamSize, min(2, r.Teams, players))
		for teams := least; teams <= min(r.Teams, players) && s.left > 0; teams++ {
			// A hard shape must leave something for the smaller ones.
			if s.work = s.left; fewest < r.Size() {
				s.work = (s.left + 1) / 2
			}
			granted := s.work
			found := s.tryShape(shape{players, teams})
			s.left, s.steps = s.left-(granted-s.work), s.steps+int(granted-s.work)
			s.cutShort = s.cutShort || s.work <= 0 || s.abandoned
			if found || s.abandoned {
				return found
			}
		}
	}
	return false
}

// seatable returns how many seats the candidates could fill if parties could be
// split. It finds a missing role without a search.
func (s *search) seatable() (players int) {
	r := s.rules
	if r.Roles != nil {
		s.seating.reset(r.Roles, r.Teams)
	}
	for _, c := range s.ranked {
		players += c.size
		for _, t := range c.takers {
			if !s.seating.seat(t.allowed) {
				players--
			}
		}
		if players >= r.Size() {
			return r.Size()
		}
	}
	return players
}

func (s *search) tryShape(shape shape) bool {
	s.work.spend(len(s.ranked))
	s.chosen, s.barred, s.outliers, s.spare = s.chosen[:0], s.barred[:0], s.outliers[:0], 0
	largest := 1
	for _, c := range s.ranked {
		largest = max(largest, c.size)
	}
	s.packer.reset(shape, largest)
	for _, c := range s.ranked {
		s.release(c)
	}
	if s.rules.Roles != nil {
		s.seating.reset(s.rules.Roles, shape.teams)
	}
	return s.try(0, shape.players)
}

// try adds the candidate of rank i, and then fills the other vacant seats.
func (s *search) try(i, vacant int) bool {
	c, mark := s.ranked[i], len(s.barred)
	if c.size > vacant {
		return s.fail(PartySizes)
	}
	if !s.seating.seatAll(c.takers) {
		return s.fail(Roles)
	}
	s.bar(c)
	s.chosen = append(s.chosen, c)
	s.packer.chosen[c.size]++

	if s.viable(i, vacant-c.size) && s.fill(i+1, vacant-c.size) {
		return true
	}

	s.packer.chosen[c.size]--
	s.chosen = s.chosen[:len(s.chosen)-1]
	s.unbar(mark)
	s.seating.unseat(len(c.takers))
	return false
}

// fill completes the match from the candidates of rank from and below. If it
// fails, its caller lifts the bars that it leaves.
func (s *search) fill(from, vacant int) bool {
	if vacant == 0 {
		return s.divide()
	}
	for i := from; i < len(s.ranked) && s.spare >= vacant && !s.abandoned; i++ {
		c, failures := s.ranked[i], s.individualFailures
		if c.barred {
			continue
		}
		if !s.work.spend(4 + (len(s.ranked)-i)/8) {
			return false
		}
		if s.try(i, vacant) {
			return true
		}
		s.bar(c)
		if s.individualFailures == failures {
			s.barIf(i, func(other *candidate) bool { return other.kind == c.kind })
		}
	}
	s.abandoned = len(s.outliers) > 0
	return false
}

func (s *search) divide() bool {
	blocker := s.divider.divide(s.rules, &s.packer, s.chosen, &s.work)
	if blocker == TeamGap {
		s.individualFailures++
	}
	if shape := s.packer.shape; blocker != None && shape.players >= largeMatch && shape.teams > 2 && len(s.chosen) > exactUpTo {
		s.outliers = s.divider.outliers(s.outliers[:0], s.ranked[0])
		s.abandoned = len(s.outliers) > 0
	}
	return blocker == None || s.fail(blocker)
}

// viable bars everyone who cannot play with the newly chosen candidate of rank
// i, and reports whether the rest might still fill the vacant seats.
func (s *search) viable(i, vacant int) bool {
	r, c := s.rules, s.ranked[i]
	if len(r.Attributes) > 0 && i > 0 {
		s.barIf(i, func(other *candidate) bool { return other.kind != c.kind && !r.agree(c.party, other.party) })
		if s.spare < vacant {
			return s.fail(Attributes)
		}
	}

	unbarred, mark := s.spare, len(s.barred)
	s.barConflicts(c)
	avoided := s.spare
	if r.Skill != nil && c.size == r.TeamSize && r.Teams > 1 {
		// Whole teams have their mean skills already.
		s.barIf(i, func(other *candidate) bool {
			return other.size == r.TeamSize && math.Abs(other.skill-c.skill) > r.Skill.MaxTeamGap+rounding
		})
	}
	if s.spare < unbarred {
		s.individualFailures++
		if s.packer.shape.players >= largeMatch {
			s.outliers = append(s.outliers, s.barred[mark:]...)
		}
	}

	switch {
	case avoided < vacant && avoided < unbarred:
		return s.fail(Avoid)
	case s.spare < vacant && s.spare < avoided:
		return s.fail(TeamGap)
	case !s.packer.packs(&s.work):
		return s.fail(PartySizes)
	}
	for _, c := range s.chosen {
		if c.leeway != anySize && !s.packer.hasRival(c.size, c.leeway, vacant) {
			return s.fail(LikeParties)
		}
	}
	return true
}

func (s *search) fail(blocker Blocker) bool {
	s.blocker = max(s.blocker, blocker)
	return false
}

func (s *search) barConflicts(c *candidate) {
	s.work.spend(len(s.conflicts) / 32)
	for _, f := range s.conflicts {
		switch c {
		case f.a:
			s.bar(f.b)
		case f.b:
			s.bar(f.a)
		}
	}
}

// barIf bars the candidates below rank i that are unfit.
func (s *search) barIf(i int, unfit func(*candidate) bool) {
	for _, c := range s.ranked[i+1:] {
		if !c.barred && unfit(c) {
			s.bar(c)
		}
	}
}

func (s *search) bar(c *candidate) {
	if !c.barred {
		c.barred = true
		s.barred = append(s.barred, c)
		s.spare -= c.size
		s.packer.spare[c.size]--
	}
}

// unbar lifts all but the first keep bars.
func (s *search) unbar(keep int) {
	for _, c := range s.barred[keep:] {
		s.release(c)
	}
	s.barred = s.barred[:keep]
}

func (s *search) release(c *candidate) {
	c.barred = false
	s.spare += c.size
	s.packer.spare[c.size]++
}
