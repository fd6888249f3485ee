package forecast

import (
	"math"
	"time"
)

const (
	// horizon is how far back arrivals count as recent, unless they are too few.
	horizon = 2 * time.Hour
	// On earlier days, arrivals count if they were within sameHour of this time of day.
	sameHour = time.Hour
	day      = 24 * time.Hour
)

// A period is the samples of a stretch of time.
type period struct {
	arrivals []Arrival
	length   time.Duration
}

func (p period) seats() (seats int) {
	for i := range p.arrivals {
		seats += p.arrivals[i].Seats
	}
	return seats
}

// differs reports whether the rates of arrival in two periods differ by much, and
// by too much to be chance, if so many seats arrive together.
func (p period) differs(before period, together float64) bool {
	const large, deviations = 1.5, 5
	ratio := p.length.Seconds() / max(before.length, time.Second).Seconds()
	got, expected := float64(p.seats()), float64(before.seats())*ratio
	// The square root of a Poisson count deviates by one half, whatever its
	// mean. The expected count is as uncertain as the time before was short.
	noise := math.Sqrt(together*(1+ratio)) / 2
	return max(got, expected) > large*min(got, expected) && math.Abs(math.Sqrt(got)-math.Sqrt(expected)) > deviations*noise
}

// changed tells a change of rate from a wave, by how the arrivals were bunched until an instant.
func (h *history) changed(r *Rules, p, before period, until time.Duration) bool {
	if !p.differs(before, 1) {
		return false
	}
	past := h.between(until-horizon, until)
	least, most := past.dispersion(min(p.length, past.length/fewestStretches), r.Size, seatsOf)
	return least == 1 && h.waves(r, until).Strength == 0 || p.differs(before, most)
}

// followRateChange stops counting as recent what came before a surge or a collapse.
func (h *history) followRateChange(r *Rules, now time.Duration) {
	from := max(h.steadySince, now-2*horizon)
	// A short lull means little in a long history. In a young one it ends a burst.
	shortest := 15 * time.Second
	if now-from < shortest {
		shortest = 2 * time.Second
	}
	for stretch := shortest; stretch < now-from && stretch <= horizon; stretch *= 2 {
		if h.changed(r, h.between(now-stretch+1, now), h.between(from, now-stretch), now-stretch) {
			h.steadySince = now - stretch + 1
			return
		}
	}
}

// recent returns the arrivals since the rate last changed, back to the horizon or
// as much further as it takes to hold so many seats.
func (h *history) recent(now time.Duration, seats int) period {
	if len(h.arrivals) == 0 {
		return period{}
	}
	length := horizon
	for now-length > h.steadySince && h.between(now-length, now).seats() < seats {
		length *= 2
	}
	return h.between(max(h.steadySince, now-length), now)
}

// withEarlierDays returns the arrivals that tell what to expect now, and the seconds that
// they cover. They are the recent ones, and those around this time on earlier days
// unless today is unlike them. Each of these counts as one seat,
// so that a thinned past does not outweigh the present.
func (h *history) withEarlierDays(r *Rules, recent period, now time.Duration) (arrivals []Arrival, seconds float64) {
	arrivals, seconds = recent.arrivals, max(recent.length, time.Second).Seconds()
	today := h.between(now-min(recent.length, sameHour), now)
	for ago := day; now-ago+sameHour > h.since; ago += day {
		then := h.between(now-ago-sameHour, now-ago+sameHour)
		if ago-sameHour < recent.length || h.changed(r, today, h.between(now-ago-today.length, now-ago), now) {
			continue
		}
		arrivals = arrivals[:len(arrivals):len(arrivals)] // never append to the history's own
		for _, a := range then.arrivals {
			a.Seats = 1
			arrivals = append(arrivals, a)
		}
		seconds += then.length.Seconds() * float64(len(then.arrivals)+1) / float64(then.seats()+1)
	}
	return arrivals, seconds
}

// ColdGap returns the seconds to expect between seats, from too little history for a
// forecast. A few arrivals close together promise no more, so it assumes some silence.
func (f *Forecaster) ColdGap(now time.Duration) float64 {
	recent := f.history.recent(now, f.MinHistory())
	return (recent.length.Seconds() + min(f.Timeout, restAfter).Seconds()/2) / float64(recent.seats()+1)
}
