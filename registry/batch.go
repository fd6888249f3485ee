package registry

import (
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// A batch gathers the answers to many registrations that came in one request.
// It is not stored: its wait is short, and it is safe to send again.
type batch struct {
	inbox   string
	answers []api.Answer
	tickets []api.Ticket // to which the answers point
	missing int
}

// RegisterAll is [Registry.Register] for the requests of a batch. They get one
// [Reply], as soon as each would have had its own. A refusal is noted in its request.
func (r *Registry) RegisterAll(requests []model.Batched, inbox string, busy *api.Error, now time.Duration) {
	r.tick(now)
	b := &batch{inbox, make([]api.Answer, len(requests)), make([]api.Ticket, len(requests)), len(requests)}
	for i := range requests {
		one := &requests[i]
		if one.Refusal == nil {
			one.Refusal = r.register(one.Request, &hold{inbox: inbox, batch: b, index: i}, busy)
		}
		if one.Refusal != nil {
			r.fillIn(b, i, api.Answer{Error: one.Refusal})
		}
	}
}

func (r *Registry) fillIn(b *batch, index int, answer api.Answer) {
	b.answers[index] = answer
	b.missing--
	if b.missing == 0 {
		r.replies = append(r.replies, Reply{Inbox: b.inbox, Answers: b.answers})
	}
}
