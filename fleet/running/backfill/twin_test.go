package backfill_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/backfill"
	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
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

// keeps states the limits between players in full, for a solo who has waited so long.
func keeps(r *lineup.Rules, s *seats.Server, me rules.Player, now, waited time.Duration) bool {
	others := slices.Collect(s.Seats())
	for i, rule := range r.Share {
		for _, p := range others {
			mine, theirs := me.Traits.Choices[i], p.Traits.Choices[i]
			if rule.Ms == 0 && !dropped(rule.DropAfter, waited) && mine.Values[0] != theirs.Values[0] && (!mine.CrossPlay || !theirs.CrossPlay) {
				return false
			}
		}
	}
	for _, n := range r.Near {
		reach := func(waited time.Duration) float64 {
			switch {
			case dropped(n.DropAfter, waited):
				return math.Inf(1)
			case waited >= n.Range.Over:
				return n.Range.End
			}
			return n.Range.Start
		}
		for _, p := range others {
			if n.Mutual && math.Abs(number(n, p.Player)-number(n, me)) > min(reach(waited), reach(now-p.Since)) {
				return false
			}
		}
		if fromMean(n, me, others) > reach(waited) {
			return false
		}
	}
	return !slices.ContainsFunc(others, func(p *seats.Player) bool {
		return slices.Contains(me.Traits.Avoid, p.ID) || slices.Contains(p.Traits.Avoid, me.ID)
	})
}

func dropped(after rules.Drop, waited time.Duration) bool {
	return after > 0 && waited >= time.Duration(after)
}

func number(n rules.Near, p rules.Player) float64 {
	return append([]float64{p.Skill, 0}, p.Traits.Numbers...)[n.Number]
}

func fromMean(n rules.Near, me rules.Player, others []*seats.Player) (distance float64) {
	for _, p := range others {
		distance += number(n, p.Player) - number(n, me)
	}
	return math.Abs(distance) / float64(max(1, len(others)))
}

// wishes states what they cost a solo, in milliseconds.
func wishes(r *lineup.Rules, s *seats.Server, me rules.Player, waited time.Duration) (ms float64) {
	others := slices.Collect(s.Seats())
	for _, n := range r.Near {
		if !dropped(n.DropAfter, waited) {
			ms += n.Ms * fromMean(n, me, others)
		}
	}
	for i, rule := range r.Share {
		for _, p := range others {
			if mine := me.Traits.Choices[i]; !dropped(rule.DropAfter, waited) && !mine.CrossPlay && mine.Values[0] != p.Traits.Choices[i].Values[0] {
				ms += rule.Ms / float64(len(others))
			}
		}
	}
	return ms
}

// randomRules has skill, a platform and roles, and some of a studio's own rules.
func randomRules(r *rand.Rand) lineup.Rules {
	l := lineup.Rules{
		Teams: 2, TeamSize: 3, TeamGap: rules.Fixed(150),
		Set:   rules.Set{Share: []rules.Share{{Name: "platform"}}, Near: []rules.Near{{Name: "skill", Range: rules.Fixed(300)}}},
		Roles: &lineup.RoleRule{Roles: []lineup.Role{{Name: "a", Seats: 1}, {Name: "b", Seats: 1}, {Name: "c", Seats: 1}}},
	}
	drop := func() rules.Drop { return rules.Drop(time.Duration(r.IntN(2)) * 20 * time.Second) }
	for i := range r.IntN(3) {
		l.Near = append(l.Near, rules.Near{
			Number: rules.FirstOwn + rules.Number(i), Range: rules.Stepped(3.01, rules.Step{After: 10 * time.Second, To: 6.01}),
			Mutual: r.IntN(2) == 0, Ms: float64(r.IntN(3)), DropAfter: drop(),
		})
	}
	for range r.IntN(3) {
		l.Share = append(l.Share, []rules.Share{{Ms: 40, DropAfter: drop()}, {DropAfter: rules.Drop(20 * time.Second)}}[r.IntN(2)])
	}
	return l
}

// eligible states the rules for a solo player in full.
func eligible(r *lineup.Rules, s *seats.Server, t *backfill.Ticket, now time.Duration) bool {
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
	if !keeps(r, s, me, now, now-t.Party.Arrived) {
		return false
	}
	for team := range r.Teams {
		taken := slices.ContainsFunc(others, func(p *seats.Player) bool { return p.Team == team && p.Role == me.Traits.Roles[0] })
		if !taken && gap(append(others, &seats.Player{Player: me, Team: team})) <= max(r.TeamGap.End, gap(others)) {
			return true
		}
	}
	return false
}

// The twin filters every server, scores every one that is left, and sorts.
func TestAgainstALiteralTwin(t *testing.T) {
	placed := 0
	rapid.Check(t, func(t *rapid.T) {
		signals := slices.Clone(everySignal)
		for i := range signals {
			signals[i].Weight = float64(rapid.IntRange(0, 4).Draw(t, "weight"))
		}
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		drawn := randomRules(r)
		q := newQueue(drawn, signals...)
		someone := func() rules.Player {
			traits := &rules.Traits{Roles: []int{r.IntN(3)}, Numbers: []float64{float64(r.IntN(10)), float64(r.IntN(10))}, Avoid: []string{fmt.Sprint("p", r.IntN(100))}}
			for range drawn.Share {
				traits.Choices = append(traits.Choices, rules.Choice{Values: []string{fmt.Sprint(r.IntN(4) / 3)}, CrossPlay: r.IntN(3) > 0})
			}
			return rules.Player{Skill: float64(1000 + r.IntN(800)), Traits: traits}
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
			waited := time.Duration(r.IntN(3)) * 10 * time.Second
			ticket.Party.Arrived -= waited
			var want []float64
			for s := range q.servers.Live() {
				if eligible(&drawn, s, ticket, q.now) {
					// A millisecond is worth what it is in latency, and ten times that where no friend is.
					score := -wishes(&drawn, s, ticket.Party.Players[0], waited) * cmp.Or(signals[1].Weight, 1) / 250
					if q.Values(s, ticket)[3] == 0 {
						score *= 10
					}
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
				return math.Abs(p.Score-score) < 1e-9 && eligible(&drawn, p.Server, ticket, q.now)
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
					t := q.ticket(rules.Player{Skill: 1500 + 300*r.NormFloat64()})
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
