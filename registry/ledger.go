package registry

import (
	"time"

	"github.com/caucus/caucus/registry/ledger"
)

// Waiting returns the number of tickets that have not ended.
func (r *Registry) Waiting() int { return r.ledger.Waiting() }

// Size counts what a checkpoint would restate: tickets, waiting or lately ended, and the like.
func (r *Registry) Size() int { return r.ledger.Size() }

// RememberPools journals every history that has changed, for a successor.
func (r *Registry) RememberPools() { r.queues.Remember(r.now) }

// Published notes that the events up to a serial number are in their stream.
func (r *Registry) Published(through int64) { r.events.Published(through) }

// Inherit stores some of what another shard remembered of a queue that this one has gained.
func (r *Registry) Inherit(records []ledger.Record, now time.Duration) {
	r.overrunAt, r.remindAt = r.tick(now), r.now
	for _, record := range records {
		if c, is := record.(*ledger.Cooldown); is {
			if own := r.ledger.Cooldown(c.Queue, c.Player, r.now); own != nil && own.At >= c.At {
				continue
			}
		}
		r.ledger.Commit(record)
	}
}

// Rated notes how far a queue's ratings have reached, unless the ledger has that already.
func (r *Registry) Rated(note ledger.Rated) {
	if last := r.ledger.Rated()[note.Queue]; last == nil || *last != note {
		r.ledger.Commit(&note)
	}
}
