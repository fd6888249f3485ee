package registry

import (
	"cmp"
	"slices"
	"time"

	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/internal/ledger"
	"github.com/caucus/caucus/internal/sites"
	"github.com/caucus/caucus/registry/api"
)

// Reconfigure builds the queues afresh from the ledger, under a new config.
// Tickets keep their place. Those that the config no longer admits fail.
func (r *Registry) Reconfigure(config *Config, now time.Duration) {
	r.Returned(now)
	r.RememberPools()
	for p := range r.proposalAlarms.All() {
		r.sites.Settle(p.site, p.Match.Pool.Version, sites.Withdrawn, r.now) // it claims its server again, if it can go on
	}
	widened := config.Directory.Len() > r.ledger.Datacenters().Len()
	r.ledger.Commit(&Numbered{Datacenters: config.Directory.Names()})

	r.config = config
	r.sites.Configure(config.Directory, config.Datacenters, config.Shards(), r.now)
	r.queues.Configure(config.QueuesOf(r.shard), r.now)
	if widened {
		r.queues.RememberAgain(r.now)
	}

	before := r.tickets
	r.tickets, r.proposals = nil, map[string]*proposal{}
	r.ticketAlarms, r.proposalAlarms = alarm.Heap[*ticket]{}, alarm.Heap[*proposal]{}
	for _, stored := range slices.SortedFunc(r.ledger.Tickets(), func(a, b *ledger.Ticket) int { return cmp.Compare(a.Arrived(), b.Arrived()) }) {
		t := new(ticket)
		if stored.Number() < len(before) {
			t.holds, t.heard = before[stored.Number()].holds, before[stored.Number()].heard
		} else {
			for _, h := range stored.Holds() {
				t.holds, t.heard = &hold{inbox: h.Inbox, until: h.Until, older: t.holds}, max(t.heard, h.Until)
			}
		}
		r.track(stored, t)
		r.readmit(t)
	}
	for record := range r.ledger.Proposals() {
		r.reopen(record)
	}
}

// readmit gives a ticket from the ledger an entry in its queue.
func (r *Registry) readmit(t *ticket) {
	r.arrival = max(r.arrival, t.stored.Arrived())
	name := t.stored.Pool().Queue
	q := r.queues.Find(name)
	if q == nil {
		r.close(&Ended{Queue: name, State: api.Failed, Reason: "its queue is no longer in this shard"}, t)
		return
	}
	var err *api.Error
	if t.entry, err = q.Admit(t.stored.Members()); err != nil {
		r.close(&Ended{Queue: name, State: api.Failed, Reason: "the config changed: " + err.Message}, t)
		return
	}
	q.Restore(&t.entry, t.stored, r.now)
	r.schedule(t)
}

// reopen takes up a proposal from the ledger. Its deadline starts again.
func (r *Registry) reopen(record *Proposed) {
	p := &proposal{Proposed: record, site: r.sites.Find(record.Match.Datacenter)}
	for _, id := range record.Tickets {
		if t := r.live(r.ledger.Ticket(id)); t != nil {
			p.tickets, p.queue = append(p.tickets, t), t.entry.Queue()
		}
	}
	// A fleet that was asked to confirm must not find the match started without it.
	if len(p.tickets) < len(p.Tickets) || p.site == nil || !p.site.Managed && len(p.Unready) == 0 {
		r.ledger.Commit(&Dissolved{Match: p.Match.ID})
		return
	}
	if p.queue.ReadyCheck == 0 && len(p.Unready) > 0 {
		p.Proposed = &Proposed{Match: p.Match, Tickets: p.Tickets}
		r.ledger.Commit(p.Proposed)
	}
	r.open(p)
}
