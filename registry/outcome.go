package registry

import (
	"strings"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/events"
	"github.com/caucus/caucus/registry/internal/queues"
	"github.com/caucus/caucus/registry/internal/sites"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// end takes one ticket out of the queue without a match. If it was set aside
// for one, the others go back to their places.
func (r *Registry) end(t *ticket, state api.State, reason string) {
	if t.proposal != nil {
		t.proposal.callOff(withdrawn)
		r.dissolve(t.proposal, sites.Withdrawn, "one of its tickets was "+string(state))
	}
	if !t.isAssembling() {
		t.entries.Remove(r.now)
	}
	r.close(&ledger.Ended{Queue: t.entries.Queue().Name, State: state, Reason: reason}, t)
}

// giveUp is end for players who have tired of waiting, which their pools learn from.
func (r *Registry) giveUp(t *ticket, state api.State, reason string) {
	if !t.isAssembling() {
		r.voteAgain(t)
		t.entries.GiveUp(r.now)
	}
	r.end(t, state, reason)
}

// A delivery is how far a match's allocation has got towards the stream.
type delivery uint8

const (
	unsent    delivery = iota
	sent               // the next leader must send it again
	delivered          // or it needs none, as on a running server
)

// start ends the tickets of a match that has a place to play.
func (r *Registry) start(m *model.Match, q *queues.Queue, site *sites.Site, tickets []*ticket, allocation delivery) {
	q.Reserve(m, r.now)
	for _, t := range tickets {
		t.entries.Remove(r.now)
	}
	e := &ledger.Ended{Queue: m.Pool.Queue, State: api.Matched, Match: m, Undelivered: allocation != delivered, Recall: q.Recall()}
	if length := q.FollowsFor(site.Managed); length > 0 && !m.Running {
		e.Followed, r.overrunAt = true, min(r.overrunAt, r.now+length)
	}
	if e.Undelivered {
		e.Profiles = q.Profiles(m)
	}
	view := r.close(e, tickets...)
	site.Totals.Add(e)
	if allocation == unsent {
		r.allocations = append(r.allocations, ledger.Allocation(e, view))
	}
}

// close is the only way in which tickets end. Their entries must have been removed. It returns the view of their match.
func (r *Registry) close(e *ledger.Ended, tickets ...*ticket) *api.Match {
	e.At, e.Tickets = r.now, summaries(tickets)
	view := e.Match.View()
	for i, t := range tickets {
		e.Tickets[i].Arrived = min(e.Tickets[i].Arrived, r.now) // one that was never ready has not waited
		if own := t.stored.Pool().Queue; !strings.EqualFold(own, e.Queue) {
			e.Tickets[i].Queue = own
		}
		r.events.Ticket(t.stored, events.Step{Type: api.EventType(e.State), Match: e.Match, Reason: e.Reason}, r.now)
		e.Tickets[i].Told = t.hearers(e)
		r.weight -= int64(t.weight)
		r.ticketAlarms.Clear(t)
		r.tickets[t.stored.Number()] = nil
		for h := t.holds; h != nil; h = h.older {
			r.reply(h, outcomeView(e, e.Tickets[i], view))
		}
	}
	if e.Match != nil && r.events.Takes(e.Queue) {
		r.events.Match(e.Match, view, storedOf(tickets), r.now)
	}
	r.queues.Note(e)
	r.ledger.Commit(e)
	return view
}

func storedOf(tickets []*ticket) []*ledger.Ticket {
	all := make([]*ledger.Ticket, len(tickets))
	for i, t := range tickets {
		all[i] = t.stored
	}
	return all
}

func summaries(tickets []*ticket) []ledger.TicketSummary {
	all := make([]ledger.TicketSummary, len(tickets))
	for i, t := range tickets {
		all[i] = t.stored.Summary()
	}
	return all
}

// outcomeView returns one ticket's share of an outcome. All of them share one view of the match.
func outcomeView(e *ledger.Ended, summary ledger.TicketSummary, m *api.Match) api.Ticket {
	view := api.Ticket{ID: summary.ID, State: e.State, Waited: model.Seconds(summary.Waited(e.At)), Reason: e.Reason, Match: m}
	if m != nil {
		view.Password = e.Match.Password
	}
	if m != nil && e.Match.Secret != "" {
		view.Tokens = make(map[string]string, len(summary.Players))
		for _, player := range summary.Players {
			view.Tokens[player] = join.Token(e.Match.Secret, m.ID, player)
		}
	}
	return view
}
