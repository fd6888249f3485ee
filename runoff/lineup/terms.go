package lineup

import (
	"math"
	"time"
)

// Terms are the rules as they bind one anchor's match at one instant.
type terms struct {
	*Rules
	now    time.Duration
	window Window
	anchor *Party
	gap    float64 // the most between teams, with room for rounding
}

func (r *Rules) terms(now time.Duration, w Window, anchor *Party) terms {
	t := terms{r, now, w, anchor, math.Inf(1)}
	if r.Skill != nil {
		t.gap = r.Skill.TeamGapAfter(now-anchor.Arrived) + rounding
	}
	return t
}

func (r *Rules) mutual() bool { return r.Skill != nil && r.Skill.Mutual }

// rangeOf returns how far from its own skill p accepts another's.
func (t *terms) rangeOf(p *Party, skill float64) float64 {
	return t.Skill.rangeAt(skill, t.now-p.Arrived, t.window.ladder)
}

// excludes returns the rule that keeps p out of any match with the anchor.
func (t *terms) excludes(p *Party) Blocker {
	if blocker := t.outsideWindow(p); blocker != None {
		return blocker
	}
	return t.clashes(t.anchor, p)
}

func (t *terms) outsideWindow(p *Party) Blocker {
	switch {
	case p.Arrived < t.anchor.Arrived && (t.Skill != nil || t.Leagues != nil):
		return TooFew // the window would be p's to set
	case !t.agree(t.anchor, p):
		return Attributes
	case t.Leagues != nil && !t.window.HasLeague(p.League()):
		return League
	case t.Skill != nil && t.outOfRange(p):
		return SkillRange
	}
	return None
}

// outOfRange reports whether p is outside the anchor's range or, if ranges are mutual, the anchor outside p's.
func (t *terms) outOfRange(p *Party) bool {
	skill := t.SkillOf(p)
	return !t.window.HasSkill(skill) || t.Skill.Mutual && math.Abs(skill-t.SkillOf(t.anchor)) > t.rangeOf(p, skill)
}

func (t *terms) clashes(a, b *Party) Blocker {
	switch whole := a.Seats() == b.Seats() && a.Seats() == t.LargestTeam(); {
	case whole && t.Skill != nil && math.Abs(t.SkillOf(a)-t.SkillOf(b)) > t.gap:
		return TeamGap
	case a.avoids(b) || b.avoids(a):
		return Avoid
	}
	return None
}
