package registry

import (
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
)

// A hold is a request that waits for its ticket to end. They chain, newest first.
type hold struct {
	inbox   string
	player  string // who asked: the first that the request lists; unknown after a takeover
	until   time.Duration
	ignored ignored
	older   *hold

	batch *batch // nil for a request that came alone
	index int    // in its batch
}

// ignored is what a request named to no effect, and is told so in its reply.
type ignored struct {
	datacenters []string
	queues      map[string]string // why, by name
}

// answerOrStore deals with the request that was held last. If it is to wait, it
// is stored for whoever leads when the ticket ends.
func (r *Registry) answerOrStore(t *ticket, asked *hold) {
	held := 0
	r.answer(t, func(h *hold) bool {
		held++
		return h.until <= r.now || t.proposal != nil && t.proposal.awaitsPlayer(t, h.player) || held > t.stored.MaxHolds()
	})
	if t.holds == asked && asked.batch == nil {
		r.ledger.Commit(&ledger.Held{Ticket: t.stored.ID(), Inbox: asked.inbox, Since: r.now, Until: asked.until})
	}
	r.schedule(t)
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
	view.Ignored, view.IgnoredQueues = to.ignored.datacenters, to.ignored.queues
	if b := to.batch; b != nil {
		b.tickets[to.index] = view
		r.fillIn(b, to.index, api.Answer{Ticket: &b.tickets[to.index]})
	} else {
		r.replies = append(r.replies, Reply{Inbox: to.inbox, Ticket: view})
	}
}
