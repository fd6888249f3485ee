package registry

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

const leaseLapsed = "the lease was not renewed"

// isNews reports whether an outcome is one that its players could be waiting to hear of.
func isNews(e *ledger.Ended) bool { return e.State != api.Cancelled && e.Reason != leaseLapsed }

// hearers returns who tells each player of an unnamed ticket that ends now.
func (t *ticket) hearers(e *ledger.Ended) []ledger.Hearer {
	if !t.stored.Unnamed() {
		return nil
	}
	unheld := ledger.Knows
	if isNews(e) {
		unheld = ledger.Untold
	}
	told := slices.Repeat([]ledger.Hearer{unheld}, t.stored.Size())
	for h := t.holds; h != nil; h = h.older {
		if i := t.stored.Index(h.player); i >= 0 && told[i] == unheld {
			told[i] = ledger.HearerOf(h.inbox)
		}
	}
	return told
}

// unheard returns the outcome that an unnamed request is still waiting for, or nil: one of
// which no reply has told its player, or only the reply to an earlier copy of this request.
func (r *Registry) unheard(request model.Request, inbox string) (*ledger.Ended, ledger.TicketSummary) {
	player := request.Members[0].ID
	e, summary := r.ledger.Outcome("", player)
	if e == nil {
		return nil, summary
	}
	by := summary.HeardBy(player)
	if by == ledger.Untold && e.Match != nil {
		if life := r.ledger.Life(e.Queue, e.Match.ID); life != nil && life.Ending != nil {
			return nil, summary // there is nothing to go to
		}
	}
	sameSearch := wasFor(e, summary, request.Members) && strings.EqualFold(cmp.Or(summary.Queue, e.Queue), request.Queue.Name) &&
		(e.Match == nil || e.Match.Pool.Version == request.Version)
	if sameSearch && (by == ledger.Untold || request.Repeat && by == ledger.HearerOf(inbox)) {
		return e, summary
	}
	return nil, summary
}

// tell answers a registration with an outcome.
func (r *Registry) tell(asked *hold, e *ledger.Ended, summary ledger.TicketSummary) {
	r.noteTold(summary, asked.player, ledger.HearerOf(asked.inbox))
	r.reply(asked, outcomeView(e, summary, e.Match.View()))
}

// noteTold takes a player, or "" for all of the ticket's.
func (r *Registry) noteTold(summary ledger.TicketSummary, player string, by ledger.Hearer) {
	for i, was := range summary.Told {
		if was == ledger.Untold && (player == "" || player == summary.Players[i]) {
			r.ledger.Commit(&ledger.Told{Ticket: summary.ID, Player: summary.Players[i], By: by})
		}
	}
}

// noteUntold follows the news that nobody was listening for a reply, which may have had the player's outcome.
func (r *Registry) noteUntold(player string, to ledger.Hearer) {
	if e, summary := r.ledger.Outcome("", player); e != nil && summary.HeardBy(player) == to && isNews(e) {
		r.ledger.Commit(&ledger.Told{Ticket: summary.ID, Player: player, By: ledger.Untold})
	}
}
