package queues

import (
	"cmp"
	"slices"
	"time"

	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff/rules"
)

// opponentsRecalled is how long after a match began its players count as having just met.
const opponentsRecalled = time.Hour

// Recall returns how long the ledger should keep the queue's matches among the recent ones.
func (q *Queue) Recall() time.Duration {
	if q.Running != nil && q.HeedsResults() { // of a server that it did not start, a new leader has no other roster
		return max(opponentsRecalled, q.RejoinFor, q.EndsWithin(false))
	}
	if q.Rules.Lineup.Apart.RematchAfter > 0 {
		return max(opponentsRecalled, q.RejoinFor)
	}
	return q.RejoinFor
}

// AvoidRematch has a ticket that has waited since some time avoid its players' last
// opponents, in the queues where it is young enough to. It must not have been added yet.
func (all *Entries) AvoidRematch(since, now time.Duration) {
	for e := range all.each {
		if now < since+e.queue.Rules.Lineup.Apart.RematchAfter {
			for i := range e.ticket.Players {
				e.avoidLastOpponents(&e.ticket.Players[i], now)
			}
		}
	}
}

func (e *Entry) avoidLastOpponents(p *rules.Player, now time.Duration) {
	last := e.queue.shard.ledger.LastMatch(e.queue.Name, p.ID)
	if last == nil || now >= last.At+opponentsRecalled {
		return
	}
	traits := *cmp.Or(p.Traits, &rules.Traits{})
	for _, team := range last.Match.Teams {
		if len(last.Match.Teams) > 1 && slices.ContainsFunc(team, func(s model.Seat) bool { return s.Player == p.ID }) {
			continue // in a match of one team, everyone was an opponent
		}
		for _, seat := range team {
			inParty := slices.ContainsFunc(e.ticket.Players, func(other rules.Player) bool { return other.ID == seat.Player })
			if !inParty && len(traits.Avoid)+len(traits.Met) < rules.MaxAvoid {
				traits.Met = append(traits.Met, seat.Player)
			}
		}
	}
	p.Traits = &traits
}
