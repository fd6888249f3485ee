package runoff

import (
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/runoff/lineup"
)

// A voterIndex holds a pool's voters. Only the front of each lane votes, so its
// size follows the variety of the tickets, not their number.
type voterIndex struct {
	rolls   []roll             // by datacenter
	reviews alarm.Heap[*voter] // every voter, by when time alone next changes its ballot
	tick    uint64             // a counter that tells whether a rule relaxed before a search or after it

	// The rolls that need attention.
	changedHomes []datacenter.ID // voters whose home they are have come or gone
	changed      []datacenter.ID // they need a new search
	resting      []datacenter.ID // so do these, but none before restUntil
	proposed     []datacenter.ID // they may hold a proposal
	restUntil    time.Duration

	// The classic policy counts every voter after each change.
	byAge   []*voter // oldest first
	recheck bool

	scratch
}

// scratch is memory that is reused, so that only a match allocates.
type scratch struct {
	spare  []*voter
	ballot []datacenter.ID

	// For the search of one roll, worked out when first needed.
	ranked    []*voter
	takers    [][]taker // by role
	noSurplus bool      // no group with visitors in it is worth playing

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

func newVoterIndex(r *Rules, datacenters int) *voterIndex {
	f := &voterIndex{rolls: make([]roll, datacenters), restUntil: Never}
	f.builder = lineup.NewBuilder(&r.Lineup)
	return f
}

// nextWork returns when a review or a search is next due.
func (f *voterIndex) nextWork(now time.Duration) time.Duration {
	if f.recheck || len(f.changedHomes)+len(f.changed)+len(f.proposed) > 0 {
		return now
	}
	return min(f.reviews.Next(), f.restUntil)
}
