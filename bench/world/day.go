package world

import (
	"iter"
	"math"
	"math/rand/v2"
	"time"
)

// A city's arrivals swing this far either side of their mean, and peak at this
// hour by the sun. Both are assumptions.
const (
	swing    = 0.8
	peakHour = 20
)

// Arrivals returns when each player comes to queue, and from where, at a mean
// rate a second over a whole day. Times are since a midnight in UTC.
func (w *World) Arrivals(rng *rand.Rand, rate float64, from, until time.Duration) iter.Seq2[time.Duration, *City] {
	return func(yield func(time.Duration, *City) bool) {
		// Players come as if it were evening everywhere, and some are then turned back.
		for at := from.Seconds(); ; {
			if at += rng.ExpFloat64() / (rate * (1 + swing)); at >= until.Seconds() {
				return
			}
			city := w.Pick(rng)
			hour := at/3600 + city.Longitude/15
			awake := 1 + swing*math.Cos((hour-peakHour)/24*2*math.Pi)
			if rng.Float64()*(1+swing) < awake && !yield(time.Duration(at*float64(time.Second)), city) {
				return
			}
		}
	}
}
