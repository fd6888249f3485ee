package registry

import (
	"math"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff"
)

// ask makes a request wait on its ticket.
func (r *Registry) ask(t *ticket, inbox string, request Request) *hold {
	// A client whose request is being held is not silent.
	t.heard = max(t.heard, r.now+request.Wait)
	r.rewind(t)
	t.holds = &hold{inbox: inbox, until: r.now + request.Wait, ignored: request.Ignored, older: t.holds}
	return t.holds
}

// settle answers the request just asked, unless it should wait. Then it is
// journaled, for whoever leads when the ticket ends.
func (r *Registry) settle(t *ticket, asked *hold) {
	mustAccept, held := t.proposal != nil && t.proposal.awaits(t), 0
	r.answer(t, func(h *hold) bool {
		held++
		return h.until <= r.now || mustAccept || held > t.maxHolds()
	})
	if t.holds == asked {
		r.note(&Held{Ticket: t.ID, Inbox: asked.inbox, Since: r.now, Until: asked.until})
	}
	r.rewind(t)
}

// ReleaseHolds answers every held request now, for a leader that is going away.
func (r *Registry) ReleaseHolds(now time.Duration) {
	r.tick(now)
	for _, t := range r.ticketAlarms {
		r.answer(t, everyHold)
	}
}

func everyHold(*hold) bool { return true }

// answer tells the chosen holds that their ticket is still queued.
func (r *Registry) answer(t *ticket, chosen func(*hold) bool) {
	t.dropHolds(func(h *hold) bool {
		if !chosen(h) {
			return false
		}
		r.reply(h.inbox, r.view(t), h.ignored)
		return true
	})
}

func (r *Registry) reply(inbox string, view api.Ticket, ignored []string) {
	view.Ignored = ignored
	r.effects.Replies = append(r.effects.Replies, Reply{inbox, view})
}

func (r *Registry) view(t *ticket) api.Ticket {
	p := r.poolOf(t)
	view := api.Ticket{
		ID: t.ID, State: api.Queued, Waited: seconds(r.now - t.Arrived),
		EstimatedWait: new(0.0), Lease: seconds(p.queue.Lease),
	}
	if offer := t.proposal; offer == nil {
		*view.EstimatedWait = math.Round(p.Estimate(&t.Ticket, r.now).Seconds()*10) / 10
	} else if len(offer.Unready) > 0 {
		view.ReadyCheck = &api.ReadyCheck{Match: offer.Match.ID, Within: seconds(offer.alarm.at - r.now), Accepted: !offer.awaits(t)}
	}
	return view
}

// rewind sets a ticket's alarm for the first thing that could happen to it.
func (r *Registry) rewind(t *ticket) {
	timeout, lapse := r.deadlines(t)
	at := min(timeout, lapse)
	for h := t.holds; h != nil; h = h.older {
		at = min(at, h.until)
	}
	r.ticketAlarms.set(t, at)
}

// deadlines returns when a ticket times out and when its lease lapses. Neither
// happens in a proposed match, which has a short deadline of its own.
func (r *Registry) deadlines(t *ticket) (timeout, lapse time.Duration) {
	if t.proposal != nil {
		return runoff.Never, runoff.Never
	}
	q := r.queue(t.pool.Value().Queue)
	if q.Lease == 0 {
		return t.Arrived + q.Rules.Timeout, runoff.Never
	}
	return t.Arrived + q.Rules.Timeout, max(t.heard, r.returned) + q.Lease
}

// attend does whatever a ticket's alarm rang for.
func (r *Registry) attend(t *ticket) {
	switch timeout, lapse := r.deadlines(t); {
	case timeout <= r.now:
		p := r.poolOf(t)
		r.end(t, api.Expired, "no match within "+p.queue.Rules.Timeout.String()+": "+p.Blocker(&t.Ticket, r.now).String())
	case lapse <= r.now:
		r.end(t, api.Expired, "the lease was not renewed")
	default:
		r.answer(t, func(h *hold) bool { return h.until <= r.now })
		r.rewind(t)
	}
}

// seconds converts a duration for the wire, to the millisecond.
func seconds(d time.Duration) float64 {
	return float64(max(d, 0).Round(time.Millisecond).Milliseconds()) / 1000
}
