package lineup

import (
	"math"
	"time"
)

// A Ladder remembers who has lately queued in one pool, to tell how crowded
// each level of skill is. Its zero value is empty and ready to use.
type Ladder struct{}

// Observe records that p has just arrived.
func (l *Ladder) Observe(r *Rules, p *Party) {}

// A Window is the skills and leagues that an anchor accepts at some instant.
// Both ends are included.
type Window struct {
	MinSkill, MaxSkill   float64
	MinLeague, MaxLeague int
}

// Window returns whom anchor accepts now. The ladder may be nil.
func (r *Rules) Window(now time.Duration, anchor *Party, ladder *Ladder) Window {
	w := Window{math.Inf(-1), math.Inf(1), 0, math.MaxInt}
	if r.Skill != nil {
		skill, reach := anchor.Skill(), r.Skill.RangeAfter(now-anchor.Arrived)
		w.MinSkill, w.MaxSkill = skill-reach, skill+reach
	}
	return w
}

// Contains reports whether p is within the window.
func (w Window) Contains(p *Party) bool {
	skill, league := p.Skill(), p.League()
	return w.MinSkill <= skill && skill <= w.MaxSkill && w.MinLeague <= league && league <= w.MaxLeague
}
