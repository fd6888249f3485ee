package registry

import (
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
)

// A hold is a request that waits for its ticket to end. They chain, newest first.
type hold struct {
	inbox   string
	player  string // who asked: the first that the request lists; empty if that is not known
	until   time.Duration
	ignored ignored
	older   *hold

	batch *batch // nil for a request that came alone
	index int    // in its batch
}

// ignored is what a request named to no effect, and is told so in its reply.
type ignored struct {
	datacenters    []string
	queues, fields map[string]string // why, by name
}

// answerOrStore deals with the request that was held last. If it is to wait, it
// is stored for whoever leads when the ticket ends.
func (r *Registry) answerOrStore(t *ticket, asked *hold) {
	held, most := 0, t.stored.MaxHolds()
	if r.isFull(0) {
		most, asked.ignored = 1, ignored{}
	}
	r.answer(t, func(h *hold) bool {
		held++
		return h.until <= r.now || t.proposal != nil && t.proposal.awaitsPlayer(t, h.player) || held > most
	})
	if t.holds == asked && asked.batch == nil {
		r.ledger.Commit(&ledger.Held{Ticket: t.stored.ID(), Inbox: asked.inbox, Since: r.now, Until: asked.until, Member: memberNumber(t, asked.player)})
	}
	r.schedule(t)
}

// memberNumber is zero for a lone player, which keeps the usual record short.
func memberNumber(t *ticket, player string) int {
	if t.stored.Size() == 1 {
		return 0
	}
	return 1 + t.stored.Index(player)
}

// restoreHolds gives a ticket the requests that an earlier leader was holding.
func (t *ticket) restoreHolds(stored *ledger.Ticket) {
	for _, held := range stored.Holds() {
		h := &hold{inbox: held.Inbox, until: held.Until, older: t.holds}
		if held.Member > 0 || stored.Size() == 1 {
			h.player = stored.Player(max(0, held.Member-1))
		}
		t.heard, t.dropped = max(t.heard, held.Until), 0
		if held.Dropped {
			t.holds, t.dropped = nil, held.Since
		} else if held.Until > held.Since {
			t.holds = h
		}
	}
}

// ReleaseHolds answers every held request now, for a leader that is going away.
func (r *Registry) ReleaseHolds(now time.Duration) {
	r.tick(now)
	for stored := range r.ledger.Tickets() {
		// To take one up might end it, and nothing more will be stored.
		if t := r.takenUp(stored); t != nil {
			r.answer(t, everyHold)
		}
	}
}

func everyHold(*hold) bool { return true }

// answer tells the chosen holds that their ticket is still queued, and drops them.
func (r *Registry) answer(t *ticket, chosen func(*hold) bool) {
	for link := &t.holds; *link != nil; {
		if h := *link; chosen(h) {
			r.reply(h, r.view(t, h.player))
			*link = h.older
		} else {
			link = &h.older
		}
	}
}

func (r *Registry) reply(to *hold, view api.Ticket) {
	view.Ignored, view.IgnoredQueues, view.IgnoredFields = to.ignored.datacenters, to.ignored.queues, to.ignored.fields
	if b := to.batch; b != nil {
		b.tickets[to.index] = view
		r.fillIn(b, to.index, api.Answer{Ticket: &b.tickets[to.index]})
	} else {
		r.replies = append(r.replies, Reply{Inbox: to.inbox, Ticket: view})
	}
}
