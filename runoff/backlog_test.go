package runoff

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

// A core drives some pools on a clock that their counted work moves on, as on a processor of their own.
type core struct {
	*rig
	kind    queueKind
	pools   []*Pool
	matched int
}

// A queueKind is some rules, and the players who come to them.
type queueKind struct {
	name    string
	rules   []*Rules // with several, a ticket enters some of them
	arrival func(*rig) *Ticket
}

func newCore(kind queueKind, datacenters int) *core {
	c := &core{rig: newRig(kind.rules[0], datacenters), kind: kind}
	c.gap = time.Second / 4000
	c.replacePools()
	return c
}

func (c *core) replacePools() {
	c.pools = nil
	for _, r := range c.kind.rules {
		c.pools = append(c.pools, NewPool(r, len(c.datacenters)))
	}
	c.pool = c.pools[0]
}

// enter queues a ticket in one of the pools, and in each of the others with even odds.
func (c *core) enter(queue func(*Pool, *Ticket, time.Duration), arrived time.Duration) {
	first := c.IntN(len(c.pools))
	pools := only(c.pools, func(p *Pool) bool { return p == c.pools[first] || c.IntN(2) == 0 })
	t := c.kind.arrival(c.rig)
	t.Arrived = arrived
	for i, entry := range entriesOf(t, len(pools)) {
		queue(pools[i], entry, c.now)
	}
}

func (c *core) work() (all time.Duration) {
	for _, p := range c.pools {
		all += p.Work()
	}
	return all
}

// runUntil gives the pools their turns until an instant.
func (c *core) runUntil(end time.Duration) {
	for c.now < end {
		wake := end
		for _, p := range c.pools {
			if p.Wake() <= c.now {
				before := p.Work()
				m, _ := p.Next(c.now)
				c.now, c.matched = c.now+p.Work()-before, c.matched+len(m.Tickets)
				for _, t := range m.Tickets {
					for _, entry := range t.linked() {
						entry.details.pool.Remove(entry)
					}
				}
			}
		}
		for _, p := range c.pools {
			wake = min(wake, p.Wake())
		}
		c.now = max(c.now, wake)
	}
}

// serve has so many tickets arrive, whether or not the pools keep up.
func (c *core) serve(tickets int) {
	for due := c.now; tickets > 0; tickets-- {
		c.enter((*Pool).Add, c.now)
		due += c.gap
		c.runUntil(due)
	}
}

func (c *core) setUsable(usable bool, every int) {
	for _, p := range c.pools {
		for id := 0; id < p.datacenters; id += every {
			p.SetUsable(datacenter.ID(id), usable, c.now)
		}
	}
}

// An outage leaves a backlog of so many tickets.
type outage struct {
	name  string
	cause func(c *core, tickets int)
}

var outages = []outage{
	{"stall", func(c *core, tickets int) {
		for c.now += time.Duration(tickets) * c.gap; tickets > 0; tickets-- {
			c.now++
			c.enter((*Pool).Add, c.now)
		}
	}},
	{"takeover", func(c *core, tickets int) { // with no history, so every ticket is open
		c.replacePools()
		for ; tickets > 0; tickets-- {
			c.enter((*Pool).Return, c.now-time.Duration(tickets)*c.gap)
		}
	}},
	{"drain", func(c *core, tickets int) {
		c.setUsable(false, 1)
		c.serve(tickets)
		c.setUsable(true, 1)
	}},
	{"fleet", func(c *core, tickets int) { // only half of it comes back
		c.setUsable(false, 1)
		c.serve(tickets)
		c.setUsable(true, 2)
	}},
}

// A clearance is what each ticket of a backlog cost, until four in five had played.
type clearance struct {
	work    time.Duration // counted
	elapsed time.Duration // on the pools' clock, which includes their rests
	took    time.Duration // on the wall's
}

func (o outage) clear(t testing.TB, kind queueKind, tickets int) clearance {
	c := newCore(kind, 8)
	c.serve(2000)
	o.cause(c, tickets)
	runtime.GC()
	work, from, began := c.work(), c.now, time.Now()
	for c.matched = 0; c.matched < tickets*4/5; c.runUntil(c.now + 100*time.Microsecond) {
		if c.now-from > time.Minute {
			t.Fatalf("%d of %d played in a minute", c.matched, tickets)
		}
	}
	n := time.Duration(c.matched)
	return clearance{(c.work() - work) / n, (c.now - from) / n, time.Since(began) / n}
}

func queueKinds() []queueKind {
	with := func(teams, teamSize int, change func(*lineup.Rules)) []*Rules {
		r := casual(teams, teamSize)
		change(&r.Lineup)
		return []*Rules{r}
	}
	classic := func(r *Rules) []*Rules {
		r.Policy = Classic
		return []*Rules{r}
	}
	stating := func(state func(*rig, *Ticket) rules.Traits) func(*rig) *Ticket {
		return func(g *rig) *Ticket {
			t := g.solo()
			t.Players[0].Traits = new(state(g, t))
			return t
		}
	}
	speaker := stating(func(g *rig, _ *Ticket) rules.Traits {
		return rules.Traits{Choices: []rules.Choice{{Values: []string{fmt.Sprint(g.IntN(1 + g.IntN(5)))}, CrossPlay: g.IntN(3) == 0}}}
	})
	party := func(g *rig) *Ticket { return g.ticket(g.now, max(1, g.IntN(8)-4), g.places[g.IntN(len(g.places))]) }
	var modes []*Rules
	for teamSize := 3; teamSize <= 6; teamSize++ {
		modes = append(modes, withMaps(teamSize))
		bySkill(&modes[teamSize-3].Lineup)
	}
	return []queueKind{
		{"plain", []*Rules{casual(2, 6)}, (*rig).solo},
		{"ranked", []*Rules{ranked()}, (*rig).mixed},
		{"game", modes, func(g *rig) *Ticket { return listing(party(g), g.someOf(sixMaps...)) }},
		{"classic", classic(casual(2, 6)), (*rig).solo},
		{"classic-ranked", classic(ranked()), (*rig).mixed},
		{"priced-skill", []*Rules{pricedSkill(6, 0.2)}, (*rig).solo},
		{"cross-play", with(2, 6, func(r *lineup.Rules) { r.Share = []rules.Share{{Name: "platform"}} }), speaker},
		{"language", with(2, 6, func(r *lineup.Rules) { r.Share = []rules.Share{{Name: "language", Ms: 40}} }), speaker},
		{"squads", with(10, 4, func(r *lineup.Rules) { bySkill(r); r.MinPlayers, r.FillTime = 24, time.Minute }), party},
		{"sides", with(0, 0, func(r *lineup.Rules) { r.TeamSizes = []int{1, 4} }), func(g *rig) *Ticket {
			t := g.solo()
			t.Sides = []rules.Sides{0, 1, 2, 2, 2, 2}[g.IntN(6)]
			return t
		}},
		{"level-gap-avoid", with(2, 6, func(r *lineup.Rules) {
			r.Near = []rules.Near{{Name: "level", Number: rules.FirstOwn, Range: rules.Fixed(10), Mutual: true}}
			r.MaxPingGap = 40 * datacenter.Millisecond
		}), stating(func(g *rig, t *Ticket) rules.Traits {
			return rules.Traits{Numbers: []float64{float64(g.IntN(50))}, Pings: t.Pings, Avoid: []string{fmt.Sprint(g.serial - 1 - g.IntN(50))}}
		})},
	}
}

func TestADeeperBacklogCostsNoMoreForEachTicket(t *testing.T) {
	skipIfShort(t)
	for _, kind := range queueKinds() {
		for _, o := range outages {
			t.Run(kind.name+"/"+o.name, func(t *testing.T) {
				shallow, deep := o.clear(t, kind, 2000), o.clear(t, kind, 16_000)
				// A stall looks like a surge, in which players who have wishes hold out for more.
				if most := 2 * shallow.work; deep.work > most && (kind.name != "priced-skill" || deep.work > most+most/8) {
					t.Errorf("a ticket took %v among 2,000 and %v among 16,000", shallow.work, deep.work)
				}
			})
		}
	}
}

func TestAPoolRecoversFromAStallWhilePlayersKeepComing(t *testing.T) {
	skipIfShort(t)
	const perSecond, seconds = 4000, 5
	c := newCore(queueKinds()[2], 32)
	c.serve(seconds * perSecond)
	usual := seconds*perSecond - c.matched
	outages[0].cause(c, seconds*perSecond)
	c.serve(perSecond)
	if waiting := (2*seconds+1)*perSecond - c.matched; waiting > usual*5/4 {
		t.Errorf("%d wait a second later, and %d did before", waiting, usual)
	}
}

// BenchmarkClearing compares what a ticket costs in a backlog of 200,000 and in one of 2,000.
func BenchmarkClearing(b *testing.B) {
	for _, kind := range queueKinds() {
		for _, o := range outages {
			b.Run(kind.name+"/"+o.name, func(b *testing.B) {
				for b.Loop() {
					shallow := []clearance{o.clear(b, kind, 2000), o.clear(b, kind, 2000), o.clear(b, kind, 2000)}
					slices.SortFunc(shallow, func(x, y clearance) int { return cmp.Compare(x.took, y.took) })
					deep := o.clear(b, kind, 200_000)
					b.ReportMetric(float64(deep.took), "ns/ticket")
					b.ReportMetric(float64(deep.took)/float64(shallow[1].took), "×time")
					b.ReportMetric(float64(deep.work)/float64(shallow[1].work), "×work")
					b.ReportMetric(1/deep.elapsed.Seconds(), "tickets/s")
				}
			})
		}
	}
}
