package runoff

import (
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/runoff/count"
	"github.com/caucus/caucus/runoff/lineup"
)

// A voterIndex holds a pool's voters. Only the front of each lane votes, so its
// size follows the variety of the tickets, not their number.
type voterIndex struct {
	rolls   []roll             // by datacenter
	reviews alarm.Heap[*voter] // every voter, by when time alone next changes its ballot
	tick    uint64             // a counter that tells whether a rule relaxed before a search or after it

	reviewing bool     // the reviews that were due have been cut short
	allDue    bool     // every voter needs a review
	removed   []*voter // their tickets have left, but they are still on the rolls
	overflows alarm.Heap[*overflow]
	stuck     []*overflow // those that are due, in the order of their turns
	extras    alarm.Heap[*extra]
	unaudited []*voter
	auditAt   time.Duration

	round   round // the one under way, or the last
	settled bool  // the last made no match

	sweeps  []*sweep      // those that are owed, in the order of their turns
	sweptAt time.Duration // when the last slice of one ended

	// The rolls that need attention.
	changedHomes []datacenter.ID // voters whose home they are have come or gone
	propagated   int             // how many voters of the first of those have been seen to
	changed      []datacenter.ID // they need a new search
	resting      []datacenter.ID // so do these, but none before restUntil
	proposed     []datacenter.ID // they may hold a proposal
	restUntil    time.Duration

	// The classic policy counts every voter after each change.
	byAge   []*voter // oldest first
	recheck bool
	classic classicCount

	scratch
}

// scratch is memory that is reused, so that only a match allocates.
type scratch struct {
	spare  []*voter
	ballot []datacenter.ID

	// For the search of one roll, worked out when first needed.
	search       rollSearch
	ranking      []rankedVoter
	ranked       []*voter
	roleGroups   []roleGroup
	takersListed bool
	surveys      []survey
	noSurplus    bool // no group with visitors in it is worth playing

	// For one anchor.
	attempt                               attempt
	narrowing                             narrowing
	meanSkill                             float64 // of the group being weighed, where skill is priced
	locals, field, closest, listed, group []*voter
	parties                               []*lineup.Party
	homes                                 []homeTally
	knapsack                              knapsack
	builder                               *lineup.Builder

	// For one runoff.
	rivals     []datacenter.ID
	electorate []*voter
	count      count.Runoff
}

func newVoterIndex(r *Rules, datacenters int, now time.Duration) *voterIndex {
	f := &voterIndex{rolls: make([]roll, datacenters), restUntil: Never, auditAt: now}
	for id := range f.rolls {
		f.rolls[id].sweep.id = datacenter.ID(id)
	}
	f.builder, f.roleGroups = lineup.NewBuilder(&r.Lineup), roleGroups(&r.Lineup)
	return f
}
