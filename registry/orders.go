package registry

import (
	"errors"
	"time"

	"github.com/caucus/caucus/fleet/seats"
	"github.com/caucus/caucus/fleet/zones"
	"github.com/caucus/caucus/registry/api"
)

// An Order is for the game server that listens on Inbox.
type Order struct {
	Inbox  string
	Orders api.Orders
}

// An outbox knows where each live server listens, and whose orders have changed.
type outbox struct {
	boxes map[*seats.Server]*box
	stale []*seats.Server
}

type box struct {
	inbox string
	stale bool
}

func newOutbox() outbox { return outbox{boxes: map[*seats.Server]*box{}} }

func (o *outbox) changed(s *seats.Server) {
	if b := o.boxes[s]; s.State != seats.Live {
		delete(o.boxes, s)
	} else if b != nil && !b.stale {
		b.stale, o.stale = true, append(o.stale, s)
	}
}

// Hear takes a game server's report or update. Unless it returns a refusal,
// which changes nothing, an [Order] to inbox follows.
func (r *Registry) Hear(m *ServerMessage, inbox string, now time.Duration) *api.Error {
	r.tick(now)
	n := r.queue(m.Queue.Name).running
	s, err := r.enter(n, m)
	switch {
	case errors.Is(err, seats.ErrOutOfStep):
		return api.ErrOutOfStep.Errorf("the registry does not know this server's last message; send a report")
	case errors.Is(err, seats.ErrLedgerFull):
		return api.ErrBusy.Errorf("queue %s has %d servers, which is the limit", m.Queue.Name, n.Seats.MaxServers).RetryIn(n.Heartbeat)
	case errors.Is(err, seats.ErrRosterFull):
		return api.ErrBadRequest.Errorf("the server would have more than %d", seats.MaxRoster).In("players")
	case err != nil:
		return api.ErrBadRequest.Errorf("%v", err).In("server")
	}

	var refused []zones.Refusal
	if m.Stopped {
		n.ledger.Close(s)
	} else if n.world != nil {
		refused = n.world.Hear(s, &m.News, r.now)
	}
	r.offerWaiting(n) // a seat that has opened is for those who wait, not for the next to come

	orders := r.orders(n, s)
	for _, refusal := range refused {
		orders.Refused = append(orders.Refused, api.RefusedPosition{Player: refusal.Player, Reason: refusal.Err.Error()})
	}
	r.effects.Orders = append(r.effects.Orders, Order{inbox, orders})
	if b := n.outbox.boxes[s]; b != nil {
		*b = box{inbox: inbox}
	} else if !m.Stopped {
		n.outbox.boxes[s] = &box{inbox: inbox}
	}
	return nil
}

func (r *Registry) enter(n *running, m *ServerMessage) (*seats.Server, error) {
	if m.Report == nil {
		return n.ledger.Update(m.Update, r.now)
	}
	if dc := r.promisedIn(n, m.Report.ID); dc != "" && r.site(dc) != r.sites[m.Report.Datacenter] {
		return nil, seats.ErrElsewhere
	}
	return n.ledger.Report(m.Report, r.now)
}

// promisedIn returns the datacenter in which the journal has a server, or "". It
// keeps another from taking the id of one that has yet to report.
func (r *Registry) promisedIn(n *running, server string) string {
	if p := r.ledger.proposals[server]; p != nil {
		return p.Match.Datacenter
	}
	if e := r.ledger.outcomes.lookUp(ofMatch, server).unpack(); e != nil {
		return e.Match.Datacenter
	}
	if s := n.ledger.Server(server); s != nil && len(s.Expected) > 0 {
		return r.ledger.reservations[runningKey{n.queue.Name, s.Expected[0].Player.ID}].Datacenter
	}
	return ""
}

// pushOrders tells servers of what has changed since they were last told.
func (r *Registry) pushOrders() {
	for _, n := range r.running {
		for _, s := range n.outbox.stale {
			if b := n.outbox.boxes[s]; b != nil && b.stale {
				b.stale = false
				r.effects.Orders = append(r.effects.Orders, Order{b.inbox, r.orders(n, s)})
			}
		}
		clear(n.outbox.stale)
		n.outbox.stale = n.outbox.stale[:0]
	}
}

func (r *Registry) orders(n *running, s *seats.Server) api.Orders {
	orders := api.Orders{Seq: s.Seq, Heartbeat: n.Heartbeat.Seconds(), Capacity: s.Capacity}
	for _, v := range s.Expected {
		orders.Expect = append(orders.Expect, r.ledger.reservations[runningKey{n.queue.Name, v.Player.ID}].Seat)
	}
	for _, d := range s.Dismissed {
		orders.Dismiss = append(orders.Dismiss, api.Dismissal(d))
	}
	if s.Locked {
		orders.Migration = n.record(r.ledger, n.world.Migration(s.ID)).partOf(s)
	}
	return orders
}
