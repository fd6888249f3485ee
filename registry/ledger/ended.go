package ledger

import (
	"slices"
	"time"

	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// Ended is the outcome of one ticket, or of all the tickets of a match.
type Ended struct {
	At      time.Duration
	Queue   string
	State   api.State
	Reason  string
	Tickets []TicketSummary
	Match   *model.Match

	// Undelivered is true until the match's allocation is stored for its fleet.
	Undelivered bool
	// Profiles are for that allocation, and go when it is stored.
	Profiles []Profile
	// Grace is how long the registry has been away since. Nobody could ask then,
	// so the outcome is kept for that much longer.
	Grace time.Duration
	// Recall is how long the match stays among its queue's recent ones. Zero means not at all.
	Recall time.Duration
	// Followed says that the match has a [Life].
	Followed bool
	// Over is true of a recent match that has finished.
	Over bool

	// These are for the counters of the leader that made it, and are not stored.
	Lot         Lot
	Experiences []Experience

	packed []byte // in a [Ledger.PackedCheckpoint], what codeBody would write
}

func (r *Ended) code(c *codec.Codec) {
	codec.Integer(c, &r.At)
	if r.packed != nil {
		c.Data = append(c.Data, r.packed...)
	} else {
		r.codeBody(c)
	}
	codec.Flag(c, &r.Undelivered)
	codec.Integer(c, &r.Grace)
	codec.Added(c, func() {
		codec.Integer(c, &r.Recall)
		codec.List(c, &r.Profiles, codeProfile)
		codec.Flag(c, &r.Over)
		codec.Flag(c, &r.Followed)
	})
}

// codeBody codes the fields from Queue to Match. Arrivals are short, as they count from At.
func (r *Ended) codeBody(c *codec.Codec) {
	at := r.At
	if c.Format1 {
		at = 0
	}
	codec.Text(c, &r.Queue)
	codec.Text(c, &r.State)
	codec.Text(c, &r.Reason)
	codec.List(c, &r.Tickets, func(c *codec.Codec, t *TicketSummary) {
		codec.Text(c, &t.ID)
		arrived := t.Arrived - at
		if codec.Integer(c, &arrived); c.Reading {
			t.Arrived = at + arrived
		}
		codec.Texts(c, &t.Players)
		c.Names = append(c.Names, t.Players...)
		codec.Added(c, func() {
			codec.Text(c, &t.Queue)
			codec.List(c, &t.Told, codec.Fixed[Hearer])
			codec.Integer(c, &t.Credit)
		})
	})
	codec.Optional(c, &r.Match, model.CodeMatch)
	c.Names = c.Names[:0]
}

func (r *Ended) applyTo(l *Ledger) {
	for _, summary := range r.Tickets {
		if t := l.Ticket(summary.ID); t != nil {
			l.tickets.remove(t)
		}
	}
	if r.Match != nil {
		delete(l.proposals, r.Match.ID)
	}
	if r.At/time.Minute > l.outcomes.latest/time.Minute {
		l.forgetQuietQueues(r.At)
	}
	l.remember(*r)
	l.outcomes.add(r)
}

// A TicketSummary is what is kept of a ticket that has ended.
type TicketSummary struct {
	ID      string
	Arrived time.Duration
	Credit  time.Duration
	Players []string
	Queue   string   // the one that it registered for, if it ended in another
	Told    []Hearer // by player, if the ticket was unnamed
}

// Waited returns how long the ticket had waited by some time, with its credit.
func (t TicketSummary) Waited(until time.Duration) time.Duration { return until - t.Arrived + t.Credit }

// TimedOut tells an expired ticket that found no match from one whose player went away.
func (r *Ended) TimedOut(config *model.Config) bool {
	q, _ := config.Queue(r.Queue)
	return q != nil && LotOf(r.State, r.At-r.Tickets[0].Arrived, q.Rules.Timeout) == TimedOut
}

// Delivered notes that a match's allocation is stored for its fleet.
type Delivered struct{ Match string }

func (r *Delivered) code(c *codec.Codec) {
	codec.Text(c, &r.Match)
	codec.Room(c)
}

func (r *Delivered) applyTo(l *Ledger) { l.outcomes.deliver(r.Match) }

// TicketOf returns that of one of its players.
func (r *Ended) TicketOf(player string) TicketSummary {
	return r.Tickets[slices.IndexFunc(r.Tickets, func(t TicketSummary) bool { return slices.Contains(t.Players, player) })]
}
