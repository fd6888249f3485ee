package runoff

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/forecast"
)

// A game is some pools under random arrivals, driven as a registry would drive them.
type game struct {
	*world
	pools    []*Pool
	now      time.Duration
	visits   []*visit
	waiting  []*visit
	patience func() time.Duration // nil if nobody gives up
	unheard  bool                 // the pools are not told that a player gave up
}

// A visit is one ticket's time in a game.
type visit struct {
	entries  []*Ticket
	pools    []*Pool
	leaves   time.Duration // unless it is matched first
	estimate time.Duration // on arrival; zero if it was matched at once
	wait     time.Duration
	match    *Match // nil if it had none
	pool     *Pool  // of that match
}

func newGame(seed uint64, datacenters int, rules ...*Rules) *game {
	g := &game{world: newWorld(seed, datacenters, 300), now: epoch}
	for _, r := range rules {
		g.pools = append(g.pools, NewPool(r, datacenters))
	}
	return g
}

func (g *game) solo() *Ticket { return g.ticket(g.now, 1, g.pings()) }

// play has so many tickets arrive at a mean interval, and returns their visits.
func (g *game) play(tickets int, gap time.Duration, arrive func()) []*visit {
	first := len(g.visits)
	for range tickets {
		g.pass(scale(gap, g.ExpFloat64()))
		arrive()
	}
	return g.visits[first:]
}

// playSolos is play, for a game of one pool and no further rules.
func (g *game) playSolos(tickets int, gap time.Duration) []*visit {
	return g.play(tickets, gap, func() { g.enter(g.solo(), g.pools[0]) })
}

func (g *game) enter(t *Ticket, pools ...*Pool) *visit {
	t.ID = strconv.Itoa(len(g.visits))
	v := &visit{entries: entriesOf(t, len(pools)), pools: pools, leaves: g.now + pools[0].rules.Timeout}
	if g.patience != nil {
		v.leaves = min(v.leaves, g.now+g.patience())
	}
	g.visits, g.waiting = append(g.visits, v), append(g.waiting, v)
	for i, p := range pools {
		p.Add(v.entries[i], g.now)
	}
	if g.pass(0); v.match == nil {
		v.estimate = pools[0].Estimate(t, g.now)
	}
	return v
}

func (g *game) pass(d time.Duration) {
	for end := g.now + d; ; {
		next := g.settle()
		if g.now == end {
			return
		}
		g.now = min(next, end)
	}
}

// settle does all that is due, and returns when more will be.
func (g *game) settle() time.Duration {
	for _, v := range slices.Clone(g.waiting) {
		if v.leaves <= g.now {
			g.leave(v)
		}
	}
	for {
		due := slices.IndexFunc(g.pools, func(p *Pool) bool { return p.Wake() <= g.now })
		if due < 0 {
			break
		}
		m, _ := g.pools[due].Next(g.now)
		for _, t := range m.Tickets {
			i, _ := strconv.Atoi(t.ID)
			g.visits[i].match, g.visits[i].pool = &m, g.pools[due]
			g.leave(g.visits[i])
		}
	}
	next := Never
	for _, p := range g.pools {
		next = min(next, p.Wake())
	}
	for _, v := range g.waiting {
		next = min(next, v.leaves)
	}
	return next
}

func (g *game) leave(v *visit) {
	v.wait, g.waiting = g.now-v.entries[0].Arrived, only(g.waiting, func(u *visit) bool { return u != v })
	for i, p := range v.pools {
		if v.match == nil && v.wait < p.rules.Timeout && !g.unheard {
			p.GiveUp(v.entries[i], g.now)
		} else {
			p.Remove(v.entries[i])
		}
	}
}

func mean[T any](items []T, measure func(T) float64) (total float64) {
	for _, item := range items {
		total += measure(item)
	}
	return total / float64(len(items))
}

func part[T any](items []T, holds func(T) bool) float64 {
	return float64(len(only(items, holds))) / float64(len(items))
}

func (v *visit) seconds() float64 { return v.wait.Seconds() }
func (v *visit) matched() bool    { return v.match != nil }

// extraMs returns the ping over its best, or what it lost by having no match.
func (v *visit) extraMs() float64 {
	if v.match == nil {
		return forecast.UnmatchedMs
	}
	pings := v.entries[0].Pings
	return (pings[v.match.Datacenter] - slices.Min(pings)).Milliseconds()
}

// distance returns how far its skill was from the mean of its match.
func (v *visit) distance() float64 {
	if v.match == nil {
		return 0
	}
	return math.Abs(v.entries[0].Skill() - mean(v.match.Tickets, (*Ticket).Skill))
}

func meanCost(visits []*visit, msPerSecond, msPerSkill float64) float64 {
	return mean(visits, func(v *visit) float64 { return v.extraMs() + msPerSecond*v.seconds() + msPerSkill*v.distance() })
}

func pingsOf(ms ...float64) (pings datacenter.Pings) {
	for _, ping := range ms {
		pings = append(pings, datacenter.PingOf(ping))
	}
	return pings
}
