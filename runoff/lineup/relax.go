package lineup

import (
	"cmp"
	"math"
	"time"
)

// Never is the instant at which a rule that has nothing left to give relaxes.
const Never = time.Duration(math.MaxInt64)

// widenSteps is how many times a range grows on its way to its widest. Steps
// give a pool exact instants at which another search is worth its cost.
const widenSteps = 60

// Fewest returns the fewest players that may start a match with anchor now.
func (r *Rules) Fewest(now time.Duration, anchor *Party) int {
	if r.MinPlayers > 0 && now-anchor.Arrived >= r.FillTime {
		return r.MinPlayers
	}
	return r.Size()
}

// Relaxes returns the first instant after now at which a rule asks less of p,
// or Never.
func (r *Rules) Relaxes(now time.Duration, p *Party) time.Duration {
	next := Never
	after := func(wait time.Duration) {
		if at := p.Arrived + wait; at > now {
			next = min(next, at)
		}
	}
	if r.MinPlayers > 0 {
		after(r.FillTime)
	}
	if p.Seats() > 1 && r.TeamCount() > 1 {
		after(r.LikePartiesFor / 2)
		after(r.LikePartiesFor)
	}
	if r.Roles != nil {
		after(r.Roles.FillAfter)
	}
	if s := r.Skill; s != nil && (s.MaxRange > s.Range && s.MsPerSkill == 0 || s.TeamGap > 0) {
		after(s.nextStep(now - p.Arrived))
	}
	if l := r.Leagues; l != nil {
		if steps := int((now-p.Arrived)/l.step()) + 1; steps <= busySlowdown*(l.MaxReach-l.Reach) {
			after(time.Duration(steps) * l.step())
		}
	}
	return next
}

// anySize is the leeway of a party that will face opponents of any size.
const anySize = math.MaxInt

// leeway returns by how much the size of an opposing party may differ from p's.
func (r *Rules) leeway(now time.Duration, p *Party) int {
	switch waited := now - p.Arrived; {
	case waited >= r.LikePartiesFor || p.Seats() == 1 || r.TeamCount() == 1:
		return anySize
	case waited >= r.LikePartiesFor/2:
		return 1
	default:
		return 0
	}
}

func (l *LeagueRule) step() time.Duration { return cmp.Or(l.StretchAfter, 30*time.Second) }

// TeamGapAfter returns the limit on the gap in a match whose oldest party has waited so long.
func (s *SkillRule) TeamGapAfter(waited time.Duration) float64 {
	if s.TeamGap == 0 || waited >= s.WidenOver {
		return s.MaxTeamGap
	}
	if math.IsInf(s.MaxTeamGap, 1) {
		return s.TeamGap
	}
	return s.widen(s.TeamGap, s.MaxTeamGap, waited)
}

func (s *SkillRule) widen(start, end float64, waited time.Duration) float64 {
	if waited >= s.WidenOver {
		return max(start, end)
	}
	return start + max(0, end-start)*float64(max(0, waited)/s.step())/widenSteps
}

func (s *SkillRule) nextStep(waited time.Duration) time.Duration {
	return min((waited/s.step()+1)*s.step(), s.WidenOver)
}

func (s *SkillRule) step() time.Duration {
	return max(1, (s.WidenOver+widenSteps-1)/widenSteps)
}
