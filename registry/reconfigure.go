package registry

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff"
)

// Reconfigure builds the pools afresh from the ledger, under a new config.
// Tickets keep their place. Those that the config no longer admits fail.
func (r *Registry) Reconfigure(config *Config, now time.Duration) {
	r.Returned(now)
	r.RememberPools()
	widened := config.Directory.Len() > r.ledger.numbered.Len()
	r.commit(&Numbered{config.Directory.Names()})

	r.config = config
	r.ticketAlarms, r.proposalAlarms, r.poolAlarms, r.siteAlarms = nil, nil, nil, nil
	r.rebuildSites()
	r.rebuildQueues()
	r.rebuildRunning()
	for _, key := range slices.SortedFunc(maps.Keys(r.ledger.histories), PoolKey.compare) {
		r.recall(key, widened)
	}

	tickets := slices.SortedFunc(maps.Values(r.ledger.tickets), func(a, b *ticket) int { return cmp.Compare(a.Arrived, b.Arrived) })
	for _, t := range tickets {
		r.readmit(t)
	}
	for _, id := range slices.Sorted(maps.Keys(r.ledger.proposals)) {
		r.resume(r.ledger.proposals[id])
	}
}

// rebuildQueues keeps the totals of the queues that stay.
func (r *Registry) rebuildQueues() {
	before := r.queues
	r.queues = nil
	for _, config := range r.config.QueuesOf(r.shard) {
		q := &queue{Queue: config, pools: map[string]*pool{}}
		if i := slices.IndexFunc(before, func(old *queue) bool { return strings.EqualFold(old.Name, q.Name) }); i >= 0 {
			q.tally = before[i].tally
		}
		r.queues = append(r.queues, q)
	}
}

// rebuildSites keeps the totals and the fleets of the datacenters that stay.
func (r *Registry) rebuildSites() {
	before := r.sites
	r.sites = make([]*site, len(r.config.Datacenters))
	for id := range r.sites {
		r.sites[id] = newSite(r.config, id)
	}
	for _, old := range before {
		if s := r.site(old.Name); s != nil {
			s.tally = old.tally
			if s.Managed && old.Managed {
				s.managed = old.managed
				r.siteAlarms.set(s, r.now)
			}
		}
	}
	r.markDrains()
}

func (r *Registry) recall(key PoolKey, widened bool) {
	q := r.queue(key.Queue)
	if q == nil || q.Name != key.Queue {
		r.commit(&Remembered{Pool: key})
		return
	}
	p := r.poolFor(q, key.Version)
	p.Recall(r.ledger.histories[key], r.now)
	if p.established = true; widened {
		r.remember(p) // thinned again, so that it still fits in a write
	}
	r.wind(p)
}

// readmit puts a ticket from the ledger in its pool.
func (r *Registry) readmit(t *ticket) {
	t.Ticket = runoff.Ticket{ID: t.ID, Party: t.Party, Pings: t.Pings}
	t.alarm, t.proposal = alarm{}, nil
	r.arrival = max(r.arrival, t.Arrived)
	for h := t.holds; h != nil; h = h.older {
		t.heard = max(t.heard, h.until)
	}

	key := t.pool.Value()
	q := r.queue(key.Queue)
	if q == nil {
		r.close(&Ended{Queue: key.Queue, State: api.Failed, Reason: "its queue is no longer in this shard"}, t)
		return
	}
	q.waiting += len(t.Players)
	if err := admit(q.Queue, t, r.config); err != nil {
		r.close(&Ended{Queue: key.Queue, State: api.Failed, Reason: "the config changed: " + err.Message}, t)
		return
	}
	q.running.await(t)
	r.requeue(t)
}
