package ledger

import (
	"slices"
	"time"

	"github.com/caucus/caucus/internal/codec"
)

// Unseated says why a matched ticket's seat is no longer kept. It lasts as long as the outcome.
type Unseated struct {
	Ticket string
	Ended  time.Duration // when the ticket did
	Reason string
}

func (r *Unseated) code(c *codec.Codec) {
	codec.Text(c, &r.Ticket)
	codec.Integer(c, &r.Ended)
	codec.Text(c, &r.Reason)
	codec.Room(c)
}

// lostSeats are kept beside the outcomes, which are packed and never change.
type lostSeats struct {
	byTicket map[string]*Unseated
	order    []*Unseated // as they were applied
}

func (r *Unseated) applyTo(l *Ledger) {
	if lost := &l.lostSeats; l.whyUnseated(r.Ticket, r.Ended) == "" {
		lost.byTicket[r.Ticket], lost.order = r, append(lost.order, r)
	}
}

// whyUnseated returns why the seat of a ticket that was matched at some time is gone, or "".
func (l *Ledger) whyUnseated(ticket string, ended time.Duration) string {
	if u := l.lostSeats.byTicket[ticket]; u != nil && u.Ended == ended {
		return u.Reason
	}
	return ""
}

func (l *Ledger) hasOutcome(u *Unseated) bool {
	kept := l.outcomes.lookUp(name{ofTicket, u.Ticket})
	return kept.exists() && kept.at == u.Ended
}

// forgetLostSeats drops at most so many of those whose outcomes have gone.
func (l *Ledger) forgetLostSeats(most int) {
	for lost := &l.lostSeats; most > 0 && len(lost.order) > 0 && !l.hasOutcome(lost.order[0]); most-- {
		if first := lost.order[0]; lost.byTicket[first.Ticket] == first {
			delete(lost.byTicket, first.Ticket)
		}
		lost.order[0], lost.order = nil, lost.order[1:]
	}
}

// restateLostSeats must follow the outcomes, without which a reader would forget them.
func (l *Ledger) restateLostSeats(yield func(Record) bool) bool {
	for _, u := range slices.Clone(l.lostSeats.order) {
		if l.hasOutcome(u) && !yield(u) {
			return false
		}
	}
	return true
}
