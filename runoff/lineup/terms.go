package lineup

import (
	"math"
	"time"

	"github.com/caucus/caucus/runoff/rules"
)

// Terms are the rules as they bind one anchor's match at one instant.
type terms struct {
	*Rules
	rules.Terms
	gap float64 // the most between teams, with room for rounding
}

func (r *Rules) terms(now time.Duration, w *rules.Window, anchor *rules.Party) terms {
	t := terms{r, r.Terms(now, anchor, w), math.Inf(1)}
	if r.Skill() != nil {
		t.gap = r.TeamGap.After(now-anchor.Arrived) + rounding
	}
	return t
}

// excludes returns the rule that keeps p out of any match with the anchor.
func (t *terms) excludes(p *rules.Party) Blocker {
	if blocker := t.outsideWindow(p); blocker != None {
		return blocker
	}
	return t.clashes(t.Anchor, p)
}

func (t *terms) outsideWindow(p *rules.Party) Blocker {
	if p.Arrived < t.Anchor.Arrived && t.Anchored() {
		return TooFew // the window would be p's to set
	}
	return BlockerOf(t.Outside(p))
}

func (t *terms) clashes(a, b *rules.Party) Blocker {
	switch whole := a.Seats() == b.Seats() && a.Seats() == t.LargestTeam(); {
	case whole && t.Skill() != nil && math.Abs(t.SkillOf(a)-t.SkillOf(b)) > t.gap:
		return TeamGap
	case t.Apart.Parts(t.Now, a, b):
		return Avoid
	}
	return None
}

func (t *terms) compatible(a, b *rules.Party) bool { return t.Compatible(t.Now, &t.Window, a, b) }
