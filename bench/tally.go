package bench

import (
	"math"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/totals"
	"github.com/caucus/caucus/registry"
)

const (
	// unmatchedMs is what going without a match costs, besides waiting out the timeout.
	unmatchedMs = 100
	// waitBins divide the timeout, for percentiles.
	waitBins = 3000
)

// An outcome is how one player's wait ended.
type outcome struct {
	*player
	matched bool
	wait    time.Duration
	host    datacenter.ID
}

// A tally adds up one policy's day, in memory that does not grow with the players.
type tally struct {
	day     *day
	timeout float64 // seconds, which those who found no match are taken to have waited
	all     totals.Totals
	hours   []totals.Totals
	regions []totals.Totals
	waits   histogram // in parts of the timeout
	extras  histogram // in whole milliseconds
}

func newTally(d *day) *tally {
	return &tally{day: d, timeout: d.Queue.Rules.Timeout.Seconds(), hours: make([]totals.Totals, d.Hours), regions: make([]totals.Totals, len(d.regions))}
}

func (t *tally) add(o outcome) {
	hour, counted := t.day.hourOf(o.arrived)
	if !counted {
		return
	}
	for _, sum := range []*totals.Totals{&t.all, &t.hours[hour], &t.regions[o.region]} {
		if o.matched {
			sum.AddSeat(registry.Seat{Ping: o.pings[o.host], Best: o.best})
			sum.Wait += o.wait.Seconds()
		} else {
			sum.Expired++
		}
	}
	if o.matched {
		t.extras.add((o.pings[o.host] - o.best).Milliseconds())
		t.waits.add(o.wait.Seconds() / t.timeout * waitBins)
	} else {
		t.waits.add(waitBins)
	}
}

func (t *tally) result(policy string) Result {
	rules := t.day.Queue.Rules
	r := Result{
		Policy: policy, Figures: t.figures(t.all, rules.MsPerSecond),
		WaitP95: rounded(t.waits.p95() / waitBins * t.timeout), ExtraPingP95: t.extras.p95(),
	}
	for _, hour := range t.hours {
		r.Hours = append(r.Hours, t.figures(hour, rules.MsPerSecond))
	}
	for _, region := range t.regions {
		r.Regions = append(r.Regions, t.figures(region, rules.MsPerSecond))
	}
	return r
}

func (t *tally) figures(sum totals.Totals, msPerSecond float64) Figures {
	players, unmatched := float64(max(sum.Matched+sum.Expired, 1)), float64(sum.Expired)
	wait := sum.Wait + unmatched*t.timeout
	return Figures{
		Players:   sum.Matched + sum.Expired,
		Cost:      rounded((sum.ExtraPing + msPerSecond*wait + unmatchedMs*unmatched) / players),
		Wait:      rounded(wait / players),
		Ping:      rounded(sum.Mean(sum.Ping)),
		ExtraPing: rounded(sum.Mean(sum.ExtraPing)),
		Unmatched: rounded(100 * unmatched / players),
	}
}

func (t *tally) cost(msPerSecond float64) float64 { return t.figures(t.all, msPerSecond).Cost }

func rounded(x float64) float64 { return math.Round(x*1000) / 1000 }

// A histogram counts values by the nearest whole number.
type histogram []int

func (h *histogram) add(value float64) {
	bin := int(math.Round(value))
	*h = append(*h, make([]int, max(0, bin+1-len(*h)))...)
	(*h)[bin]++
}

func (h histogram) p95() float64 {
	total := 0
	for _, n := range h {
		total += n
	}
	below := total * 95 / 100
	for bin, n := range h {
		if below -= n; below < 0 {
			return float64(bin)
		}
	}
	return 0
}
