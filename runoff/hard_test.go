package runoff

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/rules"
)

// A hardPool is traffic in which most searches are long, and fail.
type hardPool struct {
	name                 string
	rules                *Rules
	datacenters, tickets int
	gap                  time.Duration
	arrival              func(*rig) *Ticket
}

func hardPools() []hardPool {
	skilled := func(teams, teamSize int, gap float64) *Rules {
		r := casual(teams, teamSize)
		bySkill(&r.Lineup)
		r.Lineup.TeamGap = rules.Fixed(gap)
		return r
	}
	classic := func(r *Rules) *Rules {
		r.Policy = Classic
		return r
	}
	ranked := func() *Rules {
		r := skilled(2, 5, 50)
		r.Lineup.Roles, r.Lineup.Share = byRole(3), []rules.Share{{Name: "platform"}}
		return r
	}
	squad := func(g *rig) *Ticket { return g.strangers(1 + g.IntN(4)) }
	return []hardPool{
		{"50 teams of 4", skilled(50, 4, 50), 16, 6000, time.Second / 300, squad},
		{"50 teams of 4, classic", classic(skilled(50, 4, 50)), 16, 3000, time.Second / 300, squad},
		{"25 teams of 4", skilled(25, 4, 50), 16, 2000, time.Second / 100, squad},
		{"100v100 with no gap", skilled(2, 100, 0), 16, 1000, time.Second / 100, squad},
		{"few healers", ranked(), 16, 30_000, time.Second / 2000, (*rig).fewHealers},
		{"few healers, classic", classic(ranked()), 16, 10_000, time.Second / 2000, (*rig).fewHealers},
		{"1000 datacenters", casual(2, 6), 1000, 400, 0, (*rig).anywhere},
		{"1000 datacenters, classic", classic(casual(2, 6)), 1000, 400, 0, (*rig).anywhere},
		{"1000 datacenters and skill", skilled(2, 6, 5), 1000, 400, time.Second / 100, (*rig).anywhere},
	}
}

// strangers returns a party whose skills are unrelated.
func (g *rig) strangers(players int) *Ticket {
	t := g.ticket(g.now, players, g.places[g.IntN(len(g.places))])
	for i := range t.Players {
		t.Players[i].Skill = 1500 + 300*g.NormFloat64()
	}
	return t
}

func (g *rig) fewHealers() *Ticket {
	for {
		t := g.strangers(max(1, g.IntN(5)-1))
		platform := []rules.Choice{{Values: []string{fmt.Sprint(g.IntN(3))}, CrossPlay: g.IntN(2) == 0}}
		for i := range t.Players {
			role := []int{healer, tank, damage}[min(2, int(math.Ceil(float64(g.IntN(50))/9)))]
			traits := &rules.Traits{Roles: []int{role}, Choices: platform}
			for n := 5 * (g.IntN(5) / 4); n > 0; n-- {
				traits.Avoid = append(traits.Avoid, fmt.Sprint(g.IntN(g.serial)))
			}
			t.Players[i].Traits = traits
		}
		if g.pool.rules.Lineup.Admit(&t.Party) == nil {
			return t
		}
	}
}

// anywhere returns a player with a random ping to every datacenter.
func (g *rig) anywhere() *Ticket {
	pings := make(datacenter.Pings, g.pool.datacenters)
	for id := range pings {
		pings[id] = datacenter.PingOf(10 + 160*g.Float64())
	}
	return g.ticket(g.now, 1, pings)
}

// run feeds the pool so many tickets, lets them wait a while longer, and makes
// each call to Next through call.
func (h hardPool) run(tickets int, after time.Duration, call func(*rig) Match) *rig {
	g := &rig{world: newWorld(1, h.datacenters, 200), pool: NewPool(h.rules, h.datacenters), now: epoch}
	for range min(tickets, 8192) {
		g.places = append(g.places, g.pings())
	}
	pass := func(d time.Duration) {
		for end := g.now + d; g.now < end; g.now = min(max(g.now, g.pool.Wake()), end) {
			call(g)
		}
	}
	for range tickets {
		g.pool.Add(h.arrival(g), g.now)
		pass(h.gap)
	}
	pass(after)
	return g
}

// BenchmarkHardPools reports the calls to Next, the share of a core that they
// take, and the mean wait of those who are matched.
func BenchmarkHardPools(b *testing.B) {
	for _, h := range hardPools() {
		b.Run(h.name, func(b *testing.B) {
			for b.Loop() {
				var calls []time.Duration
				var busy, waited time.Duration
				matched := 0
				g := h.run(h.tickets, 10*time.Second, func(g *rig) Match {
					start := time.Now()
					m, _ := g.pool.Next(g.now)
					took := time.Since(start)
					calls, busy = append(calls, took), busy+took
					for _, t := range m.Tickets {
						matched, waited = matched+1, waited+g.now-t.Arrived
					}
					return m
				})
				slices.Sort(calls)
				b.ReportMetric(float64(calls[len(calls)-1].Microseconds()), "longest-µs")
				b.ReportMetric(float64(calls[len(calls)*999/1000].Microseconds()), "p99.9-µs")
				b.ReportMetric(busy.Seconds()/(g.now-epoch).Seconds(), "cores")
				b.ReportMetric(float64(busy)/float64(g.pool.work), "ns/work")
				b.ReportMetric(float64(matched)/float64(h.tickets), "matched")
				b.ReportMetric(waited.Seconds()/float64(max(1, matched)), "wait-s")
			}
		})
	}
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it has one goroutine, and is slow under the race detector")
	}
}
