package lineup

import (
	"cmp"
	"math"
	"slices"
)

const (
	// exactUpTo is the most parties for which every division is considered.
	exactUpTo = 12
	// looseTries is how many placings may go to bettering a division that has blanks. Its gap
	// is no bound on the others, as a better one may have more.
	looseTries = 4096
	// rounding absorbs floating-point error in a gap between teams.
	rounding = 1e-9
)

// A divider splits a chosen set of parties into teams.
type divider struct {
	rules *terms
	work  *budget
	shape *shape

	sorted  []*candidate // strongest first
	members []member     // in that order; when swapping, the shape's blanks follow
	takers  []taker
	teams   []team
	slots   []int // the plan's that are still to be dealt, by size and then team
	seating roleSeating
	ranks   rankComparison

	seats   int       // on all the teams
	mean    float64   // skill, of all the players
	above   []float64 // above[n] is the total of the n strongest seats, less the mean
	strong  int       // the seats above the mean, in a shape with blanks
	limit   float64   // the gap to beat
	found   bool
	best    score // of the division found
	tries   int   // left for bettering that, in a shape with blanks
	blocker Blocker
}

// A member is a chosen candidate, and what one attempt at dividing asks for it.
type member struct {
	source *candidate // nil for a blank
	sides  roleSet    // none means any
	size   int
	excess float64 // its players' total skill over the mean
	leeway int
	takers []taker
	team   int
}

type team struct {
	teamShape
	vacant  int // of its room
	excess  float64
	repeats bool // any division would be as good with this team and the one before exchanged
	seating roleSeating
	faults  int
	solos   []*member // while swapping
}

// mean returns how far the team's mean skill is above the match's. Those who
// will come later are taken to be at the mean.
func (t *team) mean() float64 { return t.excess / float64(t.seats) }

func (m *member) plays(team int) bool { return m.sides == 0 || m.sides.has(team) }

// A score is how good a legal division is. Less is better.
type score struct {
	fullest    float64 // the greatest share of a team that players take, in a shape with blanks
	unevenness float64 // the gap, and a little for teams that differ rank by rank
}

func (m score) beats(other score) bool {
	return m.fullest < other.fullest || m.fullest == other.fullest && m.unevenness < other.unevenness-rounding
}

// divide sets the team of every chosen candidate, or returns what prevents it.
// Given a legal division it asks for more than the rules do: the best roles that
// the set allows, and parties of one size on different teams.
func (d *divider) divide(r *terms, p *packer, chosen []*candidate, work *budget) Blocker {
	d.rules, d.work, d.shape = r, work, p.shape
	work.spend(8 * p.shape.players)
	d.load(chosen)
	if !d.attempt(p.plan) {
		return d.blocker
	}
	if d.addPreferences(p) {
		d.attempt(p.plan)
	}
	return None
}

func (d *divider) load(chosen []*candidate) {
	d.mean = 0
	for _, c := range chosen {
		d.mean += c.skill * float64(c.size) / float64(d.shape.players)
	}
	d.sorted = append(d.sorted[:0], chosen...)
	slices.SortFunc(d.sorted, strongerFirst)
	d.members, d.takers = d.members[:0], slices.Grow(d.takers[:0], d.shape.players)
	for _, c := range d.sorted {
		first := len(d.takers)
		d.takers = append(d.takers, c.takers...)
		excess := (c.skill - d.mean) * float64(c.size)
		d.members = append(d.members, member{source: c, sides: c.sides, size: c.size, excess: excess, leeway: c.leeway, takers: d.takers[first:]})
	}
	for i := 0; !d.exact() && i < d.shape.blanks; i++ {
		d.members = append(d.members, member{size: 1, leeway: anySize})
	}
	d.ranks.players = d.ranks.players[:0]
}

func (d *divider) exact() bool { return len(d.sorted) <= exactUpTo }

func strongerFirst(x, y *candidate) int {
	if x.skill != y.skill {
		return cmp.Compare(y.skill, x.skill)
	}
	return cmp.Or(y.size-x.size, x.index-y.index)
}

// addPreferences tightens what the members ask, and reports whether anything changed.
func (d *divider) addPreferences(p *packer) (changed bool) {
	for i := range d.members {
		if m := &d.members[i]; m.size > 1 && m.leeway > 0 && p.chosen[m.size] > 1 && len(d.shape.teams) > 1 {
			m.leeway, changed = 0, true
		}
	}
	if d.rules.Roles == nil {
		return changed
	}
	d.seating.reset(d.rules.Roles, d.shape, 0, len(d.shape.teams)-1)
	d.seating.assign(d.takers)
	for i, s := range d.seating.seated {
		good := d.takers[i].asGoodAs(s.role)
		changed = changed || good != s.allowed
		d.takers[i].allowed = good
	}
	return changed
}

// attempt looks for the most even division. Only if it finds one does it change
// the candidates' teams.
func (d *divider) attempt(plan []slot) bool {
	d.teams = slices.Grow(d.teams[:0], len(d.shape.teams))[:len(d.shape.teams)]
	d.seats = 0
	for n := range d.teams {
		t := &d.teams[n]
		d.seats += d.shape.teams[n].seats
		t.teamShape, t.vacant, t.excess, t.repeats = d.shape.teams[n], d.shape.teams[n].room, 0, d.repeats(n)
		if d.rules.Roles != nil {
			t.seating.reset(d.rules.Roles, d.shape, n, n)
		}
	}
	d.found, d.blocker, d.limit, d.tries = false, PartySizes, d.rules.gap, looseTries

	if !d.exact() {
		d.dealAndSwap(plan)
		return d.found
	}
	d.above = append(d.above[:0], 0)
	for _, m := range d.members {
		for range m.size {
			d.above = append(d.above, d.above[len(d.above)-1]+m.excess/float64(m.size))
		}
	}
	if d.shape.blanks > 0 {
		d.strong = slices.Index(d.above, slices.Max(d.above))
	}
	d.place(0, 0)
	return d.found
}

// place tries member i on every team, and so on down: a branch and bound over
// all divisions. The members before it have taken so many seats.
func (d *divider) place(i, taken int) {
	if i == len(d.members) {
		d.consider()
		return
	}
	m := &d.members[i]
	for n := range d.teams {
		t := &d.teams[n]
		// Trying an empty team after one just like it would repeat the same divisions.
		if t.vacant < m.size || t.repeats && t.vacant == t.room && d.teams[n-1].vacant == t.room {
			continue
		}
		if d.found && d.shape.blanks > 0 {
			d.tries--
		}
		if d.limit < 0 || d.tries < 0 || !d.work.spend(1) {
			return
		}
		excess := t.excess
		t.vacant, t.excess, m.team = t.vacant-m.size, excess+m.excess, n
		switch {
		case !m.plays(n):
			d.blocker = max(d.blocker, Side)
		case d.leastGap(t, taken+m.size) > d.limit:
			d.blocker = TeamGap
		case !t.seating.seatAll(m.takers):
			d.blocker = max(d.blocker, Roles)
		default:
			d.place(i+1, taken+m.size)
			t.seating.unseat(len(m.takers))
		}
		t.vacant, t.excess = t.vacant+m.size, excess
	}
}

// repeats reports whether no rule and no member tells team n from the one before.
func (d *divider) repeats(n int) bool {
	r := d.rules
	if alike := n > 0 && d.shape.teams[n] == d.shape.teams[n-1]; !alike || !r.sided() {
		return alike
	}
	return r.alike(n, n-1) && !slices.ContainsFunc(d.members, func(m member) bool { return m.plays(n) != m.plays(n-1) })
}

// leastGap bounds the gap from below by how far t must end from the mean of the
// other teams, even if it gets the weakest or the strongest of the seats left.
func (d *divider) leastGap(t *team, taken int) float64 {
	all := d.shape.players
	weakFrom, strongTo := all-t.vacant, taken+t.vacant
	if d.shape.blanks > 0 { // it need take none that pull the other way
		weakFrom, strongTo = max(weakFrom, taken, d.strong), min(strongTo, max(taken, d.strong))
	}
	lowest := t.excess + d.above[all] - d.above[weakFrom]
	highest := t.excess + d.above[strongTo] - d.above[taken]
	if lowest <= 0 && highest >= 0 || t.seats == d.seats {
		return 0
	}
	return max(lowest, -highest) * float64(d.seats) / float64(t.seats*(d.seats-t.seats))
}

// consider keeps the present division if it is legal and the best so far.
func (d *divider) consider() {
	lowest, highest := math.Inf(1), math.Inf(-1)
	for i := range d.teams {
		mean := d.teams[i].mean()
		lowest, highest = min(lowest, mean), max(highest, mean)
	}
	for i := range d.members {
		if d.lacksRival(&d.members[i]) {
			d.blocker = max(d.blocker, LikeParties)
			return
		}
	}
	if highest-lowest > d.limit {
		d.blocker = TeamGap
		return
	}
	score := d.score(highest - lowest)
	if d.found && !score.beats(d.best) {
		return
	}
	d.found, d.best = true, score
	if d.shape.blanks == 0 {
		d.limit = min(d.limit, score.unevenness-rounding)
	}
	for i, c := range d.sorted {
		c.team = d.members[i].team
	}
}

// score rates the present division, whose teams have a gap.
func (d *divider) score(gap float64) score {
	r, m := d.rules, score{unevenness: gap}
	switch {
	case d.shape.blanks > 0:
		for i := range d.teams {
			t := &d.teams[i]
			m.fullest = max(m.fullest, float64(t.room-t.vacant)/float64(t.room))
		}
	case r.Skill() != nil && d.exact() && len(d.members) > len(d.teams) && r.LargestTeam()*r.TeamCount() == r.Size():
		d.work.spend(d.shape.players / 4)
		m.unevenness += mismatchWeight * d.ranks.mismatch(d.members, len(d.teams))
	}
	return m
}

// lacksRival reports whether m holds out for a like party and faces none.
func (d *divider) lacksRival(m *member) bool {
	if m.leeway == anySize {
		return false
	}
	for i := range d.members {
		if other := &d.members[i]; other.team != m.team && other.source != nil && distance(other.size, m.size) <= m.leeway {
			return false
		}
	}
	return true
}

// assignRoles gives roles to the seats of team n, which are in the order of chosen.
func (d *divider) assignRoles(chosen []*candidate, n int, seats []Seat) {
	d.takers = d.takers[:0]
	for _, c := range chosen {
		if c.team == n {
			d.takers = append(d.takers, c.takers...)
		}
	}
	d.seating.reset(d.rules.Roles, d.shape, n, n)
	d.seating.assign(d.takers)
	for i := range seats {
		seats[i].Role = d.seating.seated[i].role
	}
}
