package ledger

import (
	"slices"
	"time"

	"github.com/caucus/caucus/registry/api"
)

func (q *Queued) applyTo(l *Ledger) {
	t := l.Ticket(q.Ticket)
	if t == nil {
		t = &Ticket{id: q.Ticket}
		l.tickets.add(t)
	} else {
		l.tickets.unlistPlayers(t)
	}
	t.origin, t.arrived, t.attempts = l.numbering.originOf(q.Pool), q.Arrived, uint8(q.Attempts)
	l.lastArrival = max(l.lastArrival, q.Arrived)
	if q.Also != nil || t.extra != nil {
		t.extra = &extra{also: q.Also, holds: t.Holds()}
	}
	t.setMembers(q.Members)
	l.tickets.listPlayers(t)
}

func (h *Held) applyTo(l *Ledger) {
	// An unknown ticket is one that the checkpoint has yet to restate.
	if t := l.Ticket(h.Ticket); t != nil {
		t.hold(h)
	}
}

func (p *Proposed) applyTo(l *Ledger) { l.proposals[p.Match.ID] = p }

func (d *Dissolved) applyTo(l *Ledger) { delete(l.proposals, d.Match) }

func (e *Ended) applyTo(l *Ledger) {
	for _, summary := range e.Tickets {
		if t := l.Ticket(summary.ID); t != nil {
			l.tickets.remove(t)
		}
	}
	if e.Match != nil {
		delete(l.proposals, e.Match.ID)
	}
	if e.At/time.Minute > l.outcomes.latest/time.Minute {
		l.forgetQuietQueues(e.At)
	}
	if e.Recall > 0 {
		l.recall(*e)
	}
	l.outcomes.add(e)
}

func (d *Delivered) applyTo(l *Ledger) { l.outcomes.deliver(d.Match) }

func (d *Drained) applyTo(l *Ledger) {
	if d.Undo {
		l.drains = slices.DeleteFunc(l.drains, func(other api.Drain) bool { return sameDrain(other, d.Drain) })
	} else if !l.IsDrained(d.Drain) {
		l.drains = append(l.drains, d.Drain)
	}
}

func (r *Remembered) applyTo(l *Ledger) {
	if key := (inQueue{r.Pool.Queue, r.Pool.Version}); len(r.History.Arrivals) == 0 {
		delete(l.histories, key)
	} else {
		l.histories[key] = &history{r, l.numbering}
	}
}

func (r *Reserved) applyTo(l *Ledger) { l.reservations[inQueue{r.Queue, r.Seat.Player}] = r }

func (r *Released) applyTo(l *Ledger) { delete(l.reservations, inQueue{r.Queue, r.Player}) }

func (m *Migrated) applyTo(l *Ledger) {
	if key := (inQueue{m.Queue, m.ID}); m.Phase.Over() {
		delete(l.migrations, key)
	} else {
		l.migrations[key] = m
	}
}
