package registry

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// Cancel withdraws a ticket from a queue and returns its state, which is how it
// ended if it already had. Given both a ticket and a player, the player must be
// on the ticket.
func (r *Registry) Cancel(q *model.Queue, c api.Cancellation, now time.Duration) (api.Ticket, *api.Error) {
	r.tick(now)
	t := r.ledger.Ticket(c.Ticket)
	if c.Ticket == "" {
		t = r.ledger.TicketOf(c.Player)
	}
	isOn := func(summary ledger.TicketSummary) bool {
		return c.Player == "" || slices.Contains(summary.Players, c.Player)
	}
	meant := t != nil && t.IsIn(q.Name) && isOn(t.Summary())
	if live := r.live(t); live != nil && meant {
		var reason string
		if t.Size() > 1 && c.Player != "" { // for the rest of the party
			reason = fmt.Sprintf("%q cancelled it", c.Player)
		}
		if live.proposal != nil {
			r.decline(live, c.Player)
		}
		r.giveUp(live, api.Cancelled, reason)
	}
	// A ticket that ended in another queue than its own answers in either.
	e, summary := r.ledger.Outcome(c.Ticket, c.Player)
	if e != nil && isOn(summary) && (meant || strings.EqualFold(e.Queue, q.Name) || strings.EqualFold(summary.Queue, q.Name)) {
		r.noteTold(summary, c.Player, ledger.Knows)
		view := outcomeView(e, summary, e.Match.View())
		if queue := r.queues.Find(e.Queue); queue != nil && queue.GiveUpSeats(e, summary.Players, r.now) {
			view.Reason = "any seat still reserved for it was given up"
		}
		return view, nil
	}
	if c.Ticket == "" {
		return api.Ticket{}, api.ErrUnknownTicket.Errorf("%q has no ticket in queue %s", c.Player, q.Name).In("player")
	}
	return api.Ticket{}, api.ErrUnknownTicket.Errorf("%q is not in queue %s, and has not ended there lately", c.Ticket, q.Name).In("ticket")
}
