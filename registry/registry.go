// Package registry is the life of a ticket and of a match, as a state machine. A ticket is registered, its
// requests are held, it may be proposed for a match, and it ends exactly once. So does a match that is followed.
// The rest belongs to four owners, which it wires together:
//
//	ledger           all that is stored
//	internal/queues  the queues, which place tickets
//	internal/sites   the datacenters and their fleets
//	internal/events  the steps that are published
//
// It is pure: no clock, no goroutines, no I/O, no dependence on map order. Each
// method takes an event and the time, which is a duration since any epoch, and
// adds to the [Effects] that its caller carries out. The live service, replays
// and simulations all drive this code.
package registry

import (
	"strconv"
	"strings"
	"time"

	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/events"
	"github.com/caucus/caucus/registry/internal/queues"
	"github.com/caucus/caucus/registry/internal/sites"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// A Registry is the leader of one shard. One goroutine owns it.
type Registry struct {
	config *model.Config
	shard  string
	ledger *ledger.Ledger
	queues *queues.Queues
	sites  *sites.Sites
	events *events.Log

	// What only a leader knows of the ledger's tickets and proposals.
	tickets        []*ticket // by number
	proposals      map[string]*proposal
	ticketAlarms   alarm.Heap[*ticket]
	proposalAlarms alarm.Heap[*proposal]
	overrunAt      time.Duration // when a match may next have overrun
	remindAt       time.Duration // when datacenters are next told which servers to stop
	weight         int64         // of all the tickets
	checked        int           // the number of the ticket whose holds were checked last
	generation     uint32        // counts the configs
	rebuild        *rebuild      // nil once the last of them is wholly in force

	now      time.Duration
	returned time.Duration // when the registry was last away; every lease runs from then at least

	term       string // begins every id that this leader makes
	ids        uint64
	placements uint64 // made in this term

	replies     []Reply
	allocations []*api.Allocation
}

// Effects are what the caller must do, in this order: make the records durable,
// and only then send the rest.
type Effects struct {
	Records     []ledger.Record
	Replies     []Reply
	Allocations []*api.Allocation // call [Registry.Delivered] once each is stored
	Signals     []api.Scale
	Orders      []model.Order
	HostOrders  []model.HostOrder
}

// A Reply is a ticket's state, for the request that waits on Inbox.
type Reply struct {
	Inbox   string
	Ticket  api.Ticket
	Answers []api.Answer // in its place, for a batch
}

// New makes a leader for a shard out of its ledger, which it takes over. The
// term begins the ids of its tickets and matches, so no two leaders may share one.
func New(config *model.Config, shard string, l *ledger.Ledger, term string, now time.Duration) *Registry {
	r := &Registry{shard: shard, ledger: l, events: events.New(shard, l), term: term, now: min(l.Written(), now)}
	r.queues = queues.New(shard, l, func() string { return r.newID("m") })
	r.sites = r.queues.Sites
	if hasRun := l.Datacenters().Len() > 0; hasRun {
		r.queues.ExpectReconnects(now)
	}
	r.Reconfigure(config, now)
	r.sites.Recall(config.QueuesOf(shard), r.now)
	for _, e := range l.Undelivered() {
		r.allocations = append(r.allocations, ledger.Allocation(e, e.Match.View()))
	}
	return r
}

// Effects returns what has become due since it was last called. The slices are
// valid until the next call to any method.
func (r *Registry) Effects() Effects {
	due := Effects{
		Records: r.ledger.TakeCommitted(), Replies: r.replies, Allocations: append(r.allocations, r.queues.TakeRequests()...),
		Signals: r.sites.TakeSignals(), Orders: r.queues.TakeOrders(), HostOrders: r.sites.TakeOrders(),
	}
	r.replies, r.allocations = due.Replies[:0], due.Allocations[:0]
	return due
}

// Wake returns when Advance next has work, which may be at once.
func (r *Registry) Wake() time.Duration {
	if r.rebuild != nil {
		return r.now
	}
	return min(r.ticketAlarms.Next(), r.proposalAlarms.Next(), r.sites.Wake(), r.queues.Wake(), r.overrunAt, r.remindAt, r.ledger.NextExpiry())
}

// Advance does some of the work that has come due. It stops early rather than
// keep requests waiting, so call it until Wake is in the future. It reports whether it
// is clearing a backlog: it placed some tickets, and may be able to place more at once.
func (r *Registry) Advance(now time.Duration) (clearing bool) {
	const stepsAtOnce, outcomesAtOnce = 64, 256
	r.tick(now)
	r.queues.BeginTurn()
	placedBefore := r.placements
	for range stepsAtOnce {
		if !r.queues.HasBudget() || !r.step() {
			break
		}
	}
	if r.rebuild != nil {
		r.continueRebuild()
	}
	r.ledger.Expire(r.now, outcomesAtOnce)
	return r.placements > placedBefore && r.queues.Wake() <= r.now
}

// step does one thing that is due. The queues come last, so that no ticket is
// matched after it should have expired.
func (r *Registry) step() bool {
	switch {
	case r.ticketOverdue():
		r.attend(r.ticketAlarms.First())
	case r.proposalAlarms.Next() <= r.now:
		r.timeOut(r.proposalAlarms.First())
	case r.sites.Wake() <= r.now:
		r.sites.Advance(r.now)
	case r.overrunAt <= r.now:
		r.endOverruns()
	case r.remindAt <= r.now:
		r.remindToStop()
	case r.rebuild == nil && r.queues.Wake() <= r.now:
		if placement, ok := r.queues.Next(r.now); ok {
			r.place(placement)
		}
	default:
		return false
	}
	return true
}

// Returned says that the registry could not be reached until now. Nobody could
// renew, so every lease starts again; nor ask, so outcomes are kept for longer.
func (r *Registry) Returned(now time.Duration) {
	r.queues.ExpectReconnects(now)
	r.queues.SkipOutage(min(r.now, now), now)
	r.resume(now)
}

func (r *Registry) resume(now time.Duration) {
	r.ledger.WasAway(max(0, now-r.now))
	r.returned = r.tick(now)
	r.queues.Resume(r.now)
}

// Status returns this shard's load.
func (r *Registry) Status(now time.Duration) api.Status { return r.queues.Status(r.tick(now)) }

// tick returns the time, which never goes backwards.
func (r *Registry) tick(now time.Duration) time.Duration {
	r.now = max(r.now, now)
	return r.now
}

func (r *Registry) newID(kind string) string {
	r.ids++
	return kind + r.term + strconv.FormatUint(r.ids, 36)
}

// mayYetName reports whether a match that is still to be made could get this id.
func (r *Registry) mayYetName(id string) bool {
	count, ours := strings.CutPrefix(id, "m"+r.term)
	n, err := strconv.ParseUint(count, 36, 64)
	return ours && err == nil && n > r.ids
}
