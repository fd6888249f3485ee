package queues

import (
	"cmp"
	"slices"
	"time"

	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff/lineup"
)

// opponentsRecalled is how long after a match began its players count as having just met.
const opponentsRecalled = time.Hour

// Recall returns how long the ledger should keep the queue's matches among the recent ones.
func (q *Queue) Recall() time.Duration {
	if q.Running != nil && q.HeedsResults() { // of a server that it did not start, a new leader has no other roster
		return max(opponentsRecalled, q.RejoinFor, q.EndsWithin(false))
	}
	if q.FreshFor > 0 {
		return max(opponentsRecalled, q.RejoinFor)
	}
	return q.RejoinFor
}

// AvoidRematch has a ticket that has waited since some time avoid its players' last
// opponents, in the queues where it is young enough to. It must not have been added yet.
func (all *Entries) AvoidRematch(since, now time.Duration) {
	for e := range all.each {
		if now < since+e.queue.FreshFor {
			for i := range e.ticket.Players {
				e.avoidLastOpponents(&e.ticket.Players[i], now)
			}
		}
	}
}

func (e *Entry) avoidLastOpponents(p *lineup.Player, now time.Duration) {
	last := e.queue.shard.ledger.LastMatch(e.queue.Name, p.ID)
	if last == nil || now >= last.At+opponentsRecalled {
		return
	}
	traits := *cmp.Or(p.Traits, &lineup.Traits{})
	traits.Avoid = slices.Clone(traits.Avoid)
	for _, team := range last.Match.Teams {
		if len(last.Match.Teams) > 1 && slices.ContainsFunc(team, func(s model.Seat) bool { return s.Player == p.ID }) {
			continue // in a match of one team, everyone was an opponent
		}
		for _, seat := range team {
			inParty := slices.ContainsFunc(e.ticket.Players, func(other lineup.Player) bool { return other.ID == seat.Player })
			if !inParty && len(traits.Avoid) < lineup.MaxAvoid {
				traits.Avoid = append(traits.Avoid, seat.Player)
			}
		}
	}
	p.Traits, e.avoidsRematch = &traits, true
}

// RelentsAt returns when the ticket should be admitted again, since it would then take a rematch.
func (all *Entries) RelentsAt() time.Duration {
	at := alarm.Never
	for e := range all.each {
		if e.avoidsRematch {
			at = min(at, e.ticket.Arrived+e.queue.FreshFor)
		}
	}
	return at
}
