package bench

import (
	"math"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

const (
	// unmatchedMs is what going without a match costs, besides the wait.
	unmatchedMs = 100
	// waitBins divide the timeout, for percentiles.
	waitBins = 3000
)

// An outcome is how one ticket's wait ended.
type outcome struct {
	*ticket
	matched bool
	wait    time.Duration // if it was matched; any other waits for as long as it would
	host    datacenter.ID
	skill   float64   // its match's mean
	match   []*ticket // all of it
}

func meanSkillOf(group []*ticket) float64 {
	total, players := 0.0, 0
	for _, t := range group {
		for i := range t.players {
			total += t.players[i].skill
		}
		players += len(t.players)
	}
	return total / float64(players)
}

func (t *ticket) foreignIn(group []*ticket) float64 {
	if t.language == 0 {
		return 0
	}
	others, foreign := -1, 0
	for _, u := range group {
		if others += len(u.players); u.language != t.language {
			foreign += len(u.players)
		}
	}
	return float64(foreign) / float64(max(1, others))
}

// sums are totals whose Wait is over all players, matched or not.
type sums struct {
	ledger.Totals
	other float64 // the matched players' costs in penalties, wishes and the price of ping
}

// A tally adds up one policy's day, in memory that does not grow with the players.
type tally struct {
	day     *day
	timeout float64 // seconds
	all     sums
	hours   []sums
	regions []sums
	kinds   []kind
	byKind  []sums
	waits   histogram // in parts of the timeout
	extras  histogram // in whole milliseconds
	hosting *Hosting  // nil without running servers

	// Players, for Visits.
	newcomers, rematched int
	metAgain             float64
}

func newTally(d *day) *tally {
	kinds := d.kinds()
	return &tally{
		day: d, timeout: d.Queue.Rules.Timeout.Seconds(), kinds: kinds,
		hours: make([]sums, d.Hours), regions: make([]sums, len(d.regions)), byKind: make([]sums, len(kinds)),
	}
}

func (t *tally) add(o outcome) {
	hour, counted := t.day.hourOf(o.arrived)
	if !counted {
		return
	}
	timeout := t.day.Queue.Rules.Timeout
	if !o.matched {
		o.wait = o.stays(timeout)
	}
	if o.number == 0 {
		t.newcomers += len(o.players)
	} else if o.matched {
		t.rematched, t.metAgain = t.rematched+len(o.players), t.metAgain+float64(len(o.players))*o.metAgain()
	}
	for i := range o.players {
		p := &o.players[i]
		count := func(sum *sums) {
			sum.Wait += o.wait.Seconds()
			switch {
			case o.matched:
				sum.AddSeat(model.Seat{Ping: p.pings[o.host], Best: p.best})
				sum.other += t.otherCost(o, p)
			case o.wait < timeout:
				sum.Cancelled++
			default:
				sum.Expired++
			}
		}
		count(&t.all)
		count(&t.hours[hour])
		count(&t.regions[p.region])
		for k, kind := range t.kinds {
			if kind.has(o.ticket, p) {
				count(&t.byKind[k])
			}
		}
		t.waits.add(o.wait.Seconds() / t.timeout * waitBins)
		if o.matched {
			t.extras.add((p.pings[o.host] - p.best).Milliseconds())
		}
	}
}

func (t *tally) otherCost(o outcome, p *player) float64 {
	cost := msPerSkill(t.day.Queue) * math.Abs(p.skill-o.skill)
	if o.language > 0 {
		cost += msPerLanguage(t.day.Queue) * o.foreignIn(o.match)
	}
	if r := &t.day.Queue.Rules; r.GoodPing+r.BadPing > 0 {
		ping := p.pings[o.host]
		cost += float64(r.PingPrice(ping)-r.PingPrice(p.best)-int(ping-p.best)) / float64(datacenter.Millisecond)
	}
	if t.day.Penalties != nil {
		cost += t.day.Penalties[o.host]
	}
	return cost
}

func (t *tally) result(policy string) Result {
	rules := t.day.Queue.Rules
	r := Result{
		Policy: policy, Figures: t.figures(t.all, rules.MsPerSecond), Hosting: t.hosting,
		WaitP95: rounded(t.waits.p95() / waitBins * t.timeout), ExtraPingP95: t.extras.p95(),
	}
	if t.day.Returns != nil {
		r.Visits = &Visits{
			Matches:  rounded(float64(t.all.Matched) / float64(max(t.newcomers, 1))),
			Repeated: rounded(100 * t.metAgain / float64(max(t.rematched, 1))),
		}
	}
	for _, hour := range t.hours {
		r.Hours = append(r.Hours, t.figures(hour, rules.MsPerSecond))
	}
	for _, region := range t.regions {
		r.Regions = append(r.Regions, t.figures(region, rules.MsPerSecond))
	}
	for _, kind := range t.byKind {
		r.Kinds = append(r.Kinds, t.figures(kind, rules.MsPerSecond))
	}
	return r
}

func (t *tally) figures(sum sums, msPerSecond float64) Figures {
	unmatched := sum.Cancelled + sum.Expired
	players := float64(max(sum.Matched+unmatched, 1))
	return Figures{
		Players:   sum.Matched + unmatched,
		Cost:      rounded((sum.ExtraPing + sum.other + msPerSecond*sum.Wait + unmatchedMs*float64(unmatched)) / players),
		Wait:      rounded(sum.Wait / players),
		Ping:      rounded(sum.Mean(sum.Ping)),
		ExtraPing: rounded(sum.Mean(sum.ExtraPing)),
		Unmatched: rounded(100 * float64(unmatched) / players),
		GaveUp:    rounded(100 * float64(sum.Cancelled) / players),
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
