package bench

import (
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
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

// A widener matches tickets by a Window. It acts at the instant when a match becomes possible.
type widener struct {
	*baseline
	window Window
}

func (w Window) play(base *baseline, tickets arrivals) {
	b := &widener{base, w}
	if w == nearestOnly {
		clear(b.penalties)
	}
	for t := range tickets(b.advance) {
		if w := b.newWaiter(t); w != nil {
			b.attend(w)
		}
	}
	b.advance(runoff.Never)
}

func (b *widener) advance(to time.Duration) {
	for b.alarms.Len() > 0 && b.alarms.Next() <= to {
		b.now = b.alarms.Next()
		b.attend(b.alarms.First())
	}
	b.now = to
}

// attend widens what a waiter accepts, and starts every match that this allows.
func (b *widener) attend(w *waiter) {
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
		b.host(group, b.leave)
		if w.gone {
			return
		}
	}
	b.alarms.Set(w, min(next, b.widens(w)))
}

// gather returns the match with the oldest anchor of those that w has just made
// possible: in the datacenters after the known ones, or by asking less of the rules.
func (b *widener) gather(w *waiter, known int) (group []*entry) {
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

// widens returns when a waiter will accept one more datacenter.
func (b *widener) widens(w *waiter) time.Duration {
	if w.accepted < len(w.choices) {
		if wait := b.window.opens(w.choices[w.accepted].ping() - w.choices[0].ping()); wait < b.timeout.Seconds() {
			return w.arrived + time.Duration(wait*float64(time.Second))
		}
	}
	return runoff.Never
}

func (b *widener) leave(w *waiter, o outcome) {
	for _, c := range w.choices[:w.accepted] {
		for e, room := range w.rooms(c) {
			i := room.placeOf(e)
			*room = slices.Delete(*room, i, i+1)
		}
	}
	b.end(w, o)
}
