package registry

import (
	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/registry/api"
)

// end takes one ticket out of the queue without a match. If it was set aside
// for one, the others go back to their places.
func (r *Registry) end(t *ticket, state api.State, reason string) {
	if t.proposal != nil {
		r.withdraw(t.proposal)
	}
	p := r.poolOf(t)
	p.Remove(&t.Ticket)
	r.wind(p)
	r.close(&Ended{Queue: p.queue.Name, State: state, Reason: reason}, t)
}

// start ends the tickets of a match that has a place to play.
func (r *Registry) start(m *Match, tickets []*ticket, undelivered bool) {
	r.reserve(m)
	r.close(&Ended{Queue: m.Pool.Queue, State: api.Matched, Match: m, Undelivered: undelivered}, tickets...)
	r.site(m.Datacenter).tally.add(m)
	if undelivered {
		r.effects.Allocations = append(r.effects.Allocations, m.allocation())
	}
}

// close is the only way in which tickets end. They must have left their pool.
func (r *Registry) close(e *Ended, tickets ...*ticket) {
	e.At, e.Tickets = r.now, make([]Stub, len(tickets))
	match := e.Match.View()
	for i, t := range tickets {
		e.Tickets[i] = t.stub()
		r.ticketAlarms.clear(t)
		for h := t.holds; h != nil; h = h.older {
			r.reply(h.inbox, e.view(e.Tickets[i], match), h.ignored)
		}
	}
	r.commit(e)
	if q := r.queue(e.Queue); q != nil {
		q.waiting -= q.tally.add(e)
		q.running.forget(tickets)
	}
}

// view returns one ticket's share of an outcome.
func (e *Ended) view(stub Stub, match *api.Match) api.Ticket {
	view := api.Ticket{ID: stub.ID, State: e.State, Waited: seconds(e.At - stub.Arrived), Reason: e.Reason, Match: match}
	if match != nil && e.Match.Secret != "" {
		view.Tokens = make(map[string]string, len(stub.Players))
		for _, player := range stub.Players {
			view.Tokens[player] = join.Token(e.Match.Secret, match.ID, player)
		}
	}
	return view
}

// View returns what players are told of a match, or nil for no match.
func (m *Match) View() *api.Match {
	if m == nil {
		return nil
	}
	view := &api.Match{
		ID: m.ID, Queue: m.Pool.Queue, Version: m.Pool.Version,
		Datacenter: m.Datacenter, Address: m.Address, Teams: make([][]string, len(m.Teams)),
	}
	for i, team := range m.Teams {
		view.Teams[i] = make([]string, len(team))
		for j, seat := range team {
			view.Teams[i][j] = seat.Player
			if seat.Role != "" {
				if view.Roles == nil {
					view.Roles = map[string]string{}
				}
				view.Roles[seat.Player] = seat.Role
			}
		}
	}
	return view
}

// allocation returns what the fleet is told of a match.
func (m *Match) allocation() *api.Allocation {
	a := &api.Allocation{Match: *m.View(), Pings: make(map[string]float64, len(m.Teams)*len(m.Teams[0]))}
	for _, team := range m.Teams {
		for _, seat := range team {
			a.Pings[seat.Player] = seat.Ping.Milliseconds()
		}
	}
	return a
}
