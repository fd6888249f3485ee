package registry

import (
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/queues"
)

// placementsAtOnce keeps one request that releases a backlog from holding up the others.
const placementsAtOnce = 4

// seek looks for a place for a ticket at once: on a running server, or else by the runoff.
func (r *Registry) seek(t *ticket) {
	if placement, ok := t.entries.Join(r.now); ok {
		r.place(placement)
		return
	}
	r.placeSome(t.entries.Count)
}

func (r *Registry) placeSome(next func(now time.Duration) (queues.Placement, bool)) {
	for i := 0; i < placementsAtOnce && !r.ticketOverdue(); i++ {
		placement, ok := next(r.now)
		if !ok {
			return
		}
		r.place(placement)
	}
}

// place starts a match, or proposes it if anyone must agree first, or fails a ticket whose server is gone.
func (r *Registry) place(p queues.Placement) {
	r.placements++
	tickets := make([]*ticket, len(p.Tickets))
	for i, t := range p.Tickets {
		tickets[i] = r.live(r.ledger.Ticket(t.ID))
	}
	if p.Failure != "" {
		r.end(tickets[0], api.Failed, p.Failure)
		return
	}
	if p.Match.Running {
		p.Match.Password = r.ledger.Password(p.Queue.Name, p.Match.ID)
	} else {
		p.Match.Values = p.Queue.Chosen(p.Match.Attributes)
	}
	switch opening := r.proposals[p.Match.ID]; {
	case p.Match.Running:
		r.start(p.Match, p.Queue, p.Site, tickets, delivered)
	case opening != nil:
		r.addTo(opening, p.Match, tickets[0])
	case p.Site.Managed || p.Queue.ReadyCheck > 0:
		r.propose(p, tickets)
	default:
		r.start(p.Match, p.Queue, p.Site, tickets, unsent)
	}
}
