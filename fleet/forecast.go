package fleet

import (
	"math"
	"time"
)

const (
	// rateLag is how far a minute's average trails the true rate.
	rateLag = window / 2
	// memory is how long steady traffic is averaged over.
	memory = 15 * time.Minute
	// A rate that strays by more than so many deviations has really changed.
	significant = 2
	// margin is in deviations. It keeps a match's mean wait for a server to about a tenth of a second.
	margin = 2.5
)

// A forecast predicts the matches that will form before a server asked for now
// is ready. Only servers that are spare already can take those.
//
// In a small datacenter most of a minute's rise or fall is chance, and following it
// only idles servers. So it learns how much is usual, and follows what is beyond that.
type forecast struct {
	started   bool
	since, at time.Duration

	recent   float64 // the rate, a window behind
	usual    float64 // its mean since it last really changed
	variance float64 // of the rate; large matches form more regularly than small ones
}

func (f *forecast) matches(now time.Duration, rate float64, boot time.Duration) int {
	deviation := f.observe(now, rate)
	// A rise is carried forward to the middle of the boot. A fall is not:
	// guessing low keeps players waiting, and guessing high only idles a server.
	level, growth := max(f.usual, rate-significant*deviation), 0.0
	if rise := rate - f.recent; rise > significant*deviation {
		level, growth = rate, rise/window.Seconds()
	}
	expected := (level + growth*(rateLag+boot/2).Seconds()) * boot.Seconds()
	return int(math.Round(expected + margin*deviation*math.Sqrt(window.Seconds()*boot.Seconds())))
}

// observe returns how far a minute's rate strays by chance.
func (f *forecast) observe(now time.Duration, rate float64) (deviation float64) {
	if !f.started {
		f.started, f.since = true, now
	}
	elapsed, watched := now-f.at, now-f.since-window
	f.at = now
	if watched <= 0 {
		f.recent, f.usual = rate, rate // a new meter is still filling, which is no trend
		return 0
	}
	follow := func(average *float64, value float64, over time.Duration) {
		*average += (value - *average) * -math.Expm1(-elapsed.Seconds()/over.Seconds())
	}
	follow(&f.recent, rate, window)
	follow(&f.usual, rate, min(watched, memory))

	// The recent rate has taken up half of the variance. What is noisier than
	// matches that each form at random is a trend, and must not count.
	random := rate / window.Seconds()
	follow(&f.variance, min(2*(rate-f.recent)*(rate-f.recent), 9*random), min(watched, memory))
	deviation = math.Sqrt(min(f.variance, random))
	if math.Abs(f.recent-f.usual) > significant*deviation {
		f.usual = f.recent
	}
	return deviation
}
