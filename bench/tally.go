package bench

import (
	"math"
	"time"

	"github.com/caucus/caucus/datacenter"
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
	all     sums
	hours   []sums
	regions []sums
	waits   histogram // in parts of the timeout
	extras  histogram // in whole milliseconds
}

func newTally(d *day) *tally {
	return &tally{day: d, hours: make([]sums, d.Hours), regions: make([]sums, len(d.regions))}
}

func (t *tally) add(o outcome) {
	hour, counted := t.day.hourOf(o.arrived)
	if !counted {
		return
	}
	timeout := t.day.Queue.Rules.Timeout
	one := sums{players: 1, wait: timeout.Seconds()}
	if o.matched {
		ping := o.pings[o.host]
		one = sums{players: 1, matched: 1, wait: o.wait.Seconds(), ping: ping.Milliseconds(), extra: (ping - o.best).Milliseconds()}
		t.extras.add(one.extra)
	}
	t.waits.add(one.wait / timeout.Seconds() * waitBins)
	t.all.add(one)
	t.hours[hour].add(one)
	t.regions[o.region].add(one)
}

func (t *tally) result(policy string) Result {
	rules := t.day.Queue.Rules
	r := Result{
		Policy: policy, Figures: t.all.figures(rules.MsPerSecond),
		WaitP95: rounded(t.waits.p95() / waitBins * rules.Timeout.Seconds()), ExtraPingP95: t.extras.p95(),
	}
	for _, hour := range t.hours {
		r.Hours = append(r.Hours, hour.figures(rules.MsPerSecond))
	}
	for _, region := range t.regions {
		r.Regions = append(r.Regions, region.figures(rules.MsPerSecond))
	}
	return r
}

type sums struct {
	players, matched  int
	wait, ping, extra float64
}

func (s *sums) add(other sums) {
	*s = sums{s.players + other.players, s.matched + other.matched, s.wait + other.wait, s.ping + other.ping, s.extra + other.extra}
}

func (s sums) cost(msPerSecond float64) float64 {
	return mean(s.extra+msPerSecond*s.wait+unmatchedMs*float64(s.players-s.matched), s.players)
}

func (s sums) figures(msPerSecond float64) Figures {
	return Figures{
		Players:   s.players,
		Cost:      rounded(s.cost(msPerSecond)),
		Wait:      rounded(mean(s.wait, s.players)),
		Ping:      rounded(mean(s.ping, s.matched)),
		ExtraPing: rounded(mean(s.extra, s.matched)),
		Unmatched: rounded(mean(100*float64(s.players-s.matched), s.players)),
	}
}

func mean(sum float64, n int) float64 { return sum / float64(max(n, 1)) }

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
