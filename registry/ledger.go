package registry

import (
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff"
)

// Away is how long without a write means that a registry could not be reached.
// A leader that has nothing to say writes more often than that.
const Away = time.Second

// A Ledger is what a shard's records add up to. It needs no config and makes no
// decisions: a standby keeps one current, and [New] brings one to life.
type Ledger struct {
	written   time.Duration // when the last write that it applied was made
	numbered  *datacenter.Directory
	tickets   map[string]*ticket
	players   map[string]*ticket
	proposals map[string]*proposal
	outcomes  outcomes
	drains    []api.Drain
	histories map[PoolKey]runoff.History

	reservations map[runningKey]*Reserved
	migrations   map[runningKey]*Migrated
}

// NewLedger returns the ledger of a shard that has never run.
func NewLedger() *Ledger {
	return &Ledger{
		numbered:  datacenter.NewDirectory(),
		tickets:   map[string]*ticket{},
		players:   map[string]*ticket{},
		proposals: map[string]*proposal{},
		outcomes:  newOutcomes(),
		histories: map[PoolKey]runoff.History{},

		reservations: map[runningKey]*Reserved{},
		migrations:   map[runningKey]*Migrated{},
	}
}

// Apply adds the records of one write, made at the given time.
func (l *Ledger) Apply(at time.Duration, records []Record) {
	if gap := at - l.written; gap > Away {
		l.outcomes.away += gap
	}
	l.written = at
	for _, record := range records {
		record.applyTo(l)
	}
	for l.outcomes.nextForgotten() <= at {
		l.outcomes.forgetOldest()
	}
}

// Waiting returns the number of tickets that have not ended.
func (l *Ledger) Waiting() int { return len(l.tickets) }

func (n *Numbered) applyTo(l *Ledger) {
	from, to := l.numbered, datacenter.NewDirectory(n.Datacenters...)
	if slices.Equal(from.Names(), to.Names()) {
		return
	}
	l.numbered = to
	renumber := to.Renumbering(from)
	for _, t := range l.tickets {
		members := t.record().Members
		for i := range members {
			members[i].Pings = renumber(members[i].Pings)
		}
		t.describe(members)
	}
	for key, history := range l.histories {
		history.Arrivals = slices.Clone(history.Arrivals)
		for i := range history.Arrivals {
			history.Arrivals[i].Pings = renumber(history.Arrivals[i].Pings)
		}
		l.histories[key] = history
	}
}

func (q *Queued) applyTo(l *Ledger) { l.insert(newTicket(q)) }

func (l *Ledger) insert(t *ticket) {
	if earlier := l.tickets[t.ID]; earlier != nil {
		t.holds = earlier.holds
	}
	l.tickets[t.ID] = t
	for _, p := range t.Players {
		l.players[p.ID] = t
	}
}

func (h *Held) applyTo(l *Ledger) {
	// An unknown ticket is one that the checkpoint has yet to restate.
	if t := l.tickets[h.Ticket]; t != nil {
		// No record says that a hold was answered: it was if its time ran out, or to make room.
		held := 0
		t.dropHolds(func(old *hold) bool {
			held++
			return old.inbox == h.Inbox || old.until <= h.Since || held >= t.maxHolds()
		})
		t.holds = &hold{inbox: h.Inbox, until: h.Until, older: t.holds}
	}
}

func (p *Proposed) applyTo(l *Ledger) { l.proposals[p.Match.ID] = &proposal{Proposed: *p} }

func (d *Dissolved) applyTo(l *Ledger) { delete(l.proposals, d.Match) }

func (e *Ended) applyTo(l *Ledger) {
	for _, stub := range e.Tickets {
		delete(l.tickets, stub.ID)
		for _, player := range stub.Players {
			// An outcome that is being restated may be older than its player's ticket.
			if t := l.players[player]; t != nil && t.ID == stub.ID {
				delete(l.players, player)
			}
		}
	}
	if e.Match != nil {
		delete(l.proposals, e.Match.ID)
	}
	l.outcomes.add(e)
}

func (d *Delivered) applyTo(l *Ledger) {
	if e := l.outcomes.lookUp(ofMatch, d.Match); e != nil {
		e.Undelivered = false
	}
}

func (d *Drained) applyTo(l *Ledger) {
	l.drains = slices.DeleteFunc(l.drains, func(other api.Drain) bool { return sameDrain(other, d.Drain) })
	if !d.Undo {
		l.drains = append(l.drains, d.Drain)
	}
}

func (r *Remembered) applyTo(l *Ledger) {
	if len(r.History.Arrivals) == 0 {
		delete(l.histories, r.Pool)
	} else {
		l.histories[r.Pool] = r.History
	}
}
