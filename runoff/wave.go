package runoff

import (
	"slices"
	"time"
)

// Strangers come one by one, so a group is worth playing as soon as it forms, and there
// is seldom a choice of two. A lobby that requeues brings its players in a moment, and
// the first group to form among them is seldom the best. So in waves a group waits for
// a lull, and then the groups play in order of surplus, not of age.

// lullPrice is the part of its extra ping that a group would spend on waiting for a better.
const lullPrice = 0.1

// sortedByWaves is the part of the players beyond a ticket's range that count toward its rate
// in waves. Its peers come back together, so they are less rare than their share suggests.
const sortedByWaves = 0.5

func (f *finder) inWaves() bool { return f.waves.Strength > 0 && f.rules.Policy == Runoff }

// ripeAt returns when a group will have gone long enough without a better. One that
// has nothing to gain, or a member who takes any match, does not wait.
func (e *election) ripeAt(g *proposal) time.Duration {
	waves := e.finder.waves
	if waves.Strength == 0 || slices.ContainsFunc(g.voters, func(v *voter) bool { return v.takesAny }) {
		return fromTheStart
	}
	var extra cost
	newest, host := fromTheStart, e.host(g.voters)
	for _, v := range g.voters {
		extra += cost(v.size) * max(0, cost(v.costs[host])-cost(v.costs[v.first]))
		newest = max(newest, v.queued.arrived)
	}
	if extra == 0 {
		return newest
	}
	seconds := lullPrice * waves.Strength * extra.milliseconds() / float64(g.seats) / e.rules.MsPerSecond
	return newest + scale(time.Second, min(seconds, waves.Span.Seconds()))
}

// seeksRicher reports whether a search that has a group goes on to younger anchors.
// In a backlog there is no time for that, and the oldest go first.
func (e *election) seeksRicher(r *roll) bool {
	return e.finder.inWaves() && e.search.effort.sweep == nil && len(r.voters) < crowdedRoll && e.work-e.search.start < thoroughWork
}
