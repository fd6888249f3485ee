package registry

import (
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/registry/api"
)

// RetryWhenBusy is how long a caller that was turned away should wait.
const RetryWhenBusy = time.Second

// Register queues a new ticket or renews a known one. Unless it returns a
// refusal, which changes nothing, a [Reply] to inbox follows: at once, or when
// the request's wait is over. While overloaded, it takes only renewals.
func (r *Registry) Register(request Request, inbox string, overloaded bool, now time.Duration) *api.Error {
	r.tick(now)
	if request.Ticket != "" && r.ledger.tickets[request.Ticket] == nil {
		if e, stub := r.ledger.outcomes.find(request.Ticket, ""); e != nil {
			if !stub.isFor(request.Members) {
				return errTicketTaken(stub.ID)
			}
			r.reply(inbox, e.view(stub, e.Match.View()), request.Ignored)
			return nil
		}
	}

	t, err := r.liveTicket(request)
	if err != nil {
		return err
	}
	if t == nil {
		t, err = r.enqueue(request, overloaded)
	} else {
		t, err = r.renew(t, request)
	}
	if err != nil {
		return err
	}

	// The request waits through the count that it sets off, so that a ticket
	// that completes a match hears so at once.
	asked := r.ask(t, inbox, request)
	if t.proposal == nil {
		r.seek(t)
	} else if t.proposal.Match.ID == request.Accept {
		r.accept(t.proposal, t)
	}
	if r.ledger.tickets[t.ID] == t {
		r.settle(t, asked)
	}
	return nil
}

// liveTicket returns the ticket that a request repeats, or nil if there is none.
func (r *Registry) liveTicket(request Request) (*ticket, *api.Error) {
	if t := r.ledger.tickets[request.Ticket]; t != nil && !slices.ContainsFunc(request.Members, r.isOn(t)) {
		return nil, errTicketTaken(t.ID)
	}
	for _, m := range request.Members {
		t := r.ledger.players[m.ID]
		if t == nil {
			continue
		}
		key := t.pool.Value()
		var how string
		switch {
		case !strings.EqualFold(key.Queue, request.Queue.Name):
			how = "in queue " + key.Queue
		case key.Version != request.Version:
			how = "with another version"
		case !t.stub().isFor(request.Members):
			how = "with other players"
		case request.Ticket != "" && request.Ticket != t.ID:
			how = "on another ticket"
		default:
			return t, nil
		}
		err := api.ErrAlreadyQueued.Errorf("%q is already waiting %s; cancel that first", m.ID, how).In("player")
		err.Ticket, err.Queue, err.Player = t.ID, key.Queue, m.ID
		return nil, err
	}
	return nil, nil
}

func (r *Registry) isOn(t *ticket) func(Member) bool {
	return func(m Member) bool { return r.ledger.players[m.ID] == t }
}

func errTicketTaken(id string) *api.Error {
	return api.ErrBadRequest.Errorf("%q belongs to other players; choose a key that is unique", id).In("ticket")
}

func (r *Registry) enqueue(request Request, overloaded bool) (*ticket, *api.Error) {
	q := r.queue(request.Queue.Name)
	// No two tickets arrive together, so their times alone give their order.
	queued := &Queued{Ticket: request.Ticket, Pool: PoolKey{q.Name, request.Version}, Arrived: max(r.now, r.arrival+1), Members: request.Members}
	t := newTicket(queued)
	if err := admit(q.Queue, t, r.config); err != nil {
		return nil, err
	}
	if err := r.room(q, request.Version, overloaded); err != nil {
		return nil, err
	}
	for t.ID == "" || request.Ticket == "" && r.knows(t.ID) {
		t.ID = r.newID("t")
	}
	queued.Ticket, r.arrival = t.ID, t.Arrived
	r.tick(t.Arrived)

	r.ledger.insert(t)
	r.note(queued)
	q.waiting += len(t.Players)
	q.running.await(t)
	q.running.release("", t)
	r.arrive(r.poolFor(q, request.Version), t)
	return t, nil
}

// knows guards generated ids against a caller who chose the same key.
func (r *Registry) knows(id string) bool {
	return r.ledger.tickets[id] != nil || r.ledger.outcomes.lookUp(ofTicket, id) != nil
}

// room says why a queue cannot take a new ticket now.
func (r *Registry) room(q *queue, version string, overloaded bool) *api.Error {
	limits := r.config.Limits
	switch {
	case r.isDrained(api.Drain{Queue: q.Name}):
		return api.ErrDraining.Errorf("%s is being drained", q.Name).In("queue")
	case r.isDrained(api.Drain{Version: version}):
		return api.ErrDraining.Errorf("%q is being drained", version).In("version")
	case overloaded:
		return api.ErrBusy.Errorf("the registry is behind with its requests").RetryIn(RetryWhenBusy)
	case len(r.ledger.tickets) >= limits.Tickets:
		return api.ErrBusy.Errorf("%d tickets are waiting, which is the limit", limits.Tickets).RetryIn(RetryWhenBusy)
	case len(q.pools) >= limits.Versions && q.pools[version] == nil:
		return api.ErrBusy.Errorf("queue %s has %d versions, which is the limit", q.Name, limits.Versions).RetryIn(RetryWhenBusy)
	}
	return nil
}

// renew gives a ticket the request's pings, if they are new. It keeps its
// place, and all else that it was first registered with.
func (r *Registry) renew(t *ticket, request Request) (*ticket, *api.Error) {
	// Finding its place again is a walk along the queue, which must stay short.
	const deepest = 10_000
	if t.proposal != nil || r.poolOf(t).Len() > deepest {
		return t, nil
	}
	queued, moved := t.record(), false
	for i := range queued.Members {
		m := &queued.Members[i]
		pings := request.Members[slices.IndexFunc(request.Members, func(other Member) bool { return other.ID == m.ID })].Pings
		m.Pings, moved = pings, moved || !slices.Equal(m.Pings, pings)
	}
	if !moved {
		return t, nil
	}

	successor := newTicket(queued)
	if err := admit(request.Queue, successor, r.config); err != nil {
		return nil, err
	}
	r.poolOf(t).Remove(&t.Ticket)
	r.ticketAlarms.clear(t)
	r.ledger.insert(successor)
	r.note(queued)
	r.requeue(successor)
	return successor, nil
}
