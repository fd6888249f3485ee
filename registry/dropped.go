package registry

import (
	"cmp"
	"time"

	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// sitOutAfter is how long a ticket goes on voting once its last held request has been
// dropped. That is time enough to reconnect, and keeps a closed game out of others' matches.
const sitOutAfter = 3 * time.Second

const whySittingOut = "its connection dropped, and it sits out until it is renewed"

// HangUp says that nobody waits any more for the reply to a registration.
func (r *Registry) HangUp(request model.Request, inbox string, now time.Duration) {
	r.tick(now)
	player, hearer := request.Members[0].ID, ledger.HearerOf(inbox)
	if t := r.live(r.ledger.TicketOf(player)); t != nil {
		r.drop(t, func(h *hold) bool { return ledger.HearerOf(h.inbox) == hearer })
	} else {
		r.noteUntold(player, hearer)
	}
}

// Withdraw says that a registration which was sent several times has had its answer. Its other copies
// are held no longer. Its player has not gone, so the ticket does not sit out.
func (r *Registry) Withdraw(request model.Request, inbox string, now time.Duration) {
	r.tick(now)
	player, hearer := request.Members[0].ID, ledger.HearerOf(inbox)
	t := r.live(r.ledger.TicketOf(player))
	if t == nil {
		r.noteUntold(player, hearer)
		return
	}
	r.answer(t, func(h *hold) bool {
		isCopy := ledger.HearerOf(h.inbox) == hearer
		if isCopy {
			r.ledger.Commit(&ledger.Held{Ticket: t.stored.ID(), Inbox: h.inbox, Since: r.now, Until: r.now})
		}
		return isCopy
	})
	r.schedule(t)
}

// CheckHolds drops the requests of the next few tickets, if nobody listens for their replies.
func (r *Registry) CheckHolds(listening func(inbox string) bool, now time.Duration) {
	const atOnce = 512
	if r.tick(now) < r.returned+sitOutAfter { // clients may be reconnecting too
		return
	}
	for range min(atOnce, len(r.tickets)) {
		r.checked = (r.checked + 1) % len(r.tickets)
		if t := r.tickets[r.checked]; t != nil && t.holds != nil && t.generation == r.generation {
			r.drop(t, func(h *hold) bool { return h.inbox != "" && !listening(h.inbox) })
		}
	}
}

// drop forgets the chosen requests unanswered. Once none is held, the lease runs from now.
func (r *Registry) drop(t *ticket, gone func(*hold) bool) {
	for link := &t.holds; *link != nil; {
		h := *link
		if h.batch != nil || !gone(h) {
			link = &h.older
			continue
		}
		if *link = h.older; t.holds == nil {
			t.heard, t.dropped = r.now, r.now
		}
		t.noteDropped(h.player, r.now)
		r.ledger.Commit(&ledger.Held{Ticket: t.stored.ID(), Inbox: h.inbox, Since: r.now, Until: r.now, Dropped: t.holds == nil})
		r.schedule(t)
	}
}

// sitsOutAt returns when a ticket should next stop voting.
func (t *ticket) sitsOutAt() time.Duration {
	dropped := cmp.Or(t.party.dropped(), t.dropped)
	if dropped == 0 || t.sittingOut || t.proposal != nil || t.isAssembling() {
		return alarm.Never
	}
	return dropped + sitOutAfter
}

func (r *Registry) sitOut(t *ticket) {
	t.entries.SetAside()
	t.sittingOut = true
	r.schedule(t)
}

// voteAgain puts a ticket that sits out back in its places.
func (r *Registry) voteAgain(t *ticket) {
	if t.sittingOut {
		t.sittingOut = false
		t.entries.Return("", r.now)
	}
}

// heardAgain must follow each renewal.
func (r *Registry) heardAgain(t *ticket) {
	if t.dropped != 0 {
		t.dropped = 0
		r.voteAgain(t)
		r.ledger.Commit(&ledger.Held{Ticket: t.stored.ID(), Since: r.now, Until: r.now})
	}
}
