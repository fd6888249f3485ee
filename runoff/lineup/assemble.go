package lineup

import (
	"math"
	"slices"
)

// An assembler builds a match of many small teams under a limit on their gap.
//
// Choosing the players first and dividing them afterwards, as a search does,
// seldom works there: one party too strong for its teammates spoils the whole set.
// So the assembler fixes a band of skill as wide as the gap, and makes one team
// at a time whose mean lies in the band. If one band yields too few it tries another.
type assembler struct {
	*search // for its ranked candidates, its bars and its chosen

	bySize  [][]*candidate // in rank order
	weakest float64        // of the candidates
	top     float64
	skills  []float64
	team    roleSeating

	enough int    // teams
	bands  []band // those not yet finished
	leader int    // the rank of the candidate to make a team around next
	teams  int    // made in this band
	tries  int    // left for this leader

	best      band // that made the most teams
	bestTeams int
	repeating bool // the best band is being assembled again, to be kept
}

// A band is the mean skills that a team may have.
type band struct{ lo, hi float64 }

var anySkill = band{math.Inf(-1), math.Inf(1)}

// manyTeams reports whether the rules call for an assembler.
func (r *Rules) manyTeams() bool {
	return r.Skill() != nil && !r.sided() && !math.IsInf(r.TeamGap.Widest(), 1) && r.Size() >= largeMatch && r.Teams > r.TeamSize
}

// start begins with a search that has itself just been started.
func (a *assembler) start(s *search) {
	r := s.rules
	a.search, a.bestTeams, a.repeating = s, 0, false
	a.enough = (s.fewest + r.TeamSize - 1) / r.TeamSize
	if !r.fillsLater() {
		a.enough = max(a.enough, r.MinTeams, 2)
	}
	a.bySize = slices.Grow(a.bySize[:0], r.TeamSize+1)[:r.TeamSize+1]
	for size := range a.bySize {
		a.bySize[size] = a.bySize[size][:0]
	}
	anchor, seats, total := s.ranked[0], 0, 0.0
	a.weakest, a.top = anchor.skill, anchor.skill
	for _, c := range s.ranked {
		a.bySize[c.size] = append(a.bySize[c.size], c)
		a.weakest, a.top = min(a.weakest, c.skill), max(a.top, c.skill)
		seats, total = seats+c.size, total+float64(c.size)*c.skill
	}

	// Most teams can be made around the mean, but the anchor's may not reach it.
	gap, mean := r.TeamGap.After(r.Now-r.Anchor.Arrived), total/float64(seats)
	a.bands = a.bands[:0]
	for _, centre := range [...]float64{mean, a.densest(gap), (2*mean + anchor.skill) / 3, (mean + 2*anchor.skill) / 3, anchor.skill} {
		if anchor.size == r.TeamSize {
			centre = max(anchor.skill-gap/2, min(centre, anchor.skill+gap/2))
		}
		if b := (band{centre - gap/2 - rounding/4, centre + gap/2 + rounding/4}); !slices.Contains(a.bands, b) {
			a.bands = append(a.bands, b)
		}
	}
	a.startBand()
}

// densest returns the centre of the band that holds the most parties which are a
// whole team, and so have their mean already.
func (a *assembler) densest(gap float64) float64 {
	a.skills = a.skills[:0]
	for _, c := range a.bySize[a.rules.TeamSize] {
		a.skills = append(a.skills, c.skill)
	}
	slices.Sort(a.skills)
	centre, most, first := a.ranked[0].skill, 0, 0
	for last, skill := range a.skills {
		for skill-a.skills[first] > gap {
			first++
		}
		if last-first >= most {
			centre, most = (a.skills[first]+skill)/2, last-first+1
		}
	}
	a.steps += 4 * len(a.skills)
	return centre
}

func (a *assembler) startBand() {
	a.leader, a.teams = 0, 0
	a.shape.setEven(a.rules.Rules, a.rules.Size(), a.rules.Teams)
	a.releaseAll()
	a.steps += len(a.ranked) / 2
}

// step makes one team or ends one band, and reports whether there is more to do.
// At the end, the chosen are the most teams that any band made.
func (a *assembler) step() bool {
	r := a.rules
	for a.leader < len(a.ranked) && a.ranked[a.leader].barred {
		a.leader++
	}
	anchored := a.leader == 0 || a.teams > 0
	reachable := min(r.Teams, a.teams+a.spare/r.TeamSize)
	if anchored && a.teams < r.Teams && a.leader < len(a.ranked) && reachable >= a.enough {
		a.makeTeam(a.ranked[a.leader])
		return true
	}
	if a.teams == r.Teams || a.repeating {
		return false
	}
	if a.teams > a.bestTeams {
		a.best, a.bestTeams = a.bands[0], a.teams
	}
	if a.bands = slices.Delete(a.bands, 0, 1); len(a.bands) == 0 {
		// If no band will do, one without limits tells whether the gap is to blame.
		a.repeating, a.bands = true, append(a.bands, anySkill)
		if a.bestTeams >= a.enough {
			a.bands[0] = a.best
		}
	}
	a.startBand()
	return true
}

// makeTeam chooses a team around a leader if it can, and bars the leader either way.
func (a *assembler) makeTeam(leader *candidate) {
	r, first := a.rules, len(a.chosen)
	if r.Roles != nil {
		a.team.resetTo(r.Rules, 0)
	}
	allowance := 4 * len(a.ranked)
	a.tries = allowance
	made := a.add(leader, first, r.TeamSize, 0, r.TeamSize, 0)
	a.steps += 4 + (allowance-a.tries)/3
	if !made {
		a.bar(leader)
		return
	}
	for _, c := range a.chosen[first:] {
		c.team = a.teams
		a.bar(c)
	}
	for _, c := range a.chosen[first:] {
		a.barConflicts(c)
		a.barOutOfRange(0, c, 0)
	}
	a.barDisagreeing(0, 0)
	a.teams++
}

// add puts c on the team that begins at chosen[first], which has some room and a
// total skill. It fills the rest from the parties of a size, beginning at one of
// them, and then from smaller ones: those are kept back, as they fit more teams.
func (a *assembler) add(c *candidate, first, room int, total float64, size, from int) bool {
	r, b := a.rules, a.bands[0]
	room, total = room-c.size, total+float64(c.size)*c.skill
	if total+float64(room)*a.top < b.lo*float64(r.TeamSize) || total+float64(room)*a.weakest > b.hi*float64(r.TeamSize) {
		return false
	}
	a.tries -= 4
	clashes := func(mate *candidate) bool { return mate == c || r.clash(mate, c) }
	if slices.ContainsFunc(a.chosen[first:], clashes) || !a.team.seatAll(c.takers) {
		return false
	}
	a.chosen = append(a.chosen, c)
	if size > room {
		size, from = room, 0
	}
	for ; size > 0; size, from = size-1, 0 {
		for i := from; i < len(a.bySize[size]) && a.tries > 0; i++ {
			a.tries--
			if mate := a.bySize[size][i]; !mate.barred && a.add(mate, first, room, total, size, i+1) {
				return true
			}
		}
	}
	if room == 0 && a.chosenAgree() {
		return true
	}
	a.chosen = a.chosen[:len(a.chosen)-1]
	a.team.unseat(len(c.takers))
	return false
}

// balance evens the teams that were made, and reports whether they obey every rule.
func (a *assembler) balance() bool {
	a.shape.setEven(a.rules.Rules, a.teams*a.rules.TeamSize, a.teams)
	a.packer.reset(&a.shape, a.rules.TeamSize)
	for _, c := range a.chosen {
		a.packer.chosen[c.size]++
	}
	work := a.left
	blocker := a.divider.divide(a.rules, &a.packer, a.chosen, &work)
	a.steps += int(a.left - work)
	return blocker == None
}
