package bench

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff"
)

// A Window is the usual way to match across datacenters: a player accepts those
// within Start + Growth × wait of their best, the oldest is served first, and a
// group plays where its total ping is lowest.
type Window struct {
	Start  float64 `json:"start"`  // milliseconds
	Growth float64 `json:"growth"` // milliseconds a second
}

// nearestOnly never takes in a second datacenter, even one that is just as near.
var nearestOnly = Window{Start: -1}

// opens returns the wait after which the window takes in so much extra ping.
func (w Window) opens(extra datacenter.Ping) (seconds float64) {
	if extra.Milliseconds() <= w.Start {
		return 0
	}
	return (extra.Milliseconds() - w.Start) / w.Growth
}

// A baseline matches tickets by a window. It acts at the instant when a match
// becomes possible, in any mode and on any map that all its tickets accept. It
// builds lineups as the engine does, so that it differs from the engine only in
// how it chooses where and when.
type baseline struct {
	window    Window
	maxPing   datacenter.Ping
	timeout   time.Duration
	penalties []datacenter.Ping // by datacenter
	outcome   func(outcome)
	modes     []*windowMode

	now    time.Duration
	alarms alarm.Heap[*waiter]
}

type waiter struct {
	*ticket
	alarm.Slot
	entries  []entry  // by its modes
	choices  []choice // within max_ping, best first
	accepted int      // how many of them the window has taken in
	gone     bool
}

// A choice is a ping, with any penalty, and then a datacenter, packed so that they sort quickly.
type choice uint32

func (c choice) ping() datacenter.Ping     { return datacenter.Ping(c >> 16) }
func (c choice) datacenter() datacenter.ID { return datacenter.ID(c) }

// play matches tickets, which come in order of arrival, until all have an outcome.
func (w Window) play(queues []*model.Queue, datacenters int, tickets iter.Seq[*ticket], ended func(outcome)) {
	b := &baseline{window: w, maxPing: queues[0].Rules.MaxPing, timeout: queues[0].Rules.Timeout, outcome: ended}
	b.penalties = make([]datacenter.Ping, datacenters)
	if w != nearestOnly {
		copy(b.penalties, queues[0].Rules.Penalties)
	}
	for _, q := range queues {
		b.modes = append(b.modes, newWindowMode(q, datacenters))
	}
	for t := range tickets {
		b.advance(t.arrived)
		b.add(t)
	}
	b.advance(runoff.Never)
}

func (b *baseline) advance(to time.Duration) {
	for b.alarms.Len() > 0 && b.alarms.Next() <= to {
		b.now = b.alarms.Next()
		b.attend(b.alarms.First())
	}
	b.now = to
}

func (b *baseline) add(t *ticket) {
	w := &waiter{ticket: t, entries: make([]entry, len(t.modes)), choices: make([]choice, 0, len(t.pings))}
	for id, ping := range t.pings {
		if ping <= b.maxPing {
			w.choices = append(w.choices, min(choice(ping)+choice(b.penalties[id]), choice(datacenter.Unreachable))<<16|choice(id))
		}
	}
	if len(w.choices) == 0 {
		b.outcome(outcome{ticket: t})
		return
	}
	slices.Sort(w.choices)
	for i, mode := range t.modes {
		b.modes[mode].enter(&w.entries[i], w)
	}
	b.attend(w)
}

// attend widens what a waiter accepts, and starts every match that this allows.
func (b *baseline) attend(w *waiter) {
	next := w.arrived + w.stays(b.timeout)
	if b.now >= next {
		b.leave(w, outcome{ticket: w.ticket})
		return
	}
	for i := range w.entries {
		next = min(next, w.entries[i].relax(b.now))
	}
	known := w.accepted
	for ; w.accepted == 0 || b.widens(w) <= b.now; w.accepted++ {
		for e, room := range w.rooms(w.choices[w.accepted]) {
			*room = slices.Insert(*room, room.placeOf(e), e)
		}
	}
	for group := b.gather(w, known); group != nil; group = b.gather(w, known) {
		b.host(group)
		if w.gone {
			return
		}
	}
	b.alarms.Set(w, min(next, b.widens(w)))
}

// gather returns the match with the oldest anchor of those that w has just made
// possible: in the datacenters after the known ones, or by asking less of the rules.
func (b *baseline) gather(w *waiter, known int) (group []*entry) {
	for i, c := range w.choices[:w.accepted] {
		for e, room := range w.rooms(c) {
			if i >= known || e.eased {
				group = e.gather(*room, 0, group, b.now)
			} else if e.widened {
				group = e.gather(*room, room.placeOf(e), group, b.now)
			}
		}
	}
	return group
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

// widens returns when a waiter will accept one more datacenter.
func (b *baseline) widens(w *waiter) time.Duration {
	if w.accepted < len(w.choices) {
		if wait := b.window.opens(w.choices[w.accepted].ping() - w.choices[0].ping()); wait < b.timeout.Seconds() {
			return w.arrived + time.Duration(wait*float64(time.Second))
		}
	}
	return runoff.Never
}

func (b *baseline) host(group []*entry) {
	host, least := datacenter.ID(0), math.MaxInt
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
	tickets := make([]*ticket, len(group))
	for i, e := range group {
		tickets[i] = e.ticket
	}
	skill := meanSkillOf(tickets)
	for _, e := range group {
		b.leave(e.waiter, outcome{ticket: e.ticket, matched: true, wait: b.now - e.arrived, host: host, skill: skill, foreign: e.foreignIn(tickets)})
	}
}

func (b *baseline) leave(w *waiter, o outcome) {
	for _, c := range w.choices[:w.accepted] {
		for e, room := range w.rooms(c) {
			i := room.placeOf(e)
			*room = slices.Delete(*room, i, i+1)
		}
	}
	w.gone = true
	b.alarms.Clear(w)
	b.outcome(o)
}
