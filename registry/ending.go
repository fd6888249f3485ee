package registry

import (
	"strings"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/internal/events"
	"github.com/caucus/caucus/internal/ledger"
	"github.com/caucus/caucus/internal/match"
	"github.com/caucus/caucus/internal/model"
	"github.com/caucus/caucus/internal/sites"
	"github.com/caucus/caucus/registry/api"
)

// end takes one ticket out of the queue without a match. If it was set aside
// for one, the others go back to their places.
func (r *Registry) end(t *ticket, state api.State, reason string) {
	if t.proposal != nil {
		r.dissolve(t.proposal, sites.Withdrawn, "one of its tickets was "+string(state))
	}
	t.entries.Remove(r.now)
	r.close(&Ended{Queue: t.entries.Queue().Name, State: state, Reason: reason}, t)
}

// A delivery is how far a match's allocation has got towards the stream.
type delivery uint8

const (
	unsent    delivery = iota
	sent               // the next leader must send it again
	delivered          // or it needs none, as on a running server
)

// start ends the tickets of a match that has a place to play.
func (r *Registry) start(m *Match, q *match.Queue, site *sites.Site, tickets []*ticket, allocation delivery) {
	q.Reserve(m, r.now)
	for _, t := range tickets {
		t.entries.Remove(r.now)
	}
	e := &Ended{Queue: m.Pool.Queue, State: api.Matched, Match: m, Undelivered: allocation != delivered, Recall: q.Recall()}
	if e.Undelivered {
		e.Profiles = q.Profiles(m)
	}
	r.close(e, tickets...)
	site.Totals.Add(e)
	if allocation == unsent {
		r.allocations = append(r.allocations, ledger.Allocation(e))
	}
}

// close is the only way in which tickets end. Their entries must have been removed.
func (r *Registry) close(e *Ended, tickets ...*ticket) {
	e.At, e.Tickets = r.now, stubs(tickets)
	view := e.Match.View()
	for i, t := range tickets {
		if own := t.stored.Pool().Queue; !strings.EqualFold(own, e.Queue) {
			e.Tickets[i].Queue = own
		}
		r.events.Ticket(t.stored, events.Step{Type: api.EventType(e.State), Match: e.Match, Reason: e.Reason}, r.now)
		r.ticketAlarms.Clear(t)
		r.tickets[t.stored.Number()] = nil
		for h := t.holds; h != nil; h = h.older {
			r.reply(h, outcomeView(e, e.Tickets[i], view))
		}
	}
	r.ledger.Commit(e)
	if q := r.queues.Find(e.Queue); q != nil {
		q.Note(e)
	}
}

func stubs(tickets []*ticket) []Stub {
	all := make([]Stub, len(tickets))
	for i, t := range tickets {
		all[i] = t.stored.Stub()
	}
	return all
}

// outcomeView returns one ticket's share of an outcome. All of them share one view of the match.
func outcomeView(e *Ended, stub Stub, m *api.Match) api.Ticket {
	view := api.Ticket{ID: stub.ID, State: e.State, Waited: model.Seconds(e.At - stub.Arrived), Reason: e.Reason, Match: m}
	if m != nil && e.Match.Secret != "" {
		view.Tokens = make(map[string]string, len(stub.Players))
		for _, player := range stub.Players {
			view.Tokens[player] = join.Token(e.Match.Secret, m.ID, player)
		}
	}
	return view
}
