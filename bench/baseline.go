package bench

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/model"
)

// A rival is a rule that the engine is compared with.
type rival interface {
	// play matches tickets until all have an outcome.
	play(*baseline, arrivals)
}

// arrivals yield tickets in order, each once advance has brought the policy up to its arrival.
type arrivals func(advance func(to time.Duration)) iter.Seq[*ticket]

// A baseline is what every rival has. It matches in any mode and on any map that
// all the tickets accept. It builds lineups as the engine does, so that a rival differs
// from the engine only in how it chooses where and when.
type baseline struct {
	maxPing   datacenter.Ping
	timeout   time.Duration
	penalties []datacenter.Ping // by datacenter
	maps      int
	outcome   func(outcome)
	modes     []*baselineMode

	now    time.Duration
	alarms alarm.Heap[*waiter]
}

func newBaseline(queues []*model.Queue, datacenters, maps int, ended func(outcome)) *baseline {
	rules := &queues[0].Rules
	b := &baseline{maxPing: rules.MaxPing, timeout: rules.Timeout, penalties: make([]datacenter.Ping, datacenters), maps: max(maps, 1), outcome: ended}
	copy(b.penalties, rules.Penalties)
	for _, q := range queues {
		b.modes = append(b.modes, newBaselineMode(q, datacenters))
	}
	return b
}

type waiter struct {
	*ticket
	alarm.Slot
	entries  []entry   // by its modes
	choices  []choice  // within max_ping, best first
	accepted int       // how many of them a window has taken in
	extra    []float64 // what each takes from a batch's purse, by datacenter
	gone     bool
}

// A choice is a ping, with any penalty, and then a datacenter, packed so that they sort quickly.
type choice uint32

func (c choice) ping() datacenter.Ping     { return datacenter.Ping(c >> 16) }
func (c choice) datacenter() datacenter.ID { return datacenter.ID(c) }

// newWaiter returns nil for a ticket that has nowhere to play, and so has ended.
func (b *baseline) newWaiter(t *ticket) *waiter {
	w := &waiter{ticket: t, entries: make([]entry, len(t.modes)), choices: make([]choice, 0, len(t.pings))}
	for id, ping := range t.pings {
		if ping <= b.maxPing {
			w.choices = append(w.choices, min(choice(ping)+choice(b.penalties[id]), choice(datacenter.Unreachable))<<16|choice(id))
		}
	}
	if len(w.choices) == 0 {
		b.outcome(outcome{ticket: t})
		return nil
	}
	slices.Sort(w.choices)
	for i, mode := range t.modes {
		b.modes[mode].enter(&w.entries[i], w)
	}
	return w
}

// rooms returns those that a waiter has in one datacenter, each with its entry there.
func (w *waiter) rooms(c choice) iter.Seq2[*entry, *room] {
	return func(yield func(*entry, *room) bool) {
		for i := range w.entries {
			for _, m := range w.maps {
				if e := &w.entries[i]; !yield(e, &e.mode.rooms[c.datacenter()][m]) {
					return
				}
			}
		}
	}
}

// cheapest returns the datacenter within max_ping where a group's total ping is lowest.
func (b *baseline) cheapest(group []*entry) (host datacenter.ID) {
	least := math.MaxInt
	for _, c := range group[0].choices {
		total, worst := 0, datacenter.Ping(0)
		for _, e := range group {
			worst = max(worst, e.pings[c.datacenter()])
			for i := range e.players {
				total += int(e.players[i].pings[c.datacenter()]) + int(b.penalties[c.datacenter()])
			}
		}
		if worst <= b.maxPing && total < least {
			host, least = c.datacenter(), total
		}
	}
	return host
}

// host starts a group's match, and has each of them leave.
func (b *baseline) host(group []*entry, leave func(*waiter, outcome)) {
	match := make([]*ticket, len(group))
	for i, e := range group {
		match[i] = e.ticket
	}
	host, skill := b.cheapest(group), meanSkillOf(match)
	for _, e := range group {
		leave(e.waiter, outcome{ticket: e.ticket, matched: true, wait: b.now - e.arrived, host: host, skill: skill, match: match})
	}
}

func (b *baseline) end(w *waiter, o outcome) {
	w.gone = true
	b.alarms.Clear(w)
	b.outcome(o)
}
