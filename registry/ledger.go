package registry

import (
	"iter"
	"slices"
	"time"

	"github.com/caucus/caucus/internal/ledger"
)

// Away is how long without a write means that a registry could not be reached.
// A leader that has nothing to say writes more often than that.
const Away = ledger.Away

// A Ledger is what a shard's records add up to. It needs no config and makes no
// decisions: a standby keeps one current, and [New] brings one to life.
type Ledger struct{ state *ledger.Ledger }

// NewLedger returns the ledger of a shard that has never run.
func NewLedger() *Ledger { return &Ledger{ledger.New()} }

// Apply adds the records of one write, made at the given time.
func (l *Ledger) Apply(at time.Duration, records []Record) { l.state.Apply(at, records) }

// Waiting returns the number of tickets that have not ended.
func (l *Ledger) Waiting() int { return l.state.Waiting() }

// Checkpoint restates the ledger as records, so that the journal before them
// can go. The caller may pull a few at a time and go on using the registry in
// between, if it journals all records in the order in which it got them.
func (l *Ledger) Checkpoint() iter.Seq[Record] { return l.state.Checkpoint() }

// Checkpoint is that of the registry's ledger.
func (r *Registry) Checkpoint() iter.Seq[Record] { return r.ledger.Checkpoint() }

// Waiting returns the number of tickets that have not ended.
func (r *Registry) Waiting() int { return r.ledger.Waiting() }

// Size counts what a checkpoint would restate: tickets, waiting or lately ended, and the like.
func (r *Registry) Size() int { return r.ledger.Size() }

// RememberPools journals every history that has changed, for a successor.
func (r *Registry) RememberPools() { r.queues.Remember(r.now) }

// Unpublished returns the events that an earlier leader may not have published.
// A new leader's own are among the records of its [Effects].
func (l *Ledger) Unpublished() []*Logged {
	events, _ := l.state.Unpublished()
	return slices.Clone(events)
}

// Published notes that the events up to a serial number are in their stream.
func (r *Registry) Published(through int64) { r.events.Published(through) }
