package runoff

import (
	"math"
	"slices"

	"github.com/caucus/caucus/datacenter"
)

const (
	// upkeep is the part of a datacenter's cost in waiting that it must save in
	// ping to stand. It is under one because neighbours help to fill its matches.
	upkeep = 0.75
	// strandedMs is what a player with nowhere to play loses, besides the wait.
	strandedMs = 100
	// doubtMs is what each arrival that thinning skipped is presumed to lose, so
	// that no datacenter falls for want of having been sampled.
	doubtMs = 5
)

// A census is a standing runoff under way. It finds which datacenters the
// pool's traffic can sustain.
//
// A datacenter in use holds (N-1)/2 waiting players on average, whatever its
// traffic. That is its cost. Its benefit is the ping that its voters would lose
// at their next choice. The one with the least benefit is eliminated, and its
// votes transfer, for as long as it does not cover its cost.
type census struct {
	rules    *Rules
	seconds  float64 // covered by the papers
	doubt    float64
	papers   []paper
	read     int // papers
	standing []datacenter.ID
	votes    []int   // seats, by datacenter
	loss     []int64 // seats times ping, by datacenter
	result   forecast
}

// A paper is one sample of the history, and its two best standing choices.
type paper struct {
	pings         datacenter.Pings
	seats         int
	first, second datacenter.ID
}

// recount holds the standing runoff if one is due, and reports whether the
// forecast is up to date.
func (p *Pool) recount() bool {
	if h := &p.history; p.census == nil {
		if p.now < h.due {
			return true
		}
		h.follow(p.now)
		h.schedule(p.now, p.rules.fewest())
		if h.seats < p.rules.fewest() {
			p.adopt(forecast{})
			return true
		}
		p.census = p.newCensus()
	}
	for !p.census.finished() {
		if p.tired() {
			return false
		}
		p.work += p.census.step()
	}
	p.adopt(p.census.result)
	p.census = nil
	return true
}

func (p *Pool) adopt(f forecast) {
	p.forecast = f
	if p.rules.Policy == Runoff {
		p.reviewAll()
	}
}

func (p *Pool) newCensus() *census {
	h := &p.history
	c := &census{
		rules:    p.rules,
		seconds:  h.span(p.now),
		doubt:    doubtMs * float64(h.stride-1),
		papers:   make([]paper, len(h.arrivals)),
		standing: make([]datacenter.ID, p.datacenters),
		votes:    make([]int, p.datacenters),
		loss:     make([]int64, p.datacenters),
		result:   newForecast(p.rules, h, p.now, p.datacenters),
	}
	for i, a := range h.arrivals {
		c.papers[i] = paper{pings: a.Pings, seats: a.Seats}
	}
	for id := range c.standing {
		c.standing[id] = datacenter.ID(id)
	}
	return c
}

func (c *census) finished() bool { return len(c.result.tiers) == cap(c.result.tiers) }

// step reads one paper, eliminates one datacenter or settles one tier, and
// returns the work that took.
//
// A thinner tier of players sustains fewer datacenters, but they fall in the
// same order, so one count serves every tier.
func (c *census) step() int {
	if c.read < len(c.papers) {
		c.cast(&c.papers[c.read])
		c.read++
		return len(c.standing)
	}
	share := tierShare(len(c.result.tiers))
	weakest, least := nowhere, math.Inf(1)
	for _, id := range c.standing {
		if merit := c.merit(id, share); merit <= least {
			weakest, least = id, merit
		}
	}
	if len(c.standing) > 1 && least < upkeep {
		return 10*len(c.standing) + c.eliminate(weakest)
	}

	tier := tier{standing: slices.Clone(c.standing), rate: make([]float64, len(c.votes))}
	for _, id := range c.standing {
		tier.rate[id] = share * max(float64(c.votes[id]), c.doubt/doubtMs/2) / c.seconds
	}
	if len(c.result.tiers) == 0 {
		c.survey()
	}
	c.result.tiers = append(c.result.tiers, tier)
	return len(c.votes)
}

// merit returns a datacenter's benefit over its cost, for a share of the players.
func (c *census) merit(id datacenter.ID, share float64) float64 {
	r := c.rules
	benefit := share * (float64(c.loss[id])/float64(datacenter.Millisecond) + c.doubt) / c.seconds
	cost := r.urgency(r.fill(share*float64(c.votes[id])/c.seconds)) * float64(r.Lineup.Size()-1) / 2
	if cost == 0 {
		return math.Inf(1)
	}
	return benefit / cost
}

// cast finds a paper's two best standing choices, and counts it.
func (c *census) cast(p *paper) {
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

func (c *census) count(p *paper, seats int) {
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

func (c *census) eliminate(out datacenter.ID) (work int) {
	c.standing = slices.DeleteFunc(c.standing, func(id datacenter.ID) bool { return id == out })
	for i := range c.papers {
		if p := &c.papers[i]; p.first == out || p.second == out {
			c.count(p, -p.seats)
			c.cast(p)
			work += len(c.standing)
		}
	}
	return work + len(c.papers)
}

// survey records what operators and fleets are told of each datacenter.
func (c *census) survey() {
	loads := c.result.loads
	for id := range loads {
		loads[id].Host = datacenter.ID(id)
	}
	for _, id := range c.standing {
		loads[id].Standing = true
	}
	moved, most := map[[2]datacenter.ID]int{}, make([]int, len(loads))
	for _, p := range c.papers {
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
