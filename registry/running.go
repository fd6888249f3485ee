package registry

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/caucus/caucus/fleet/backfill"
	"github.com/caucus/caucus/fleet/seats"
	"github.com/caucus/caucus/fleet/zones"
	"github.com/caucus/caucus/internal/model"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff"
)

// running is a queue's running servers.
type running struct {
	*Running
	queue  *queue
	ledger *seats.Ledger
	placer *backfill.Placer
	world  *zones.World // nil unless the queue has one

	sweep       sweep
	outbox      outbox
	commissions []*commission
}

// A runningKey names a player or a migration in a queue.
type runningKey struct{ queue, id string }

func (k runningKey) compare(other runningKey) int {
	return cmp.Or(cmp.Compare(k.queue, other.queue), cmp.Compare(k.id, other.id))
}

// Reserved keeps a seat on a running server for a player who is on their way.
type Reserved struct {
	Queue      string
	Server     string
	Datacenter string
	Seat       api.Seat
}

// Released ends a player's reservation.
type Released struct{ Queue, Player string }

func (r *Reserved) applyTo(l *Ledger) { l.reservations[runningKey{r.Queue, r.Seat.Player}] = r }

func (r *Released) applyTo(l *Ledger) { delete(l.reservations, runningKey{r.Queue, r.Player}) }

// rebuildRunning starts from what the journal knows. The rest comes back when
// each server's next update is out of step, and it reports in full.
func (r *Registry) rebuildRunning() {
	r.running = nil
	for _, q := range r.queues {
		if q.Running != nil {
			q.running = r.newRunning(q)
			r.running = append(r.running, q.running)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(r.ledger.reservations), runningKey.compare) {
		if !r.restoreSeat(r.ledger.reservations[key]) {
			r.commit(&Released{key.queue, key.id})
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(r.ledger.migrations), runningKey.compare) {
		if !r.restoreMigration(r.ledger.migrations[key]) {
			r.commit(&Migrated{Queue: key.queue, ID: key.id, Phase: zones.Aborted})
		}
	}
	r.resumeRunning()
}

func (r *Registry) newRunning(q *queue) *running {
	n := &running{Running: q.Running, queue: q, ledger: seats.NewLedger(q.Running.Seats), sweep: newSweep(), outbox: newOutbox()}
	n.placer = backfill.NewPlacer(backfill.Config{Rules: &q.Rules.Lineup, MaxPing: q.Rules.MaxPing, Signals: n.Signals}, n.ledger)
	if n.World != nil {
		n.world = r.newWorld(n)
	}
	n.ledger.Watch(seats.Watcher{
		Changed: func(s *seats.Server) {
			n.outbox.changed(s)
			n.sweep.opened = n.sweep.opened || s.Open() && s.Free() > 0
		},
		Released: func(v *seats.Reservation) { r.commit(&Released{q.Name, v.Player.ID}) },
	})
	return n
}

// runningIn returns nil unless this shard has a queue, spelled so, with running servers.
func (r *Registry) runningIn(name string) *running {
	if q := r.queue(name); q != nil && q.Name == name {
		return q.running
	}
	return nil
}

func (r *Registry) restoreSeat(v *Reserved) bool {
	n := r.runningIn(v.Queue)
	if n == nil {
		return false
	}
	p, err := model.PlayerOf(r.config.Directory, n.queue.Queue, &v.Seat)
	if err == nil {
		n.ledger.Reserve(v.Server, p)
	}
	return err == nil
}

// resumeRunning starts afresh every deadline that servers could not have met
// while the registry was away.
func (r *Registry) resumeRunning() {
	for _, n := range r.running {
		if n.ledger.Resume(r.now); n.world != nil {
			n.world.Resume(r.now)
		}
	}
}

// opensFrom returns when a queue's runoff may next open a server. A drop-in
// queue first gives the running ones time to report to a new leader.
func (r *Registry) opensFrom(q *queue) time.Duration {
	if q.running == nil || !q.running.DropIn {
		return 0
	}
	return r.returned + q.running.Heartbeat*3/2
}

// wakeRunning returns when advanceRunning next has work.
func (r *Registry) wakeRunning() time.Duration {
	at := runoff.Never
	for _, n := range r.running {
		at = min(at, n.sweepAt())
		if next, ok := n.ledger.Next(); ok {
			at = min(at, next)
		}
		if n.world == nil {
			continue
		}
		if next, ok := n.world.Next(); ok {
			at = min(at, next)
		}
	}
	return at
}

func (r *Registry) advanceRunning() {
	for _, n := range r.running {
		if n.ledger.Advance(r.now); n.world != nil {
			n.world.Advance(r.now)
		}
		r.offerWaiting(n)
	}
}

// restateRunning is the part of a checkpoint that has reservations and migrations.
func (l *Ledger) restateRunning(yield func(Record) bool) bool {
	return restateAll(l.reservations, yield) && restateAll(l.migrations, yield)
}

func restateAll[R Record](records map[runningKey]R, yield func(Record) bool) bool {
	for _, key := range slices.SortedFunc(maps.Keys(records), runningKey.compare) {
		if record, ok := records[key]; ok && !yield(record) {
			return false
		}
	}
	return true
}

func (n *running) status() *api.RunningStatus {
	if n == nil {
		return nil
	}
	status := &api.RunningStatus{Placed: n.queue.tally.placed}
	status.Servers, status.Players, status.Reserved = n.ledger.Counts()
	if n.world != nil {
		s := n.world.Stats()
		status.World = &api.WorldStatus{Zones: s.Zones, Groups: s.Groups, Migrating: s.Migrating, Moved: s.Moved, Aborted: s.Aborted, Stranded: s.Stranded}
	}
	return status
}
