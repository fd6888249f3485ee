package fleet

import (
	"math"
	"time"
)

const (
	// trickle is the rate, in matches a second, below which a minute's average
	// is a handful of players and predicts nothing. The buffer serves those.
	trickle = 2.0 / 60
	// rateLag is how far the average trails the true rate.
	rateLag = window / 2
)

// A forecast predicts the matches that will form before a server asked for now
// is ready. Only servers that are spare already can take those.
type forecast struct {
	started   bool
	since, at time.Duration
	trailer   float64 // follows the rate, a window behind
}

func (f *forecast) matches(now time.Duration, rate float64, boot time.Duration) int {
	if !f.started {
		f.started, f.since = true, now
	}
	if now-f.since <= window {
		f.trailer = rate // a new meter is still filling, which is no trend
	}
	f.trailer += (rate - f.trailer) * -math.Expm1(-(now-f.at).Seconds()/window.Seconds())
	f.at = now
	if rate < trickle {
		return 0
	}
	// A rise is carried forward to the middle of the boot. A fall is not:
	// guessing low keeps players waiting, and guessing high only idles a server.
	growth := max(rate-f.trailer, 0) / window.Seconds()
	expected := (rate + growth*(rateLag+boot/2).Seconds()) * boot.Seconds()
	// Arrivals are random, so add one standard deviation.
	return int(math.Round(expected + math.Sqrt(expected)))
}
