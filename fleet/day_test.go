package fleet_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet"
)

// The simulated day, in seconds. A server plays one match and exits.
const (
	dayLength   = 24 * 3600
	tick        = 2 // between scaling signals
	bootTime    = 60
	launchAt    = 17 * 3600
	launchFade  = 3600
	shortestRun = 5 * 60
	longestRun  = 15 * 60
)

// A game is one datacenter's traffic.
type game struct {
	peak      float64 // matches a minute on a usual evening
	matchSize int
	launch    float64 // times that, on top of the usual traffic
	ramp      float64 // seconds that the launch takes to build up
}

func (g game) String() string {
	return fmt.Sprintf("peak=%v/players=%d/launch=%vx/ramp=%vs", g.peak, g.matchSize, g.launch, g.ramp)
}

// playersPerSecond is a daily wave, with a night one fifth of the evening, and
// a launch that nothing announces.
func (g game) playersPerSecond(at float64) float64 {
	load := 0.6 + 0.4*math.Cos(2*math.Pi*(at-20*3600)/dayLength)
	if since := at - launchAt; since > 0 {
		load += g.launch * min(since/g.ramp, math.Exp(-(since-g.ramp)/launchFade))
	}
	return load * g.peak * float64(g.matchSize) / 60
}

// A day is what every scaler is faced with alike.
type day struct {
	formed  []int     // matches, by tick
	rate    []float64 // by tick, from the players of the minute before
	lengths []int     // ticks, by match
}

func (g game) day(seed uint64) day {
	const ticks = dayLength / tick
	random := rand.New(rand.NewPCG(seed, 0))
	d := day{formed: make([]int, ticks), rate: make([]float64, ticks)}
	var meter fleet.Meter
	players, untilNext := 0, random.ExpFloat64()
	for t := range ticks {
		now := time.Duration(t*tick) * time.Second
		for untilNext -= tick * g.playersPerSecond(float64(t*tick)); untilNext < 0; untilNext += random.ExpFloat64() {
			meter.Add(now, 1/float64(g.matchSize))
			if players++; players%g.matchSize == 0 {
				d.formed[t]++
				d.lengths = append(d.lengths, (shortestRun+random.IntN(longestRun-shortestRun))/tick)
			}
		}
		d.rate[t] = meter.Rate(now)
	}
	return d
}

// An outcome leaves out the first hour, in which the fleet grows from nothing.
type outcome struct {
	ready, booting float64 // server-hours
	waited         float64 // match-hours spent waiting for a server
}

func (d day) run(target func(now time.Duration, count fleet.Count, demand fleet.Demand) int) outcome {
	var (
		o       outcome
		count   fleet.Count
		waiting int
		lengths = d.lengths
		booted  = make([]int, len(d.formed)+bootTime/tick+1)
		ended   = make([]int, len(d.formed)+longestRun/tick+1)
	)
	for t, formed := range d.formed {
		count.Starting -= booted[t]
		count.Ready += booted[t]
		count.Busy -= ended[t]
		for waiting += formed; waiting > 0 && count.Ready > 0; waiting-- {
			count.Ready--
			count.Busy++
			ended[t+lengths[0]]++
			lengths = lengths[1:]
		}

		now := time.Duration(t*tick) * time.Second
		short := target(now, count, fleet.Demand{Rate: d.rate[t], Waiting: waiting}) - count.Total()
		booted[t+bootTime/tick] += max(short, 0)
		count.Starting += max(short, 0)
		// Shrink as a manager does: the youngest servers go first.
		for due := t + bootTime/tick; short < 0 && due > t; due-- {
			stopped := min(-short, booted[due])
			booted[due] -= stopped
			count.Starting -= stopped
			short += stopped
		}
		count.Ready += min(short, 0)

		if now >= time.Hour {
			o.ready += float64(count.Ready) * tick / 3600
			o.booting += float64(count.Starting) * tick / 3600
			o.waited += float64(waiting) * tick / 3600
		}
	}
	return o
}

func (d day) withForecast() outcome {
	var scaler fleet.Scaler
	return d.run(func(now time.Duration, count fleet.Count, demand fleet.Demand) int {
		return scaler.Target(now, fleet.DefaultPolicy(), count, demand).Desired
	})
}

// withBestBuffer finds, with hindsight, the fixed buffer that idles least and
// keeps matches waiting no longer than waited. It is tried with and without a
// calm period, and is told of waiting matches, as few buffer autoscalers are.
func (d day) withBestBuffer(waited float64) (best outcome, size int) {
	best.ready = math.Inf(1)
	for _, calm := range []time.Duration{0, time.Minute, 5 * time.Minute} {
		run := func(buffer int) outcome {
			var needs []int // of the calm period
			return d.run(func(_ time.Duration, count fleet.Count, demand fleet.Demand) int {
				need := count.Busy + demand.Waiting
				if need > 0 || demand.Rate > 0 {
					need += buffer
				}
				needs = append(needs[max(0, len(needs)+1-max(1, int(calm.Seconds())/tick)):], need)
				return slices.Max(needs)
			})
		}
		// One less than the smallest that suffices errs on the buffer's side.
		buffer := max(sort.Search(2*slices.Max(d.formed)*bootTime/tick, func(buffer int) bool { return run(buffer).waited <= waited })-1, 0)
		if o := run(buffer); o.ready < best.ready {
			best, size = o, buffer
		}
	}
	return best, size
}

func TestForecastHalvesTheIdleHoursOfTheBestFixedBuffer(t *testing.T) {
	d := game{peak: 10, matchSize: 12, launch: 4, ramp: 600}.day(1)
	forecast := d.withForecast()
	buffer, size := d.withBestBuffer(forecast.waited)
	if forecast.ready > buffer.ready/2 {
		t.Errorf("the forecast gave %+v, and a buffer of %d gave %+v", forecast, size, buffer)
	}
}

func TestASmallSteadyDatacenterIdlesNoMoreThanUnderTheBestFixedBuffer(t *testing.T) {
	d := game{peak: 3, matchSize: 12, ramp: 600}.day(1)
	forecast := d.withForecast()
	if buffer, size := d.withBestBuffer(forecast.waited); forecast.ready > buffer.ready {
		t.Errorf("the forecast gave %+v, and a buffer of %d gave %+v", forecast, size, buffer)
	}
}

// BenchmarkLaunchDay measures server-hours, not speed. Run it with -benchtime 1x.
func BenchmarkLaunchDay(b *testing.B) {
	const seeds = 5
	for _, peak := range []float64{3, 30, 300} {
		for _, g := range []game{{peak, 12, 4, 600}, {peak, 2, 4, 600}, {peak, 12, 4, 60}, {peak, 12, 1, 600}, {peak, 12, 0, 600}} {
			b.Run(g.String(), func(b *testing.B) {
				var ours, theirs outcome
				var matches, sizes int
				for seed := range uint64(seeds) {
					d := g.day(seed)
					forecast := d.withForecast()
					buffer, size := d.withBestBuffer(forecast.waited)
					ours.add(forecast)
					theirs.add(buffer)
					matches += len(d.lengths)
					sizes += size
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(sizes)/seeds, "best-buffer")
				b.ReportMetric(ours.waited*3600/float64(matches), "wait-s/match")
				b.ReportMetric(ours.ready/seeds, "idle-h")
				b.ReportMetric(ours.ready/theirs.ready, "idle-ratio")
				b.ReportMetric((ours.ready+ours.booting)/(theirs.ready+theirs.booting), "idle+boot-ratio")
			})
		}
	}
}

func (o *outcome) add(other outcome) {
	o.ready += other.ready
	o.booting += other.booting
	o.waited += other.waited
}
