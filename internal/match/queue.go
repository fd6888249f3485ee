package match

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/internal/model"
	"github.com/caucus/caucus/runoff"
)

// A Queue is a game mode at work.
type Queue struct {
	*model.Queue
	shard    *Queues
	pools    map[string]*pool // by version
	servers  *servers         // nil unless tickets may join running servers
	waiting  int              // players
	outcomes outcomes

	alarm.Slot // for the earliest work of its pools and its servers
	due        alarm.Heap[*pool]
}

// HasRoomFor reports whether a version has a pool, or may have one within a limit on their number.
func (q *Queue) HasRoomFor(version string, limit int) bool {
	return len(q.pools) < limit || q.pools[version] != nil
}

// Oldest returns the ticket that has waited longest in any of the queue's pools, or nil.
func (q *Queue) Oldest() (oldest *runoff.Ticket) {
	for _, p := range q.pools {
		// No two tickets arrive together, so the order of the pools does not matter.
		if t := p.Oldest(); t != nil && (oldest == nil || t.Arrived < oldest.Arrived) {
			oldest = t
		}
	}
	return oldest
}

// sortedPools is for the rare work that concerns every version.
func (q *Queue) sortedPools() []*pool {
	return slices.SortedFunc(maps.Values(q.pools), func(a, b *pool) int { return strings.Compare(a.key.Version, b.key.Version) })
}

// schedule must follow anything that may change when the queue has work. Work
// that is already due waits its turn behind other queues'.
func (q *Queue) schedule(now time.Duration) {
	at := q.due.Next()
	if q.servers != nil {
		at = min(at, q.servers.wake())
	}
	q.shard.due.Set(q, max(at, now))
}

// next does a little of the work that is due. Running servers come first, since
// a seat that is free costs less than a new match.
func (q *Queue) next(now time.Duration) (Placement, bool) {
	defer q.schedule(now)
	if s := q.servers; s != nil && s.wake() <= now {
		s.advance(now)
		if placement, ok := s.offerWaiting(now); ok {
			return placement, true
		}
	}
	if q.due.Next() > now {
		return Placement{}, false
	}
	return q.due.First().next(now)
}

// Count runs the runoff of one version now, without waiting for its turn.
func (q *Queue) Count(version string, now time.Duration) (Placement, bool) {
	if p := q.pools[version]; p != nil {
		return p.next(now)
	}
	return Placement{}, false
}
