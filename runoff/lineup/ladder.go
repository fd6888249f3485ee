package lineup

import (
	"math"
	"slices"
	"sort"
	"time"
)

const (
	sampleSize   = 256 // latest skills that stand for the ladder
	resampleEach = 32  // arrivals

	// busySlowdown is how many times more slowly a reach stretches among busy
	// leagues. It still stretches, for the crowd may be on another continent.
	busySlowdown = 4
)

// A Window is the skills and leagues that an anchor accepts at some instant.
// Both ends are included.
type Window struct {
	MinSkill, MaxSkill   float64
	MinLeague, MaxLeague int

	ladder *Ladder // for the ranges of the others, if they are mutual and adaptive
}

// Window returns whom anchor accepts now. A nil ladder is an empty one.
func (r *Rules) Window(now time.Duration, anchor *Party, ladder *Ladder) Window {
	w := Window{math.Inf(-1), math.Inf(1), 0, MaxLeague, ladder}
	waited := now - anchor.Arrived
	if s := r.Skill; s != nil {
		skill := r.SkillOf(anchor)
		reach := s.rangeAt(skill, waited, ladder)
		w.MinSkill, w.MaxSkill = skill-reach, skill+reach
	}
	if l := r.Leagues; l != nil {
		league, stretch := anchor.League(), int(waited/l.step())
		if stretch > 0 && ladder != nil && ladder.online(now, l, league) >= float64(2*r.Size()) {
			stretch /= busySlowdown
		}
		w.MinLeague, w.MaxLeague = l.around(league, max(l.Reach, min(l.Reach+stretch, l.MaxReach)))
	}
	return w
}

// rangeAt returns the range of a party of some skill that has waited so long.
func (s *SkillRule) rangeAt(skill float64, waited time.Duration, ladder *Ladder) float64 {
	start := s.Range
	if s.MsPerSkill > 0 {
		start = max(start, s.MaxRange)
	} else if s.Adaptive && ladder != nil {
		start = max(start, min(ladder.rangeFor(skill), s.MaxRange))
	}
	return s.widen(start, s.MaxRange, waited)
}

// around returns the first and last of the leagues within a reach of one.
func (l *LeagueRule) around(league, reach int) (lo, hi int) {
	centre := league
	if l.Lowest < l.Highest {
		centre = min(max(league, l.Lowest+reach), l.Highest-reach)
	}
	return min(league, centre-reach), max(league, centre+reach)
}

// HasSkill reports whether a skill is within the window.
func (w *Window) HasSkill(skill float64) bool { return w.MinSkill <= skill && skill <= w.MaxSkill }

// HasLeague reports whether a league is within the window.
func (w *Window) HasLeague(league int) bool { return w.MinLeague <= league && league <= w.MaxLeague }

// A Ladder remembers who has lately queued in one pool, to tell how crowded
// each level of play is. Its zero value is empty and ready to use.
type Ladder struct {
	seen       int
	latest     []float64 // a ring of skills
	sorted     []float64 // latest, as of the last resampling
	minInRange int       // how many of sorted every range should take in

	leagues []recentArrivals
}

// A recentArrivals counts arrivals, each fading as it ages.
type recentArrivals struct {
	players float64
	asOf    time.Duration
}

func (c recentArrivals) at(now, memory time.Duration) float64 {
	return c.players * math.Exp(-max(0, float64(now-c.asOf))/float64(memory))
}

// Observe records that p has arrived.
func (l *Ladder) Observe(r *Rules, p *Party) {
	if r.Skill != nil && r.Skill.Adaptive {
		l.observeSkill(r.Skill, r.SkillOf(p))
	}
	if r.Leagues != nil {
		league := p.League()
		for len(l.leagues) <= league {
			l.leagues = append(l.leagues, recentArrivals{})
		}
		c := &l.leagues[league]
		*c = recentArrivals{c.at(p.Arrived, r.Leagues.step()) + float64(len(p.Players)), max(c.asOf, p.Arrived)}
	}
}

func (l *Ladder) observeSkill(s *SkillRule, skill float64) {
	if len(l.latest) < sampleSize {
		l.latest = append(l.latest, skill)
	} else {
		l.latest[l.seen%sampleSize] = skill
	}
	if l.seen++; l.seen%resampleEach != 0 {
		return
	}
	l.sorted = append(l.sorted[:0], l.latest...)
	slices.Sort(l.sorted)

	// Every range takes in half as many as Range does around the median, so
	// the broad middle of the ladder keeps the range that was configured.
	median, near := l.sorted[len(l.sorted)/2], 0
	for _, other := range l.sorted {
		if math.Abs(other-median) <= s.Range {
			near++
		}
	}
	l.minInRange = near / 2
}

// rangeFor returns the least range around skill that takes in minInRange of the sample.
func (l *Ladder) rangeFor(skill float64) float64 {
	if l.minInRange == 0 {
		return 0
	}
	first := sort.Search(len(l.sorted)-l.minInRange, func(i int) bool {
		return skill-l.sorted[i] <= l.sorted[i+l.minInRange]-skill
	})
	return max(skill-l.sorted[first], l.sorted[first+l.minInRange-1]-skill)
}

// online returns about how many players came within the unstretched reach of
// league during the last StretchAfter.
func (l *Ladder) online(now time.Duration, rule *LeagueRule, league int) float64 {
	players := 0.0
	lo, hi := rule.around(league, rule.Reach)
	for i := max(0, lo); i <= hi && i < len(l.leagues); i++ {
		players += l.leagues[i].at(now, rule.step())
	}
	return players
}
