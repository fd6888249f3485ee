package lineup

import (
	"math"
	"time"

	"github.com/caucus/caucus/runoff/rules"
)

// Fewest returns the fewest players that may start a match with anchor now.
func (r *Rules) Fewest(now time.Duration, anchor *rules.Party) int {
	if r.MinPlayers > 0 && now-anchor.Arrived >= r.FillTime {
		return r.MinPlayers
	}
	return r.Size()
}

// Relaxes returns the first instant after now at which a rule asks less of p,
// or [rules.Never].
func (r *Rules) Relaxes(now time.Duration, p *rules.Party) time.Duration {
	next := r.Set.Relaxes(now, p)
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
	if r.Skill() != nil {
		next = min(next, rules.At(p, r.TeamGap.Next(now-p.Arrived)))
	}
	return next
}

// anySize is the leeway of a party that will face opponents of any size.
const anySize = math.MaxInt

// leeway returns by how much the size of an opposing party may differ from p's.
func (r *Rules) leeway(now time.Duration, p *rules.Party) int {
	switch waited := now - p.Arrived; {
	case waited >= r.LikePartiesFor || p.Seats() == 1 || r.TeamCount() == 1:
		return anySize
	case waited >= r.LikePartiesFor/2:
		return 1
	default:
		return 0
	}
}
