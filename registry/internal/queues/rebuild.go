package queues

import (
	"slices"
	"time"

	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// A rebuild is what new queues have yet to take from the ledger. It is done a
// step at a time, so that no reload or takeover keeps requests waiting.
type rebuild struct {
	reservations []*ledger.Reserved
	migrations   []*ledger.Migrated
	pools        []model.PoolKey
	widened      bool // the config has more datacenters than the last
}

// Configure replaces the queues with empty ones. Those that stay keep their totals.
// Call [Queues.Rebuild] until it is done, restore each ticket, and then [Queues.Open].
func (qs *Queues) Configure(configs []*model.Queue, widened bool) {
	before := qs.all
	qs.all, qs.running, qs.due, qs.samples = nil, nil, alarm.Heap[*Queue]{}, alarm.Heap[*sampleAlarm]{}
	penalties := qs.Sites.Penalties()
	for _, config := range configs {
		q := &Queue{Queue: config, shard: qs, pools: map[string]*pool{}, unproven: map[string]int{}}
		q.rules = q.Rules
		q.rules.Penalties = penalties
		if old := findQueue(before, q.Name); old != nil {
			q.outcomes = old.outcomes
		}
		if q.Running != nil {
			q.servers = newServers(q)
			qs.running = append(qs.running, q.servers)
		}
		qs.all = append(qs.all, q)
	}
	qs.rebuild = &rebuild{slices.Collect(qs.ledger.Reservations()), slices.Collect(qs.ledger.Migrations()), qs.ledger.RememberedPools(), widened}
}

// Rebuild takes one reservation, migration or history from the ledger, and reports
// whether there was one. What the config has no place for is dropped. Servers'
// rosters come back when each one's next update is out of step, and it reports in full.
func (qs *Queues) Rebuild(now time.Duration) bool {
	switch r := qs.rebuild; {
	case len(r.reservations) > 0:
		seat := pop(&r.reservations)
		qs.budget.spent += reservationCost
		if qs.ledger.Reservation(seat.Queue, seat.Seat.Player) != seat {
			break // it has been made again since
		}
		if s := qs.serversOf(seat.Queue); s == nil || !s.restoreSeat(seat) {
			qs.ledger.Commit(&ledger.Released{Queue: seat.Queue, Player: seat.Seat.Player})
		}
	case len(r.migrations) > 0:
		m := pop(&r.migrations)
		qs.budget.spent += reservationCost * time.Duration(len(m.Moves))
		if s := qs.serversOf(m.Queue); s == nil || !s.restoreMigration(m) {
			qs.ledger.Commit(&ledger.Migrated{Queue: m.Queue, ID: m.ID, Phase: zones.Aborted})
		}
	case len(r.pools) > 0:
		key := pop(&r.pools)
		qs.budget.spent += historyCost
		if q := qs.findExactly(key.Queue); q != nil {
			q.poolFor(key.Version, now).schedule(now)
		} else {
			qs.ledger.Commit(&ledger.Remembered{Pool: key})
		}
	default:
		return false
	}
	return true
}

func pop[T any](list *[]T) T {
	first := (*list)[0]
	*list = (*list)[1:]
	return first
}

func (qs *Queues) serversOf(queue string) *servers {
	if q := qs.findExactly(queue); q != nil {
		return q.servers
	}
	return nil
}

// Open says that every ticket has been restored, so each queue can put its own
// in order and then place them.
func (qs *Queues) Open(now time.Duration) {
	qs.rebuild = nil
	qs.Resume(now)
	for _, q := range qs.all {
		if qs.HasBudget() {
			q.sortIn(now)
		}
		q.schedule(now)
	}
}

// isReady reports whether every entry is in its place. Until then, nobody is
// placed, so that no ticket overtakes an older one that has yet to be restored.
func (q *Queue) isReady() bool { return q.shard.rebuild == nil && q.unsorted.Len() == 0 }

// sortIn moves some of the restored entries into their pools, oldest first.
func (q *Queue) sortIn(now time.Duration) {
	const atOnce = 256
	for i := 0; i < atOnce && q.unsorted.Len() > 0; i++ {
		e := q.unsorted.First()
		q.unsorted.Clear(e)
		if q.servers != nil {
			q.servers.line.moveToBack(e)
		}
		e.vote(now)
		e.pool.schedule(now)
		q.spend(e.cost())
	}
}
