package runoff

import (
	"math"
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
	// forgetAfter is the silence after which a history says nothing of the present.
	forgetAfter = 5 * time.Minute
)

// A History is a pool's recent traffic, in a form fit to store.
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
}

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
	arrivals       []Arrival
	since          time.Duration // when the period that it covers began
	seats          int
	stride         int           // seats that a new sample stands for
	random         uint64        // a pseudorandom sequence
	recountAtSeats int           // the seats at which the forecast is out of date
	due            time.Duration // the next standing runoff
}

func newHistory() history { return history{stride: 1, due: Never} }

func (h *history) record(r *Rules, t *Ticket, now time.Duration) {
	a := Arrival{At: now, Seats: t.seats(), Pings: t.Pings}
	if !r.Lineup.Plain() {
		a.Skill, a.League = t.Skill(), t.League()
		a.Circle, _ = circleOf(&r.Lineup, &t.Party)
	}
	n := len(h.arrivals)
	if n == 0 {
		h.since, h.due = now, now+forgetAfter
	}
	if n > 0 && h.arrivals[n-1].Seats < h.stride && now-h.arrivals[n-1].At < time.Second {
		h.arrivals[n-1].absorb(a, h.draw())
	} else {
		h.makeRoom(now)
		h.arrivals = append(h.arrivals, a)
	}
	if h.seats += a.Seats; h.seats >= max(h.recountAtSeats, r.fewest()) {
		h.due = now
	}
}

func (h *history) draw() uint64 {
	h.random = mix(h.random, 0)
	return h.random
}

func (h *history) makeRoom(now time.Duration) {
	if len(h.arrivals) < historySize {
		return
	}
	if now-h.since >= historySpan {
		h.forget(historySize/8, h.arrivals[historySize/8].At)
		return
	}
	h.arrivals = thin(h.arrivals, 2*h.seats/historySize, h.draw())
	h.stride = max(h.stride, 2*h.seats/historySize)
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
	for _, a := range h.arrivals[:n] {
		h.seats -= a.Seats
	}
	h.arrivals, h.since = slices.Delete(h.arrivals, 0, n), since
}

// last returns how many samples precede the latest stretch of time, and the
// seats that arrived during it.
func (h *history) last(stretch, now time.Duration) (older, seats int) {
	for older = len(h.arrivals); older > 0 && now-h.arrivals[older-1].At < stretch; older-- {
		seats += h.arrivals[older-1].Seats
	}
	return older, seats
}

// followRateChange forgets what came before a surge or a collapse: a change in the rate
// of arrivals that is large, and too large to be chance.
func (h *history) followRateChange(now time.Duration) {
	const large, deviations = 1.5, 5
	// A short lull means little in a long history. In a young one it ends a burst.
	shortest := 15 * time.Second
	if now-h.since < shortest {
		shortest = 2 * time.Second
	}
	for stretch := shortest; stretch < now-h.since && stretch <= forgetAfter; stretch *= 2 {
		older, seats := h.last(stretch, now)
		before := max(now-stretch-h.since, time.Second)
		got, expected := float64(seats), float64(h.seats-seats)*stretch.Seconds()/before.Seconds()
		// The square root of a Poisson count deviates by one half, whatever its
		// mean. The expected count is as uncertain as the time before was short.
		noise := math.Sqrt(1+stretch.Seconds()/before.Seconds()) / 2
		if max(got, expected) > large*min(got, expected) && math.Abs(math.Sqrt(got)-math.Sqrt(expected)) > deviations*noise {
			h.forget(older, now-stretch)
			break
		}
	}
	if _, seats := h.last(forgetAfter, now); seats == 0 {
		*h = newHistory()
	}
}

// span returns the seconds that the history covers.
func (h *history) span(now time.Duration) float64 { return max(now-h.since, time.Second).Seconds() }

// schedule sets the next standing runoff, which comes sooner while the history
// is young, and the stride until then.
func (h *history) schedule(now time.Duration, fewest int) {
	h.recountAtSeats = 2 * h.seats
	h.stride = max(1, int(float64(h.seats)/max(h.span(now), historySpan.Seconds())*historySpan.Seconds()/historySize))
	switch {
	case h.seats == 0:
		h.due = Never
	case h.seats < fewest:
		h.due = now + forgetAfter
	default:
		h.due = now + min(max((now-h.since)/4, time.Second), 15*time.Second)
	}
}

// History returns the pool's recent traffic, thinned to about 256 KiB. It shares
// the tickets' Pings.
func (p *Pool) History() History {
	h := &p.history
	arrivals := slices.Clone(h.arrivals)
	if fit := max(1, historyBytes/(40+2*p.datacenters)); len(arrivals) > fit {
		arrivals = thin(arrivals, h.seats/fit+1, h.random)
	}
	return History{Since: h.since, Until: p.now, Arrivals: arrivals}
}

// Recall gives a new pool the history of one that it replaces. The time between
// the two counts as an outage, not as a lull. A history that is over five
// minutes old, or has another number of datacenters, is ignored.
func (p *Pool) Recall(old History, now time.Duration) {
	outage := now - old.Until
	if outage > forgetAfter {
		return
	}
	p.now, p.standing, p.history = now, nil, newHistory()
	h := &p.history
	for _, a := range old.Arrivals[max(0, len(old.Arrivals)-historySize):] {
		if len(a.Pings) == p.datacenters && a.Seats > 0 {
			a.At += outage
			h.arrivals, h.seats = append(h.arrivals, a), h.seats+a.Seats
		}
	}
	h.since, h.due = old.Since+outage, now
}
