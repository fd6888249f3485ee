// Package ledger is all that a shard stores: its records, and what they add up to.
//
// Applying a record is the only way to change a ledger. A leader applies each as
// it commits it and a standby as it reads it, so the two cannot differ. The one
// thing left to the clock is when an old outcome is forgotten.
//
// A ledger needs no config, makes no decisions, and knows nothing of leaders,
// alarms or pools.
package ledger

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/api"
)

// Away is how long without a write means that a registry could not be reached.
// A leader that has nothing to say writes more often than that.
const Away = time.Second

// A Ledger is the sum of a shard's records. Nothing that it returns may be changed.
type Ledger struct {
	written   time.Duration // when the last write that it applied was made
	committed []Record      // and not yet taken to be stored

	numbering   *numbering
	lastArrival time.Duration
	tickets     tickets
	proposals   map[string]*Proposed // by match
	outcomes    outcomes
	matches     map[string]*matches // by queue
	cooldowns   cooldowns
	outbox      outbox
	drains      []api.Drain
	unswept     unswept
	erasures    map[string]Erasure   // by player
	rated       map[string]*Rated    // by queue
	histories   map[inQueue]*history // by version

	reservations map[inQueue]*Reserved // by player
	migrations   map[inQueue]*Migrated // by id
	lostSeats    lostSeats
}

// inQueue is a name that is unique only within one queue.
type inQueue struct{ queue, name string }

func (k inQueue) compare(other inQueue) int {
	return cmp.Or(cmp.Compare(k.queue, other.queue), cmp.Compare(k.name, other.name))
}

// New returns the ledger of a shard that has never run.
func New() *Ledger {
	return &Ledger{
		numbering:    &numbering{directory: datacenter.NewDirectory()},
		tickets:      newTickets(),
		proposals:    map[string]*Proposed{},
		outcomes:     outcomes{undelivered: map[string]undelivered{}},
		matches:      map[string]*matches{},
		cooldowns:    cooldowns{byPlayer: map[inQueue]*cooldown{}},
		erasures:     map[string]Erasure{},
		rated:        map[string]*Rated{},
		histories:    map[inQueue]*history{},
		reservations: map[inQueue]*Reserved{},
		migrations:   map[inQueue]*Migrated{},
		lostSeats:    lostSeats{byTicket: map[string]*Unseated{}},
	}
}

// Commit applies a leader's new record, and keeps it for [Ledger.TakeCommitted].
func (l *Ledger) Commit(record Record) {
	record.applyTo(l)
	l.committed = append(l.committed, record)
}

// TakeCommitted returns the records that have yet to be stored. The slice is
// valid until the next Commit.
func (l *Ledger) TakeCommitted() []Record {
	records := l.committed
	l.committed = records[:0]
	return records
}

// Apply adds the stored records of one write, made at the given time.
func (l *Ledger) Apply(at time.Duration, records []Record) {
	if gap := at - l.written; gap > Away {
		l.WasAway(gap)
	}
	l.written = at
	for _, record := range records {
		record.applyTo(l)
	}
	l.Expire(at, math.MaxInt)
}

// Written returns the time of the last write that was applied.
func (l *Ledger) Written() time.Duration { return l.written }

// LastArrival returns when the newest ticket arrived.
func (l *Ledger) LastArrival() time.Duration { return l.lastArrival }

// Size counts the tickets, waiting or lately ended, the seats and the events that a checkpoint would restate.
func (l *Ledger) Size() int {
	size := l.Waiting() + l.outcomes.tickets + len(l.reservations) + len(l.cooldowns.byPlayer) + len(l.outbox.events)
	for _, m := range l.matches {
		size += m.recent.tickets
	}
	return size
}

// Proposal returns a match that is proposed, or nil.
func (l *Ledger) Proposal(match string) *Proposed { return l.proposals[match] }

// Proposals yields the proposed matches.
func (l *Ledger) Proposals() iter.Seq[*Proposed] { return inOrder(l.proposals, strings.Compare) }

// Reservation returns the seat that is kept for a player, or nil.
func (l *Ledger) Reservation(queue, player string) *Reserved {
	return l.reservations[inQueue{queue, player}]
}

// Reservations yields every seat that is kept.
func (l *Ledger) Reservations() iter.Seq[*Reserved] { return inOrder(l.reservations, inQueue.compare) }

// Migration returns one that is under way, or nil.
func (l *Ledger) Migration(queue, id string) *Migrated { return l.migrations[inQueue{queue, id}] }

// Migrations yields those that are under way.
func (l *Ledger) Migrations() iter.Seq[*Migrated] { return inOrder(l.migrations, inQueue.compare) }

// inOrder yields a map's values by their keys. The map may change meanwhile:
// each value is read as it is yielded, and new keys are left out.
func inOrder[K comparable, V any](m map[K]V, compare func(a, b K) int) iter.Seq[V] {
	return func(yield func(V) bool) {
		for _, key := range slices.SortedFunc(maps.Keys(m), compare) {
			if value, ok := m[key]; ok && !yield(value) {
				return
			}
		}
	}
}
