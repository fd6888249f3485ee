package registry

import (
	"time"

	"github.com/caucus/caucus/registry/api"
)

// RegisterAll is [Registry.Register] for the requests of a batch, none of which
// may wait. It answers each as it stands once all are in, so that those who are
// matched with one another hear so at once. Like any effect, the answers may be
// sent only when the records are stored.
func (r *Registry) RegisterAll(batch []Batched, inbox string, overloaded bool, now time.Duration) []api.Answer {
	r.tick(now)
	answers, views := make([]api.Answer, len(batch)), make([]api.Ticket, len(batch))
	var open []*ticket
	for i, b := range batch {
		var t *ticket
		if b.Refusal == nil {
			t, b.Refusal = r.take(b.Request, &hold{inbox: inbox, into: &views[i]}, overloaded)
		}
		answers[i].Error = b.Refusal
		if b.Refusal == nil {
			answers[i].Ticket = &views[i]
		}
		if t != nil {
			open = append(open, t)
		}
	}
	for _, t := range open {
		if r.isOpen(t) {
			r.answer(t, func(h *hold) bool { return h.into != nil })
			r.schedule(t)
		}
	}
	return answers
}
