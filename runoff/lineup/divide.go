package lineup

import (
	"cmp"
	"math"
	"slices"
)

const (
	// exactUpTo is the most parties for which every division is considered.
	exactUpTo = 12
	// rounding absorbs floating-point error in a gap between teams.
	rounding = 1e-9
)

// A divider splits a chosen set of parties into teams.
type divider struct {
	rules *Rules
	work  *budget
	shape shape

	sorted  []*candidate // strongest first
	members []member     // in that order
	takers  []taker
	teams   []team
	seating roleSeating

	mean    float64   // skill, of all the players
	above   []float64 // above[n] is the total of the n strongest seats, less the mean
	limit   float64   // the gap to beat
	found   bool
	blocker Blocker
}

// A member is a chosen candidate, and what one attempt at dividing asks for it.
type member struct {
	source *candidate
	size   int
	excess float64 // its players' total skill over the mean
	leeway int
	takers []taker
	team   int
}

type team struct {
	size, room int
	excess     float64
	seating    roleSeating
	faults     int
	solos      []*member // while trading
}

// mean returns how far the team's mean skill is above the match's.
func (t *team) mean() float64 { return t.excess / float64(t.size) }

// divide sets the team of every chosen candidate, or returns what prevents it.
// Given a legal division it asks for more than the rules do: the best roles that
// the set allows, and parties of one size on different teams.
func (d *divider) divide(r *Rules, p *packer, chosen []*candidate, work *budget) Blocker {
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
		d.members = append(d.members, member{source: c, size: c.size, excess: excess, leeway: c.leeway, takers: d.takers[first:]})
	}
}

func strongerFirst(x, y *candidate) int {
	if x.skill != y.skill {
		return cmp.Compare(y.skill, x.skill)
	}
	return cmp.Or(y.size-x.size, x.index-y.index)
}

// addPreferences tightens what the members ask, and reports whether anything changed.
func (d *divider) addPreferences(p *packer) (changed bool) {
	for i := range d.members {
		if m := &d.members[i]; m.size > 1 && m.leeway > 0 && p.chosen[m.size] > 1 && d.shape.teams > 1 {
			m.leeway, changed = 0, true
		}
	}
	if d.rules.Roles == nil {
		return changed
	}
	d.seating.reset(d.rules.Roles, d.shape.teams)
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
	d.teams = slices.Grow(d.teams[:0], d.shape.teams)[:d.shape.teams]
	for i := range d.teams {
		t := &d.teams[i]
		t.size, t.room, t.excess = d.shape.size(i), d.shape.size(i), 0
		if d.rules.Roles != nil {
			t.seating.reset(d.rules.Roles, 1)
		}
	}
	d.found, d.blocker, d.limit = false, PartySizes, math.Inf(1)
	if d.rules.Skill != nil {
		d.limit = d.rules.Skill.MaxTeamGap + rounding
	}

	if len(d.members) > exactUpTo {
		d.trade(plan)
		return d.found
	}
	d.above = append(d.above[:0], 0)
	for _, m := range d.members {
		for range m.size {
			d.above = append(d.above, d.above[len(d.above)-1]+m.excess/float64(m.size))
		}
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
		if t.room < m.size || d.mirrorsPrevious(n) {
			continue
		}
		if d.limit < 0 || !d.work.spend(1) {
			return
		}
		excess := t.excess
		t.room, t.excess, m.team = t.room-m.size, excess+m.excess, n
		switch {
		case d.leastGap(t, taken+m.size) > d.limit:
			d.blocker = TeamGap
		case !t.seating.seatAll(m.takers):
			d.blocker = max(d.blocker, Roles)
		default:
			d.place(i+1, taken+m.size)
			t.seating.unseat(len(m.takers))
		}
		t.room, t.excess = t.room+m.size, excess
	}
}

// mirrorsPrevious reports whether team n is as empty and as large as the one
// before, so that trying it would repeat the same divisions.
func (d *divider) mirrorsPrevious(n int) bool {
	if n == 0 {
		return false
	}
	t, previous := &d.teams[n], &d.teams[n-1]
	return t.room == t.size && previous.room == previous.size && previous.size == t.size
}

// leastGap bounds the gap from below by how far t must end from the mean of the
// other teams, even if it gets the weakest or the strongest of the seats left.
func (d *divider) leastGap(t *team, taken int) float64 {
	all := d.shape.players
	lowest := t.excess + d.above[all] - d.above[all-t.room]
	highest := t.excess + d.above[taken+t.room] - d.above[taken]
	if lowest <= 0 && highest >= 0 || t.size == all {
		return 0
	}
	return max(lowest, -highest) * float64(all) / float64(t.size*(all-t.size))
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
	d.found, d.limit = true, highest-lowest-rounding
	for _, m := range d.members {
		m.source.team = m.team
	}
}

// lacksRival reports whether m holds out for a like party and faces none.
func (d *divider) lacksRival(m *member) bool {
	if m.leeway == anySize {
		return false
	}
	for i := range d.members {
		if other := &d.members[i]; other.team != m.team && distance(other.size, m.size) <= m.leeway {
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
	d.seating.reset(d.rules.Roles, 1)
	d.seating.assign(d.takers)
	for i, s := range d.seating.seated {
		seats[i].Role = s.role
	}
}
