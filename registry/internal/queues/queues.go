// Package queues is a shard's queues at work. It is given entries, each a ticket's
// place in one queue, and hands back placements: a new match that the runoff
// made, or seats on a server that is already running.
//
// It is pure. It commits to the ledger what a successor would need of it, and
// knows nothing of replies, leases or how a ticket ends.
package queues

import (
	"strings"
	"time"

	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/sites"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff"
)

// Queues are all the queues of one shard.
type Queues struct {
	Sites *sites.Sites

	all     []*Queue
	running []*servers // of the queues that have running servers
	due     alarm.Heap[*Queue]
	samples alarm.Heap[*sampleAlarm] // they wait for all that is due
	ledger  *ledger.Ledger
	newID   func() string // for a match

	nearby map[string]*nearby // by the name of the players' nearest datacenter

	budget  budget
	rebuild *rebuild // nil once the queues are open

	reconnected time.Duration // by when game servers can have found a registry that was away

	orders   []model.Order
	requests []*api.Allocation // for empty servers
}

// A Placement is where some tickets should play. Their entries have left their
// pool, so each must now be removed or set aside.
type Placement struct {
	Queue   *Queue
	Site    *sites.Site
	Match   *model.Match
	Tickets []*runoff.Ticket // oldest first

	// Failure, in place of a site and a match, says why the one ticket will never play.
	Failure string
}

// New returns a shard's queues, of which there are none until they are configured.
func New(shard string, l *ledger.Ledger, newID func() string) *Queues {
	qs := &Queues{ledger: l, newID: newID, nearby: map[string]*nearby{}}
	qs.Sites = sites.New(shard, l, qs)
	return qs
}

// All returns them in the config's order.
func (qs *Queues) All() []*Queue { return qs.all }

// Find returns nil unless this shard has the queue.
func (qs *Queues) Find(name string) *Queue { return findQueue(qs.all, name) }

func findQueue(queues []*Queue, name string) *Queue {
	for _, q := range queues {
		if len(q.Name) == len(name) && strings.EqualFold(q.Name, name) {
			return q
		}
	}
	return nil
}

// findExactly is for what is stored under a queue's name, which a change of case orphans.
func (qs *Queues) findExactly(name string) *Queue {
	if q := qs.Find(name); q != nil && q.Name == name {
		return q
	}
	return nil
}

// Wake returns when Next has work, which may be at once.
func (qs *Queues) Wake() time.Duration { return min(qs.due.Next(), qs.samples.Next()) }

// Next does a little of the work that is most overdue, which may yield a
// placement. Call it only once the queues are open, and Wake has come.
func (qs *Queues) Next(now time.Duration) (Placement, bool) {
	if qs.due.Next() > now {
		qs.samples.First().sample(now)
		return Placement{}, false
	}
	return qs.due.First().next(now)
}

// SkipOutage tells the pools that nobody could arrive from one instant until now.
func (qs *Queues) SkipOutage(from, now time.Duration) {
	for _, q := range qs.all {
		for _, p := range q.pools {
			p.SkipOutage(from, now)
		}
	}
}

// Recheck tells the pools that need one build whether a site is usable.
func (qs *Queues) Recheck(s *sites.Site, b sites.Build, now time.Duration) {
	for _, q := range qs.all {
		if p := q.poolNeeding(b); p != nil {
			p.recheck(s, now)
		}
	}
}

// RecheckAll does the same for every build.
func (qs *Queues) RecheckAll(s *sites.Site, now time.Duration) {
	for _, q := range qs.all {
		for _, p := range q.sortedPools() {
			p.recheck(s, now)
		}
	}
}
