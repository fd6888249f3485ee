package runoff

import (
	"math"
	"slices"

	"github.com/caucus/caucus/datacenter"
)

const (
	// minBenefitRatio is the part of a datacenter's cost in waiting that it must save in
	// ping to stand. It is under one because neighbours help to fill its matches.
	minBenefitRatio = 0.75
	// strandedMs is what a player with nowhere to play loses, besides the wait.
	strandedMs = 100
	// unsampledLossMs is what each arrival that thinning skipped is presumed to lose, so
	// that no datacenter falls for want of having been sampled.
	unsampledLossMs = 5
)

// A standingRunoff finds, a step at a time, which datacenters the pool's traffic
// can sustain.
//
// A datacenter in use holds (N-1)/2 waiting players on average, whatever its
// traffic. That is its cost. Its benefit is the ping that its voters would lose
// at their next choice. The one with the least benefit is eliminated, and its
// votes transfer, for as long as it does not cover its cost.
type standingRunoff struct {
	rules         *Rules
	seconds       float64 // covered by the samples
	unsampledLoss float64
	samples       []sample
	read          int // samples
	standing      []datacenter.ID
	votes         []int   // seats, by datacenter
	loss          []int64 // seats times ping, by datacenter
	result        forecast
}

// A sample is one arrival of the history, and its two best standing choices.
type sample struct {
	pings         datacenter.Pings
	seats         int
	first, second datacenter.ID
}

// recount holds the standing runoff if one is due, and reports whether the
// forecast is up to date.
func (p *Pool) recount() bool {
	if h := &p.history; p.standing == nil {
		if p.now < h.due {
			return true
		}
		h.followRateChange(p.now)
		h.schedule(p.now, p.rules.fewest())
		if h.seats < p.rules.fewest() {
			p.adopt(forecast{})
			return true
		}
		p.standing = p.newStandingRunoff()
	}
	for !p.standing.finished() {
		if p.overBudget() {
			return false
		}
		p.work += p.standing.step()
	}
	p.adopt(p.standing.result)
	p.standing = nil
	return true
}

func (p *Pool) adopt(f forecast) {
	p.forecast = f
	if p.rules.Policy == Runoff {
		p.reviewAll()
	}
}

func (p *Pool) newStandingRunoff() *standingRunoff {
	h := &p.history
	c := &standingRunoff{
		rules:         p.rules,
		seconds:       h.span(p.now),
		unsampledLoss: unsampledLossMs * float64(h.stride-1),
		samples:       make([]sample, len(h.arrivals)),
		standing:      make([]datacenter.ID, p.datacenters),
		votes:         make([]int, p.datacenters),
		loss:          make([]int64, p.datacenters),
		result:        newForecast(p.rules, h, p.now, p.datacenters),
	}
	for i, a := range h.arrivals {
		c.samples[i] = sample{pings: a.Pings, seats: a.Seats}
	}
	for id := range c.standing {
		c.standing[id] = datacenter.ID(id)
	}
	return c
}

func (c *standingRunoff) finished() bool { return len(c.result.tiers) == cap(c.result.tiers) }

// step reads one sample, eliminates one datacenter or settles one tier, and
// returns the work that took.
//
// A thinner tier of players sustains fewer datacenters, but they fall in the
// same order, so one count serves every tier.
func (c *standingRunoff) step() int {
	if c.read < len(c.samples) {
		c.cast(&c.samples[c.read])
		c.read++
		return len(c.standing)
	}
	share := tierShare(len(c.result.tiers))
	weakest, least := nowhere, math.Inf(1)
	for _, id := range c.standing {
		if ratio := c.benefitRatio(id, share); ratio <= least {
			weakest, least = id, ratio
		}
	}
	if len(c.standing) > 1 && least < minBenefitRatio {
		return 10*len(c.standing) + c.eliminate(weakest)
	}

	tier := tier{standing: slices.Clone(c.standing), rate: make([]float64, len(c.votes))}
	for _, id := range c.standing {
		tier.rate[id] = share * max(float64(c.votes[id]), c.unsampledLoss/unsampledLossMs/2) / c.seconds
	}
	if len(c.result.tiers) == 0 {
		c.recordLoads()
	}
	c.result.tiers = append(c.result.tiers, tier)
	return len(c.votes)
}

// benefitRatio returns a datacenter's benefit over its cost, for a share of the players.
func (c *standingRunoff) benefitRatio(id datacenter.ID, share float64) float64 {
	r := c.rules
	benefit := share * (float64(c.loss[id])/float64(datacenter.Millisecond) + c.unsampledLoss) / c.seconds
	cost := r.urgency(r.fill(share*float64(c.votes[id])/c.seconds)) * float64(r.Lineup.Size()-1) / 2
	if cost == 0 {
		return math.Inf(1)
	}
	return benefit / cost
}

// cast finds a sample's two best standing choices, and counts it.
func (c *standingRunoff) cast(p *sample) {
	first, second := nowhere, nowhere
	best, next := int(c.rules.MaxPing)+1, int(c.rules.MaxPing)+1
	for _, id := range c.standing {
		if ping := int(p.pings[id]); ping < best {
			first, second, best, next = id, first, ping, best
		} else if ping < next {
			second, next = id, ping
		}
	}
	p.first, p.second = first, second
	c.count(p, p.seats)
}

func (c *standingRunoff) count(p *sample, seats int) {
	if p.first == nowhere {
		return
	}
	loss := strandedMs*int64(datacenter.Millisecond) + price(c.rules.Timeout, c.rules.MsPerSecond)
	if p.second != nowhere {
		loss = int64(p.pings[p.second] - p.pings[p.first])
	}
	c.votes[p.first] += seats
	c.loss[p.first] += int64(seats) * loss
}

func (c *standingRunoff) eliminate(out datacenter.ID) (work int) {
	c.standing = slices.DeleteFunc(c.standing, func(id datacenter.ID) bool { return id == out })
	for i := range c.samples {
		if p := &c.samples[i]; p.first == out || p.second == out {
			c.count(p, -p.seats)
			c.cast(p)
			work += len(c.standing)
		}
	}
	return work + len(c.samples)
}

// recordLoads records what operators and fleets are told of each datacenter.
func (c *standingRunoff) recordLoads() {
	loads := c.result.loads
	for id := range loads {
		loads[id].Host = datacenter.ID(id)
	}
	for _, id := range c.standing {
		loads[id].Standing = true
	}
	moved, most := map[[2]datacenter.ID]int{}, make([]int, len(loads))
	for _, p := range c.samples {
		from, _ := p.pings.Best()
		to := p.first
		if to == nowhere {
			to = from
		}
		loads[to].Rate += float64(p.seats) / c.seconds
		if from != to {
			route := [2]datacenter.ID{from, to}
			if moved[route] += p.seats; moved[route] > most[from] {
				loads[from].Host, most[from] = to, moved[route]
			}
		}
	}
}
