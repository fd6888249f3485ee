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
// the first set that it finds is the most preferred. It keeps its own stack, and
// so can pause after any step.
type search struct {
	rules     *terms
	ranked    []*candidate
	conflicts []conflict
	fewest    int    // players
	required  int    // how many of the first ranked must be chosen
	left      budget // for this run, as of the start of this shape
	granted   budget // to this shape
	work      budget // left of that
	steps     int    // spent in all, but for this shape's

	shapes shapeList
	shape  shape // the last one tried
	chosen []*candidate
	path   []choice     // one for each of the chosen
	next   int          // the rank to try next
	vacant int          // seats
	barred []*candidate // in the order barred, to be undone on the way back
	spare  int          // players not barred

	packer  packer
	seating roleSeating // every team's seats together
	sides   roleSeating // which team each player could be on, if parties could be split
	divider divider

	// In a large match, a failure of skill or of an avoid list is not backtracked.
	// The search is abandoned, and starts again without the outliers.
	outliers  []*candidate
	abandoned bool

	lastResort bool // the smallest match is still to be tried, should the budget run low

	ended    bool
	cutShort bool    // some sets were never tried
	blocker  Blocker // the furthest that any attempt got; None once one succeeds
	// individualFailures counts the failures due to a skill or an avoid list.
	// Any other failure would recur for every party of the same kind.
	individualFailures int
}

// A choice is what is needed to undo the choosing of a candidate.
type choice struct {
	rank     int
	barred   int // how many were, before it
	failures int // the individualFailures before it
}

// start begins a search for the largest match of at least fewest players.
func (s *search) start(r *terms, ranked []*candidate, conflicts []conflict, fewest int) {
	s.rules, s.ranked, s.conflicts, s.fewest = r, ranked, conflicts, fewest
	s.blocker, s.cutShort, s.ended, s.path = TooFew, false, false, s.path[:0]
	s.left = budget(25_000 + 20*r.Size()*r.Size())
	s.shapes.rules, s.lastResort = r.Rules, r.fillsLater()
	s.rewindShapes()
}

// spent returns the steps taken so far.
func (s *search) spent() int { return s.steps + int(s.granted-s.work) }

// run searches until it ends, or has spent so many steps.
func (s *search) run(until int) {
	for !s.ended && s.spent() < until {
		if len(s.path) > 0 {
			s.descend()
		} else {
			s.nextShape()
		}
	}
}

// rewindShapes goes back to just before the largest shape that might be filled.
func (s *search) rewindShapes() {
	players, blocker := s.rules.Size(), TooFew
	if s.rules.Roles != nil {
		players, blocker = s.fillableSeats(), Roles
	} else {
		players = min(players, s.offered())
	}
	if players < s.fewest && s.blocker == TooFew {
		s.blocker = blocker
	}
	s.shapes.start(players)
	s.abandoned = false
}

// nextShape follows a shape that has failed with the next on the list.
func (s *search) nextShape() {
	s.cutShort = s.cutShort || s.granted > 0 && s.work <= 0 || s.abandoned
	s.left, s.steps = s.left-(s.granted-s.work), s.spent()
	s.granted, s.work = 0, 0
	if s.abandoned {
		for _, c := range s.outliers {
			c.barred = true
		}
		s.ranked = slices.DeleteFunc(s.ranked, func(c *candidate) bool { return slices.Contains(s.outliers, c) })
		s.steps += len(s.ranked) * len(s.outliers) / 32
		s.rewindShapes()
	}
	if least := budget(2000 + 50*s.rules.Size()); s.lastResort && s.left < least {
		// Bots promise a match, so a crowd that will not divide must not cost the anchor one.
		s.lastResort, s.left = false, least
		s.shapes.start(min(s.shapes.players, max(s.fewest, s.ranked[0].size)))
	}
	if s.ended = s.shapes.players < s.fewest || s.left <= 0; s.ended {
		return
	}
	blocker := s.shapes.next(&s.shape)
	if blocker == None {
		s.startShape()
		return
	}
	work := 1 + len(s.shape.teams)
	s.left, s.steps = s.left-budget(work), s.steps+work
	s.fail(blocker)
}

// offered returns the candidates' seats.
func (s *search) offered() (seats int) {
	for _, c := range s.ranked {
		seats += c.size
	}
	return seats
}

// fillableSeats returns how many seats the candidates could fill if parties could be
// split. It finds a missing role without a search.
func (s *search) fillableSeats() int {
	r := s.rules
	s.shape.setLoose(r.Rules, r.Size(), r.TeamCount())
	s.seating.reset(r.Roles, &s.shape, 0, r.TeamCount()-1)
	var once, twice roleSet
	for _, c := range s.ranked {
		for _, t := range c.takers {
			once, twice = once|t.allowed, twice|once&t.allowed
			if len(s.seating.seated) < s.shape.players {
				s.seating.seat(t.allowed)
			}
		}
		if len(s.seating.seated) == s.fewest && s.fewest == s.shape.players {
			break // only a short match needs to know the takers
		}
	}
	s.shapes.takers = twice
	return len(s.seating.seated)
}

func (s *search) startShape() {
	r := s.rules
	// A hard shape must leave something for the smaller ones.
	s.granted = s.left
	if s.fewest < r.Size() {
		s.granted = (s.left + 1) / 2
	}
	s.work = s.granted - budget(len(s.ranked))
	s.releaseAll()
	if r.Roles != nil {
		s.seating.reset(r.Roles, &s.shape, 0, len(s.shape.teams)-1)
	}
	if r.sided() {
		s.sides.resetToSides(&s.shape)
	}
	s.choose(0)
}

// releaseAll leaves no candidate chosen or barred.
func (s *search) releaseAll() {
	s.chosen, s.barred, s.outliers, s.spare, s.vacant = s.chosen[:0], s.barred[:0], s.outliers[:0], 0, s.shape.players
	largest := 1
	for _, c := range s.ranked {
		largest = max(largest, c.size)
	}
	s.packer.reset(&s.shape, largest)
	for _, c := range s.ranked {
		s.release(c)
	}
}

// descend tries the next candidate for the vacant seats, or undoes the last choice
// if none is left.
func (s *search) descend() {
	for s.next < len(s.ranked) && s.ranked[s.next].barred {
		s.next++
	}
	switch {
	case s.next == len(s.ranked) || s.spare < s.vacant || s.abandoned || len(s.path) < min(s.required, s.next):
		s.abandoned = len(s.outliers) > 0
		s.undo()
	case s.work.spend(4 + (len(s.ranked)-s.next)/8):
		s.choose(s.next)
	default:
		s.undo()
	}
}

// choose adds the candidate of rank i to the match, if it fits.
func (s *search) choose(i int) {
	c, made := s.ranked[i], choice{i, len(s.barred), s.individualFailures}
	if c.size > s.vacant || c.size == s.vacant && i+1 < s.required {
		s.fail(PartySizes)
		s.reject(made)
		return
	}
	if !s.sides.seatAll(c.sideTakers) {
		s.fail(Side)
		s.reject(made)
		return
	}
	if !s.seating.seatAll(c.takers) {
		s.sides.unseat(len(c.sideTakers))
		s.fail(Roles)
		s.reject(made)
		return
	}
	s.bar(c)
	s.chosen, s.path = append(s.chosen, c), append(s.path, made)
	s.next, s.vacant = i+1, s.vacant-c.size
	s.packer.chosen[c.size]++
	switch {
	case !s.viable(i, s.vacant) || s.vacant == 0 && !s.divide():
		s.undo()
	case s.vacant == 0:
		s.ended, s.blocker = true, None
	}
}

// undo takes back the last choice, and lifts the bars that followed it.
func (s *search) undo() {
	last := len(s.path) - 1
	c, made := s.chosen[last], s.path[last]
	s.chosen, s.path, s.vacant = s.chosen[:last], s.path[:last], s.vacant+c.size
	s.packer.chosen[c.size]--
	s.unbar(made.barred)
	s.seating.unseat(len(c.takers))
	s.sides.unseat(len(c.sideTakers))
	s.reject(made)
}

// reject bars a candidate that failed, and all of its kind if they would fail alike.
func (s *search) reject(failed choice) {
	if len(s.path) == 0 {
		return // it is the anchor, so the shape has failed
	}
	c := s.ranked[failed.rank]
	s.next = failed.rank + 1
	s.bar(c)
	if s.individualFailures == failed.failures {
		s.barIf(failed.rank, func(other *candidate) bool { return other.kind == c.kind })
	}
}

func (s *search) divide() bool {
	blocker := s.divider.divide(s.rules, &s.packer, s.chosen, &s.work)
	if blocker == TeamGap {
		s.individualFailures++
	}
	if blocker != None && s.shape.players >= largeMatch && len(s.shape.teams) > 2 && len(s.chosen) > exactUpTo {
		s.outliers = s.divider.outliers(s.outliers[:0], s.ranked[0])
		s.abandoned = len(s.outliers) > 0
	}
	return blocker == None || s.fail(blocker)
}

// viable bars everyone who cannot play with the newly chosen candidate of rank
// i, and reports whether the rest might still fill the vacant seats.
func (s *search) viable(i, vacant int) bool {
	r, c := s.rules, s.ranked[i]
	if i > 0 {
		if blocker := s.barDisagreeing(i, vacant); blocker != None {
			return s.fail(blocker)
		}
	}

	unbarred, mark := s.spare, len(s.barred)
	outOfRange := s.barOutOfRange(i, c, vacant)
	inRange := s.spare
	s.barConflicts(c)
	avoided := s.spare
	if r.Skill() != nil && c.size == r.LargestTeam() && r.TeamCount() > 1 {
		// Whole teams have their mean skills already.
		s.barIf(i, func(other *candidate) bool {
			return other.size == c.size && math.Abs(other.skill-c.skill) > r.gap
		})
	}
	if s.spare < unbarred {
		s.individualFailures++
		if s.shape.players >= largeMatch {
			s.outliers = append(s.outliers, s.barred[mark:]...)
		}
	}

	switch {
	case outOfRange != None:
		return s.fail(outOfRange)
	case avoided < vacant && avoided < inRange:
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
