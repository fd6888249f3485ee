package forecast_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/runoff/forecast"
)

// bunches has so many tickets arrive together, within a spread, at random and at a mean rate of
// tickets a second. It calls each after every one, and returns when it ends.
func bunches(f *forecast.Forecaster, from, lasting time.Duration, rate float64, tickets, seats int, spread time.Duration, each func(now time.Duration)) time.Duration {
	dice := rand.New(rand.NewPCG(uint64(from), 1))
	var times []time.Duration
	for at := from; at < from+lasting; at += time.Duration(1e9 * dice.ExpFloat64() * float64(tickets) / rate) {
		for range tickets {
			times = append(times, at+time.Duration(dice.Float64()*float64(spread)))
		}
	}
	slices.Sort(times)
	for _, now := range times {
		f.Record(forecast.Arrival{At: now, Seats: seats, Pings: westerner})
		update(f, now)
		each(now)
	}
	return times[len(times)-1]
}

func TestWavesAreMeasured(t *testing.T) {
	for name, c := range map[string]struct {
		tickets, seats int
		spread         time.Duration
		least, most    float64
		span           time.Duration
	}{
		"strangers":     {1, 1, 0, 0, 0.05, 0},
		"parties":       {1, 5, 0, 0, 0.05, 0},
		"at an instant": {9, 1, 0, 1, 1, time.Second / 4},
		"in 3 s":        {9, 1, 3 * time.Second, 1, 1, 2 * time.Second},
		"in minutes":    {9, 1, 3 * time.Minute, 0, 0.05, 0},
	} {
		f := forecast.New(queueOf(2))
		bunches(f, epoch, time.Hour, 1, c.tickets, c.seats, c.spread, func(time.Duration) {})
		if w := f.Waves; w.Strength < c.least || w.Strength > c.most || c.span > 0 && (w.Span < c.span || w.Span > 2*c.span) {
			t.Errorf("%s: got %+v", name, w)
		}
	}
}

func TestAWaveIsNoSurge(t *testing.T) {
	for _, rate := range []float64{0.2, 1, 5} {
		f := forecast.New(queueOf(2))
		now, wrong, all := bunches(f, epoch, time.Hour, rate, 9, 1, time.Second, func(time.Duration) {}), 0, 0
		bunches(f, now, 2*time.Hour, rate, 9, 1, time.Second, func(time.Duration) {
			if all++; f.Rate < rate/1.5 || f.Rate > rate*1.5 {
				wrong++
			}
		})
		if wrong > all/100 {
			t.Errorf("at %v a second, %d of %d arrivals met a forecast that was far off", rate, wrong, all)
		}
	}
}

func TestASurgeIsFollowedWithinAMinute(t *testing.T) {
	for _, tickets := range []int{1, 9} {
		f := forecast.New(queueOf(2))
		now := bunches(f, epoch, time.Hour, 1, tickets, 1, time.Second, func(time.Duration) {})
		if bunches(f, now, time.Minute, 10, tickets, 1, time.Second, func(time.Duration) {}); f.Rate < 6 || tickets == 1 && f.Waves.Strength > 0.1 {
			t.Errorf("in bunches of %d, it expects %.1f a second, and the waves %+v", tickets, f.Rate, f.Waves)
		}
	}
}
