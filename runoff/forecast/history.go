package forecast

import (
	"cmp"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/rules"
)

const (
	// A history holds at most historySize samples. Under heavy traffic it thins
	// them, so that they still cover about historySpan.
	historySize = 2000
	historySpan = 30 * time.Second
	// historyBytes bounds the copy that Forecaster.History returns.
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
	At            time.Duration
	Seats         int // of all the tickets it stands for
	Skill         float64
	League        int
	Numbers       []float64   // a studio's own
	AttributeHash uint64      // its circle: see [rules.Set.Circle]
	Values        []rules.Key // its favourites under the rules that are not firm
	Pings         datacenter.Pings
	// Entries is the number of pools that the ticket entered, or zero for only this one.
	Entries int
}

// SetNumber notes one of the ticket's numbers. A studio's own must come in order.
func (a *Arrival) SetNumber(n rules.Number, x float64) {
	switch n {
	case rules.Skill:
		a.Skill = x
	case rules.League:
		a.League = int(x)
	default:
		a.Numbers = append(a.Numbers, x)
	}
}

// AddValues notes the first few that the ticket accepts under one rule.
func (a *Arrival) AddValues(keys []rules.Key) {
	const kept = 4
	if a.Values = append(a.Values, keys[:min(len(keys), kept)]...); len(a.Values) == 0 {
		a.Values = []rules.Key{rules.CrossPlay} // to tell it from a sample that is older than the rule
	}
}

// ownSeats returns the pool's part of the seats, so that a ticket in several counts once.
func (a *Arrival) ownSeats() float64 { return float64(a.Seats) / float64(max(1, a.Entries)) }

// absorb makes a stand for b as well. Which of the two it then resembles is
// left to chance, so that no rhythm in the traffic can hide from the samples.
func (a *Arrival) absorb(b Arrival, random sequence) {
	at, seats := a.At, a.Seats+b.Seats
	if random%sequence(seats) < sequence(b.Seats) {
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
	random      sequence

	due      time.Duration // the next standing runoff
	untilDue int           // the seats that would make it due at once
}

// Record adds an arrival, which is no earlier than the last.
func (f *Forecaster) Record(a Arrival) {
	h, now := &f.history, a.At
	n := len(h.arrivals)
	if n == 0 {
		h.since, h.steadySince = now, now
	}
	if h.untilDue -= a.Seats; h.untilDue <= 0 {
		h.due = min(h.due, now)
	}
	h.latest = now
	if n > 0 && h.arrivals[n-1].Seats < h.stride && now-h.arrivals[n-1].At < time.Second {
		h.arrivals[n-1].absorb(a, h.random.next())
		return
	}
	h.makeRoom(now)
	h.arrivals = append(h.arrivals, a)
}

// A sequence is pseudorandom, and the same in every replay.
type sequence uint64

func (s *sequence) next() sequence {
	n := (*s + 1) * 0x9e3779b97f4a7c15
	n = (n ^ n>>32) * 0xd6e8feb86659fd93
	*s = n ^ n>>32
	return *s
}

// makeRoom thins a flood, or else the past of a small game, or else forgets the oldest.
func (h *history) makeRoom(now time.Duration) {
	const room = historySize / 8
	if len(h.arrivals) < historySize {
		return
	}
	switch past := h.between(h.since, now-horizon); {
	case len(past.arrivals) >= 2*room:
		kept := thin(past.arrivals, past.seats()/(len(past.arrivals)-room)+1, h.random.next())
		h.arrivals = slices.Delete(h.arrivals, len(kept), len(past.arrivals))
	case now-h.arrivals[room].At < historySpan*7/8:
		seats := 2 * h.between(h.arrivals[room].At, now).seats() / (historySize - room)
		h.arrivals, h.stride = thin(h.arrivals, seats, h.random.next()), max(h.stride, seats)
	default:
		h.forget(room, h.arrivals[room].At)
	}
}

// thin merges neighbours, in place, until each but the last has at least seats.
func thin(arrivals []Arrival, seats int, random sequence) []Arrival {
	kept := arrivals[:1]
	for _, a := range arrivals[1:] {
		if last := &kept[len(kept)-1]; last.Seats < seats {
			last.absorb(a, random.next())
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
	h.followRateChange(r, now)
	recent := h.recent(now, r.MinHistory())
	seats := recent.seats()
	h.stride = max(1, int(float64(seats)/max(recent.length, historySpan).Seconds()*historySpan.Seconds()/historySize))
	h.untilDue = max(seats, r.Fewest-seats)
	if seats < r.MinHistory() {
		h.untilDue = min(h.untilDue, r.MinHistory()-seats)
	}
	switch {
	case now-h.latest >= restAfter || seats == 0:
		h.due, h.untilDue = never, 0
	case seats < r.Fewest:
		h.due = h.latest + restAfter
	default:
		longest := min(max(8*recent.length/time.Duration(seats), 15*time.Second), time.Minute)
		h.due = now + min(max(recent.length/4, time.Second), longest)
	}
}

// LastArrival returns when the latest arrival came.
func (f *Forecaster) LastArrival() time.Duration { return f.history.latest }

// History returns the traffic so far, thinned to about 256 KiB. It shares the
// arrivals' Pings.
func (f *Forecaster) History(now time.Duration) History {
	h := &f.history
	arrivals := slices.Clone(h.arrivals)
	most := 0
	for i := range arrivals {
		most = max(most, len(arrivals[i].Numbers)+len(arrivals[i].Values))
	}
	if fit := max(1, historyBytes/(40+2*f.Datacenters+11*most)); len(arrivals) > fit {
		arrivals = thin(arrivals, period{arrivals: arrivals}.seats()/fit+1, h.random)
	}
	return History{Since: h.since, Until: now, Arrivals: arrivals}
}

// RememberedUntil returns when the history will be of no more use, if nobody
// else arrives. A small game needs it to outlast the night.
func (f *Forecaster) RememberedUntil() time.Duration {
	h := &f.history
	if len(h.arrivals) < f.MinHistory() {
		return h.latest + time.Hour
	}
	return h.latest + 2*day
}

// Recall takes over the history of an earlier pool, and skips the time between the two.
// A history that has another number of datacenters is ignored.
func (f *Forecaster) Recall(old History, now time.Duration) {
	h := &f.history
	f.runoff, *h = nil, history{since: old.Since, steadySince: old.Since, latest: old.Since, stride: 1, due: now}
	for _, a := range old.Arrivals[max(0, len(old.Arrivals)-historySize):] {
		if len(a.Pings) == f.Datacenters && a.Seats > 0 {
			a.At = max(a.At, h.latest)
			h.arrivals, h.latest = append(h.arrivals, a), a.At
		}
	}
	f.Skip(now - old.Until)
}

// Skip closes the gap that an outage has just left in the history, which would otherwise
// look like the end of all traffic. One of over five minutes is left, as a lull.
func (f *Forecaster) Skip(outage time.Duration) {
	if outage > restAfter {
		return
	}
	h := &f.history
	h.since, h.steadySince, h.latest = h.since+outage, h.steadySince+outage, h.latest+outage
	for i := range h.arrivals {
		h.arrivals[i].At += outage
	}
}
