package runoff

import (
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/lineup"
)

// The floor is where the voters are. It is as large as the variety of the
// tickets, not as their number.
type floor struct {
	rolls  []roll // by datacenter
	timers timers
	tick   uint64 // orders searches and the relaxing of rules

	// The rolls that need attention.
	stirred   []datacenter.ID // their residents have come or gone
	changed   []datacenter.ID // they need a new search
	resting   []datacenter.ID // so do these, but none before restUntil
	proposed  []datacenter.ID // they may hold a proposal
	restUntil time.Duration

	// The classic policy counts the whole floor after each change.
	everyone []*voter // oldest first
	recheck  bool

	scratch
}

// scratch is memory that is reused, so that only a match allocates.
type scratch struct {
	spare  []*voter
	ballot []datacenter.ID

	// For the search of one roll, worked out when first needed.
	ranked   []*voter
	takers   [][]taker // by role
	hopeless bool      // no group with visitors in it is worth playing

	// For one anchor.
	locals, field, listed, group []*voter
	parties                      []*lineup.Party
	homes                        []homeTally
	knapsack                     knapsack
	builder                      *lineup.Builder

	// For one runoff.
	rivals     []datacenter.ID
	electorate []*voter
	count      count
}

func newFloor(r *Rules, datacenters int) *floor {
	f := &floor{rolls: make([]roll, datacenters), restUntil: Never}
	f.builder = lineup.NewBuilder(&r.Lineup)
	return f
}

// nextDuty returns when the floor next has work to do.
func (f *floor) nextDuty(now time.Duration) time.Duration {
	if f.recheck || len(f.stirred)+len(f.changed)+len(f.proposed) > 0 {
		return now
	}
	return min(f.timers.next(), f.restUntil)
}
