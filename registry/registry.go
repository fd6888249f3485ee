// Package registry is the life of a ticket, as a state machine: from
// registration, through its pool's runoff, to exactly one outcome.
//
// It is pure: no clock, no goroutines, no I/O, no dependence on map order. Each
// method takes an event and the time, which is a duration since any epoch, and
// adds to the [Effects] that its caller carries out. The live service, replays
// and simulations all drive this code.
package registry

import (
	"strconv"
	"time"

	"github.com/caucus/caucus/registry/api"
)

// A Registry is the leader of one shard. One goroutine owns it.
type Registry struct {
	config  *Config
	shard   string
	ledger  *Ledger
	queues  []*queue
	running []*running // of the queues that have running servers
	sites   []*site    // by datacenter ID

	now      time.Duration
	arrival  time.Duration // of the newest ticket
	returned time.Duration // when the registry was last away; every lease runs from then at least

	term string // begins every id that this leader makes
	ids  uint64

	ticketAlarms   alarms[*ticket] // every live ticket has one
	proposalAlarms alarms[*proposal]
	poolAlarms     alarms[*pool]
	siteAlarms     alarms[*site]

	effects Effects
}

// Effects are what the caller must do, in this order: make the records durable,
// and only then send the rest.
type Effects struct {
	Records     []Record
	Replies     []Reply
	Allocations []*api.Allocation // call [Registry.Delivered] once each is stored
	Signals     []api.Scale
	Orders      []Order
}

// A Reply is a ticket's state, for the request that waits on Inbox.
type Reply struct {
	Inbox  string
	Ticket api.Ticket
}

// New makes a leader for a shard out of its ledger, which it takes over. The
// term begins the ids of its tickets and matches, so no two leaders may share one.
func New(config *Config, shard string, ledger *Ledger, term string, now time.Duration) *Registry {
	r := &Registry{config: &Config{}, shard: shard, ledger: ledger, term: term, now: min(ledger.written, now)}
	r.Reconfigure(config, now)
	for e := range ledger.outcomes.all() {
		if e.Undelivered {
			r.effects.Allocations = append(r.effects.Allocations, e.unpack().Match.allocation())
		}
	}
	return r
}

// Effects returns what has become due since it was last called. The slices are
// valid until the next call to any method.
func (r *Registry) Effects() Effects {
	r.pushOrders()
	due := r.effects
	r.effects = Effects{due.Records[:0], due.Replies[:0], due.Allocations[:0], due.Signals[:0], due.Orders[:0]}
	return due
}

// Waiting returns the number of tickets that have not ended.
func (r *Registry) Waiting() int { return r.ledger.Waiting() }

// Size counts the tickets, waiting or lately ended, that a checkpoint would restate.
func (r *Registry) Size() int {
	return r.Waiting() + r.ledger.outcomes.tickets + len(r.ledger.reservations)
}

// Wake returns when Advance next has work, which may be at once.
func (r *Registry) Wake() time.Duration {
	return min(r.ticketAlarms.next(), r.proposalAlarms.next(), r.siteAlarms.next(), r.poolAlarms.next(),
		r.ledger.outcomes.nextForgotten(), r.wakeRunning())
}

// Advance does some of the work that has come due. It stops early rather than
// keep requests waiting, so call it until Wake is in the future.
func (r *Registry) Advance(now time.Duration) {
	const (
		alarmsAtOnce   = 64
		outcomesAtOnce = 256
	)
	r.tick(now)
	for range alarmsAtOnce {
		if !r.ring() {
			break
		}
	}
	r.advanceRunning()
	for i := 0; i < outcomesAtOnce && r.ledger.outcomes.nextForgotten() <= r.now; i++ {
		r.ledger.outcomes.forgetOldest()
	}
}

// ring attends to one alarm that is due. Pools come last, so that no ticket is
// matched after it should have expired.
func (r *Registry) ring() bool {
	switch {
	case r.ticketAlarms.next() <= r.now:
		r.attend(r.ticketAlarms[0])
	case r.proposalAlarms.next() <= r.now:
		r.giveUp(r.proposalAlarms[0])
	case r.siteAlarms.next() <= r.now:
		r.review(r.siteAlarms[0])
	case r.poolAlarms.next() <= r.now:
		r.count(r.poolAlarms[0])
	default:
		return false
	}
	return true
}

// Returned says that the registry could not be reached until now. Nobody could
// renew, so every lease starts again; nor ask, so outcomes are kept for longer.
func (r *Registry) Returned(now time.Duration) {
	r.ledger.outcomes.away += max(0, now-r.now)
	r.tick(now)
	r.returned = r.now
	r.resumeRunning()
}

// Delivered notes that a match's allocation is stored for its fleet.
func (r *Registry) Delivered(match string) {
	if e := r.ledger.outcomes.lookUp(ofMatch, match); e != nil && e.Undelivered {
		r.commit(&Delivered{match})
	}
}

func (r *Registry) tick(now time.Duration) { r.now = max(r.now, now) }

// commit changes the ledger just as every standby will.
func (r *Registry) commit(record Record) {
	record.applyTo(r.ledger)
	r.note(record)
}

// note journals a change that the caller has made to the ledger itself.
func (r *Registry) note(record Record) { r.effects.Records = append(r.effects.Records, record) }

func (r *Registry) newID(kind string) string {
	r.ids++
	return kind + r.term + strconv.FormatUint(r.ids, 36)
}
