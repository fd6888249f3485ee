package runoff

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestEstimatesAreUnbiasedAndBeatAConstant(t *testing.T) {
	classic := casual(2, 6)
	classic.Policy = Classic
	for name, c := range map[string]struct {
		rules []*Rules
		gap   time.Duration
	}{
		"day":     {[]*Rules{casual(2, 6)}, 250 * time.Millisecond},
		"night":   {[]*Rules{casual(2, 6)}, 4 * time.Second},
		"classic": {[]*Rules{classic}, time.Second},
		"modes":   {[]*Rules{casual(2, 4), casual(2, 5)}, time.Second},
	} {
		g := newGame(9, 8, c.rules...)
		visits := g.play(1800, c.gap, func() {
			from := g.IntN(len(g.pools))
			g.enter(g.solo(), g.pools[from:from+1+g.IntN(len(g.pools)-from)]...)
		})
		visits = only(visits[400:1700], func(v *visit) bool { return v.estimate > 0 })
		median := slices.SortedFunc(slices.Values(visits), func(a, b *visit) int { return int(a.wait - b.wait) })[len(visits)/2].seconds()
		bias := mean(visits, func(v *visit) float64 { return v.estimate.Seconds() }) / mean(visits, (*visit).seconds)
		wrong := mean(visits, func(v *visit) float64 { return math.Abs(v.estimate.Seconds() - v.seconds()) })
		constant := mean(visits, func(v *visit) float64 { return math.Abs(median - v.seconds()) })
		if math.Abs(bias-1) > 0.1 || wrong >= constant {
			t.Errorf("%s: estimates are %.2f of the waits and %.1f s out, where a constant is %.1f s out", name, bias, wrong, constant)
		}
	}
}

func TestASoloLeftOverIsPromisedNoQuickMatch(t *testing.T) {
	r := casual(2, 3)
	r.Lineup.MinPlayers, r.Lineup.FillTime = 4, 3*time.Second
	s := newStory(t, r)
	s.arrive(s.solos(4, westerner...)...)
	s.pass(3 * time.Second)
	solo := s.arrive(s.party(1, westerner...))[0]
	if wait := s.Estimate(solo, s.now); len(s.matches) != 1 || wait < time.Minute {
		t.Errorf("after %d matches it is told to expect one in %v", len(s.matches), wait)
	}

	s.arrive(s.solos(3, westerner...)...)
	if wait := s.Estimate(solo, s.now); wait != r.Lineup.FillTime {
		t.Errorf("with enough for a short match it is told %v", wait)
	}
}

func TestAnEstimateGrowsWhenArrivalsStop(t *testing.T) {
	s := newStory(t, casual(2, 5))
	s.traffic(time.Minute, 100*time.Millisecond, westerner)
	last := s.arrive(s.party(1, westerner...))[0]
	before := s.Estimate(last, s.now)
	if s.pass(20 * time.Second); before > 2*time.Second || s.Estimate(last, s.now) < 20*time.Second {
		t.Errorf("it is told %v, and after a silence %v", before, s.Estimate(last, s.now))
	}
}

func TestAPreviewIsUnbiasedAndQueuesNobody(t *testing.T) {
	for _, teamSize := range []int{1, 5} {
		play := func(preview func(*Pool, *Ticket)) []*visit {
			g := newGame(10, 6, casual(2, teamSize))
			return g.play(1500, time.Second, func() {
				ticket := g.solo()
				preview(g.pools[0], ticket)
				g.enter(ticket, g.pools[0])
			})[500:1400]
		}
		var outlooks []Outlook
		visits := play(func(p *Pool, ticket *Ticket) {
			outlook, _ := p.Preview(ticket, ticket.Arrived)
			outlooks = append(outlooks, outlook)
		})
		waited, home := mean(visits, (*visit).seconds), 0
		if bias := mean(outlooks[500:1400], func(o Outlook) float64 { return o.Wait.Seconds() }) / waited; math.Abs(bias-1) > 0.1 {
			t.Errorf("teams of %d: previews are %.2f of the waits", teamSize, bias)
		}
		for i, v := range visits {
			if v.matched() && v.match.Datacenter == outlooks[500+i].Datacenter {
				home++
			}
		}
		if unseen := mean(play(func(*Pool, *Ticket) {}), (*visit).seconds); unseen != waited || home < len(visits)*6/10 {
			t.Errorf("teams of %d: %d play where they were told, and wait %v s against %v without previews", teamSize, home, waited, unseen)
		}
	}
}

func TestAPreviewOfAFreshPool(t *testing.T) {
	s := newStory(t, casual(2, 1))
	if _, ok := s.Preview(s.party(1, far, far, far), s.now); ok {
		t.Error("it has an outlook with no datacenter in reach")
	}
	if o, ok := s.Preview(s.party(1, easterner...), s.now); !ok || o.Datacenter != east || o.Wait < time.Minute {
		t.Errorf("the first player's outlook is %+v", o)
	}
	s.arrive(s.party(1, easterner...))
	if o, _ := s.Preview(s.party(1, easterner...), s.now); o.Wait != 0 {
		t.Errorf("the second player's outlook is %+v", o)
	}
}
