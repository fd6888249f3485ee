package backfill_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/backfill"
	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/runoff/lineup"
)

var everySignal = []backfill.Signal{
	occupancy,
	latency,
	{Kind: backfill.Skill, Weight: 1, Scale: 400},
	{Kind: backfill.Friends, Weight: 1},
	{Kind: backfill.Categorical, Weight: 1, Attribute: "language"},
	{Kind: backfill.Numeric, Weight: 1, Attribute: "level", Scale: 20},
	{Kind: backfill.Numeric, Weight: 1, Attribute: "minutes", Target: "0", Scale: 60},
}

func attributes(r *rand.Rand) map[string]string {
	all := map[string]string{"language": fmt.Sprint("tongue", r.IntN(8)), "level": fmt.Sprint(r.IntN(60)), "minutes": fmt.Sprint(r.IntN(90))}
	if r.IntN(10) == 0 {
		delete(all, "level")
	}
	return all
}

// eligible states the rules for a solo player in full.
func eligible(rules *lineup.Rules, s *seats.Server, t *backfill.Ticket) bool {
	if !s.Open() || s.Free() < 1 || s.Version != t.Version || t.Pings[s.Datacenter] > 180*ms {
		return false
	}
	me, others := t.Party.Players[0], slices.Collect(s.Seats())
	mean := func(players []*seats.Player, team int) (mean float64, n int) {
		for _, p := range players {
			if team < 0 || p.Team == team {
				mean, n = mean+p.Skill, n+1
			}
		}
		return mean / float64(n), n
	}
	gap := func(players []*seats.Player) float64 {
		a, m := mean(players, 0)
		b, n := mean(players, 1)
		if m == 0 || n == 0 {
			return 0
		}
		return math.Abs(a - b)
	}
	for _, p := range others {
		mine, theirs := me.Traits.Attributes[0], p.Traits.Attributes[0]
		if mine.Value != theirs.Value && (!mine.CrossPlay || !theirs.CrossPlay) {
			return false
		}
	}
	if skill, n := mean(others, -1); n > 0 && math.Abs(skill-me.Skill) > rules.Skill.Range {
		return false
	}
	for team := range rules.Teams {
		taken := slices.ContainsFunc(others, func(p *seats.Player) bool { return p.Team == team && p.Role == me.Traits.Roles[0] })
		if !taken && gap(append(others, &seats.Player{Player: me, Team: team})) <= max(rules.Skill.MaxTeamGap, gap(others)) {
			return true
		}
	}
	return false
}

// The twin filters every server, scores every one that is left, and sorts.
func TestAgainstALiteralTwin(t *testing.T) {
	rules := lineup.Rules{
		Teams: 2, TeamSize: 3, Attributes: []string{"platform"},
		Skill: &lineup.SkillRule{Range: 300, MaxTeamGap: 150},
		Roles: &lineup.RoleRule{Roles: []lineup.Role{{Name: "a", Seats: 1}, {Name: "b", Seats: 1}, {Name: "c", Seats: 1}}},
	}
	placed := 0
	rapid.Check(t, func(t *rapid.T) {
		signals := slices.Clone(everySignal)
		for i := range signals {
			signals[i].Weight = float64(rapid.IntRange(0, 4).Draw(t, "weight"))
		}
		q, r := newQueue(rules, signals...), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		someone := func() lineup.Player {
			platform := lineup.Attribute{Value: fmt.Sprint(r.IntN(4) / 3), CrossPlay: r.IntN(3) > 0}
			return lineup.Player{Skill: float64(1000 + r.IntN(800)), Traits: &lineup.Traits{Roles: []int{r.IntN(3)}, Attributes: []lineup.Attribute{platform}}}
		}
		for range 100 {
			dc := r.IntN(3)
			info := seats.Info{ID: fmt.Sprint(dc, "-", r.IntN(20)), Datacenter: datacenter.ID(dc), Capacity: 6, Closing: r.IntN(9) == 0, Attributes: attributes(r)}
			info.Version = []string{"", "", "", "beta"}[r.IntN(4)]
			var players []seats.Player
			for _, seat := range r.Perm(6)[:r.IntN(7)] {
				players = append(players, seats.Player{Player: someone(), Team: seat / 3, Role: seat % 3})
			}
			if s := q.servers.Server(info.ID); s != nil && len(s.Expected) > 0 {
				q.servers.Release(s.Expected[0].Player.ID)
			} else {
				q.report(info, players...)
			}

			ticket := q.ticket(someone())
			ticket.Attributes, ticket.Friends = attributes(r), []string{fmt.Sprint("0-", r.IntN(20), "/0"), fmt.Sprint("p", r.IntN(q.ids))}
			var want []float64
			for s := range q.servers.Live() {
				if score := 0.0; eligible(&rules, s, ticket) {
					for i, value := range q.Values(s, ticket) {
						score += signals[i].Weight * value
					}
					want = append(want, score)
				}
			}
			slices.Sort(want)
			slices.Reverse(want)
			got := q.Rank(ticket, 3, q.now)
			if !slices.EqualFunc(got, want[:min(3, len(want))], func(p backfill.Placement, score float64) bool {
				return math.Abs(p.Score-score) < 1e-9 && eligible(&rules, p.Server, ticket)
			}) {
				t.Fatalf("ranked %v, want scores %v", got, want)
			}
			if q.WeighsPing() {
				chooseAgreesWithCompare(t, q, ticket, datacenter.Ping(r.IntN(200))*ms)
			}
			if q.place(ticket) != "" {
				placed++
			}
		}
	})
	if placed == 0 {
		t.Fatal("no ticket was placed, so nothing was compared")
	}
}

// Choose skips the datacenters that cannot win, and Compare weighs them all.
func chooseAgreesWithCompare(t *rapid.T, q *queue, ticket *backfill.Ticket, limit datacenter.Ping) {
	terms := backfill.Terms{Limit: limit, Cost: func(id datacenter.ID) datacenter.Ping { return ticket.Pings[id] }}
	all, joins := q.Compare(ticket, terms, 1, q.now)
	if chosen := q.Choose(ticket, terms, q.now); joins != (chosen != nil) || joins && chosen[0].Server != all[0].Server {
		t.Fatalf("within %v it chose %+v, but the best is %+v", limit, chosen, all)
	}
}

// BenchmarkPlace finds the best server, reserves the seat, and gives back the
// one of a thousand placements before. It also checks a sample against a full scan.
func BenchmarkPlace(b *testing.B) {
	for _, c := range []struct {
		name        string
		signals     []backfill.Signal
		datacenters int
	}{{"built-in", everySignal[:4], 32}, {"with-3-studio-signals", everySignal, 32}, {"the-same-in-1-datacenter", everySignal, 1}} {
		for _, servers := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(c.name, "/", servers), func(b *testing.B) {
				q, r := newQueue(dozen, c.signals...), rand.New(rand.NewPCG(1, 2))
				for i := range servers {
					players, skill := make([]seats.Player, 1+r.IntN(11)), 1500+300*r.NormFloat64()
					for j := range players {
						players[j].Skill = skill + 50*r.NormFloat64()
					}
					q.report(seats.Info{ID: fmt.Sprint(i), Datacenter: datacenter.ID(i % c.datacenters), Capacity: 12, Attributes: attributes(r)}, players...)
				}
				tickets := make([]*backfill.Ticket, 1000)
				for i := range tickets {
					t := q.ticket(lineup.Player{Skill: 1500 + 300*r.NormFloat64()})
					t.Attributes, t.Pings = attributes(r), datacenter.Pings{datacenter.PingOf(10 + 50*r.Float64())}
					for range c.datacenters - 1 {
						t.Pings = append(t.Pings, datacenter.PingOf(10+290*r.Float64()))
					}
					tickets[i] = t
				}
				for i := 0; b.Loop(); i++ {
					t := tickets[i%len(tickets)]
					q.servers.Release(t.Party.Players[0].ID)
					if q.place(t) == "" {
						b.Fatal("not placed")
					}
				}
				b.ReportMetric(100*exact(q, c.signals, tickets[:20]), "%exact")
			})
		}
	}
}

// exact returns the share of tickets for which no server beats the one found.
func exact(q *queue, signals []backfill.Signal, tickets []*backfill.Ticket) (share float64) {
	for _, t := range tickets {
		found, _ := q.Best(t, q.now)
		best := 0.0
		for s := range q.servers.Live() {
			if score := 0.0; s.Free() > 0 && t.Pings[s.Datacenter] <= 180*ms {
				for i, value := range q.Values(s, t) {
					score += signals[i].Weight * value
				}
				best = max(best, score)
			}
		}
		if best-found.Score < 1e-9 {
			share += 1 / float64(len(tickets))
		}
	}
	return share
}
