package runoff

import (
	"cmp"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
)

const (
	// A history holds at most historySize samples. Under heavy traffic it thins
	// them, so that they still cover about historySpan.
	historySize = 2000
	historySpan = 30 * time.Second
	// historyBytes bounds the copy that Pool.History returns.
	historyBytes = 256 << 10
	// A small game's history goes back keptDays, and ever more thinly.
	keptDays = 8
	// restAfter is the silence after which the standing runoff is no longer held.
	restAfter = 5 * time.Minute
)

// A History is a pool's traffic, in a form fit to store. It covers half a minute
// of a very busy game, and days of a small one.
type History struct {
	Since, Until time.Duration
	Arrivals     []Arrival // oldest first
}

// An Arrival is a sample of the traffic: one ticket, which may stand for others
// that came just after it.
type Arrival struct {
	At     time.Duration
	Seats  int // of all the tickets it stands for
	Skill  float64
	League int
	Circle uint64 // a hash of its attributes
	Pings  datacenter.Pings
	// Entries is the number of pools that the ticket entered, or zero for only this one.
	Entries int
}

// ownSeats returns the pool's part of the seats, so that a linked ticket counts once.
func (a *Arrival) ownSeats() float64 { return float64(a.Seats) / float64(max(1, a.Entries)) }

// absorb makes a stand for b as well. Which of the two it then resembles is
// left to chance, so that no rhythm in the traffic can hide from the samples.
func (a *Arrival) absorb(b Arrival, random uint64) {
	at, seats := a.At, a.Seats+b.Seats
	if random%uint64(seats) < uint64(b.Seats) {
		*a = b
	}
	a.At, a.Seats = at, seats
}

type history struct {
	arrivals    []Arrival
	since       time.Duration // when the period that it covers began
	steadySince time.Duration // the last surge or collapse, or since
	latest      time.Duration // the last arrival
	stride      int           // seats that a new sample stands for
	random      uint64        // a pseudorandom sequence

	due      time.Duration // the next standing runoff
	untilDue int           // the seats that would make it due at once
}

func newHistory() history { return history{stride: 1, due: Never} }

func (h *history) record(r *Rules, t *Ticket, now time.Duration) {
	a := Arrival{At: now, Seats: t.Seats(), Pings: r.playerPings(t), Entries: len(t.linked())}
	if !r.Lineup.Plain() {
		a.Skill, a.League = r.skillOf(t), t.League()
		a.Circle, _ = circleOf(&r.Lineup, &t.Party)
	}
	n := len(h.arrivals)
	if n == 0 {
		h.since, h.steadySince = now, now
	}
	if h.untilDue -= a.Seats; h.untilDue <= 0 {
		h.due = min(h.due, now)
	}
	h.latest = now
	if n > 0 && h.arrivals[n-1].Seats < h.stride && now-h.arrivals[n-1].At < time.Second {
		h.arrivals[n-1].absorb(a, h.draw())
		return
	}
	h.makeRoom(now)
	h.arrivals = append(h.arrivals, a)
}

func (h *history) draw() uint64 {
	h.random = mix(h.random, 0)
	return h.random
}

// makeRoom thins a flood, or else the past of a small game, or else forgets the oldest.
func (h *history) makeRoom(now time.Duration) {
	const room = historySize / 8
	if len(h.arrivals) < historySize {
		return
	}
	switch past := h.between(h.since, now-horizon); {
	case len(past.arrivals) >= 2*room:
		kept := thin(past.arrivals, past.seats()/(len(past.arrivals)-room)+1, h.draw())
		h.arrivals = slices.Delete(h.arrivals, len(kept), len(past.arrivals))
	case now-h.arrivals[room].At < historySpan*7/8:
		seats := 2 * h.between(h.arrivals[room].At, now).seats() / (historySize - room)
		h.arrivals, h.stride = thin(h.arrivals, seats, h.draw()), max(h.stride, seats)
	default:
		h.forget(room, h.arrivals[room].At)
	}
}

// thin merges neighbours, in place, until each but the last has at least seats.
func thin(arrivals []Arrival, seats int, random uint64) []Arrival {
	kept := arrivals[:1]
	for _, a := range arrivals[1:] {
		if last := &kept[len(kept)-1]; last.Seats < seats {
			random = mix(random, 0)
			last.absorb(a, random)
		} else {
			kept = append(kept, a)
		}
	}
	return kept
}

// forget drops the oldest n samples.
func (h *history) forget(n int, since time.Duration) {
	h.arrivals, h.since, h.steadySince = slices.Delete(h.arrivals, 0, n), since, max(h.steadySince, since)
}

// index returns how many samples precede an instant.
func (h *history) index(at time.Duration) int {
	i, _ := slices.BinarySearchFunc(h.arrivals, at, func(a Arrival, at time.Duration) int { return cmp.Compare(a.At, at) })
	return i
}

// between returns what the history holds from one instant to another, both included.
func (h *history) between(from, to time.Duration) period {
	from = max(from, h.since)
	if to < from {
		return period{}
	}
	return period{h.arrivals[h.index(from):h.index(to+1)], to - from}
}

// review prepares the history for a standing runoff, and sets the next. That comes
// sooner while the recent history is young, and later when arrivals are far apart.
func (h *history) review(r *Rules, now time.Duration) {
	if oldest := now - keptDays*day; h.since < oldest {
		h.forget(h.index(oldest), oldest)
	}
	h.followRateChange(now)
	recent := h.recent(now, r.minHistory())
	seats := recent.seats()
	h.stride = max(1, int(float64(seats)/max(recent.length, historySpan).Seconds()*historySpan.Seconds()/historySize))
	h.untilDue = max(seats, r.fewest()-seats)
	if seats < r.minHistory() {
		h.untilDue = min(h.untilDue, r.minHistory()-seats)
	}
	switch {
	case now-h.latest >= restAfter || seats == 0:
		h.due, h.untilDue = Never, 0
	case seats < r.fewest():
		h.due = h.latest + restAfter
	default:
		longest := min(max(8*recent.length/time.Duration(seats), 15*time.Second), time.Minute)
		h.due = now + min(max(recent.length/4, time.Second), longest)
	}
}

// History returns the pool's traffic, thinned to about 256 KiB. It shares the
// tickets' Pings.
func (p *Pool) History() History {
	h := &p.history
	arrivals := slices.Clone(h.arrivals)
	if fit := max(1, historyBytes/(40+2*p.datacenters)); len(arrivals) > fit {
		arrivals = thin(arrivals, period{arrivals: arrivals}.seats()/fit+1, h.random)
	}
	return History{Since: h.since, Until: p.now, Arrivals: arrivals}
}

// RememberedUntil returns when the pool's history will be of no more use, if nobody
// else arrives. A small game needs it to outlast the night.
func (p *Pool) RememberedUntil() time.Duration {
	h := &p.history
	if len(h.arrivals) < p.rules.minHistory() {
		return h.latest + time.Hour
	}
	return h.latest + 2*day
}

// Recall gives a new pool the history of one that it replaces. Up to five minutes
// between the two count as an outage, and any longer time as a lull. A history
// that has another number of datacenters is ignored.
func (p *Pool) Recall(old History, now time.Duration) {
	outage := now - old.Until
	if outage > restAfter {
		outage = 0
	}
	p.now, p.standing, p.history = now, nil, newHistory()
	h := &p.history
	h.since, h.steadySince, h.latest, h.due = old.Since+outage, old.Since+outage, old.Since+outage, now
	for _, a := range old.Arrivals[max(0, len(old.Arrivals)-historySize):] {
		if len(a.Pings) == p.datacenters && a.Seats > 0 {
			a.At = max(a.At+outage, h.latest)
			h.arrivals, h.latest = append(h.arrivals, a), a.At
		}
	}
}
