package runoff

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/rules"
)

func TestAPenaltyCountsInChoosingButNotAgainstMaxPing(t *testing.T) {
	for _, policy := range []Policy{Runoff, Classic} {
		r := casual(2, 1)
		r.Policy, r.Penalties = policy, pingsOf(15, 0, 0)
		s := newStory(t, r)
		s.played(central, s.arrive(s.solos(2, 20, 34, far)...))
		s.played(west, s.arrive(s.solos(2, 20, 36, far)...))
		s.played(west, s.arrive(s.solos(2, 180, 181, far)...))

		ticket := s.arrive(s.party(1, 20, 30, 181))[0]
		if got := []datacenter.Ping{r.Cost(ticket, west), r.Cost(ticket, central), r.Cost(ticket, east)}; !slices.Equal(got, []datacenter.Ping{350, 300, datacenter.Unreachable}) {
			t.Errorf("the costs are %v", got)
		}
		if ballot := s.Explain(ticket, s.now).Ballot; len(ballot) != 2 || ballot[1].Datacenter != west || ballot[1].Ping != 200 || ballot[1].Cost != 350 {
			t.Errorf("the ballot is %+v", ballot)
		}
	}
}

func TestAPenaltyMovesTheStandingRunoffAndTheLoad(t *testing.T) {
	for penalty, home := range map[float64]datacenter.ID{0: west, 10: west, 30: central} {
		r := casual(2, 5)
		r.Penalties = pingsOf(penalty, 0, 0)
		s := newStory(t, r)
		s.traffic(time.Minute, 200*time.Millisecond, westerner)
		ticket := s.arrive(s.party(1, westerner...))[0]
		if load := s.LoadOn(home); ticket.Home() != home || !load.Standing || load.Waiting != 1 || load.Rate < 4 || s.LoadOn(1-home).Standing {
			t.Errorf("with a penalty of %v the home is %d, and the loads are %+v", penalty, ticket.Home(), loadsOf(s.Pool))
		}
	}
}

func TestAPartyIsWeighedByItsMeanAndLimitedByItsWorst(t *testing.T) {
	for worst, want := range map[float64]datacenter.ID{170: west, 190: central} {
		s := newStory(t, casual(2, 5))
		parties := []*Ticket{s.party(5, worst, 90, far), s.party(5, worst, 90, far)}
		for _, party := range parties {
			party.SetMeanPings(pingsOf(50, 80, far))
		}
		s.played(want, s.arrive(parties...))
	}
}

func TestPatienceIsMeasuredFromThoseWhoAreMatchedToo(t *testing.T) {
	g := newGame(1, 6, casual(2, 6))
	g.patience = func() time.Duration { return 10*time.Second + scale(50*time.Second, g.ExpFloat64()) }
	g.playSolos(3000, time.Second)
	hazard := g.pools[0].forecast.Patience.Hazard
	if early, late := hazard(5*time.Second), (hazard(15*time.Second)+hazard(20*time.Second)+hazard(25*time.Second))/3; early > 0 || math.Abs(late-0.02) > 0.006 {
		t.Errorf("%.4f give up each second at first and %.4f later, want none and 0.02", early, late)
	}
}

func TestImpatientPlayersAreMatchedSooner(t *testing.T) {
	play := func(unheard bool) []*visit {
		r := casual(2, 4)
		r.MsPerSecond = 0.2
		g := newGame(2, 12, r)
		g.unheard = unheard
		g.patience = func() time.Duration { return scale(40*time.Second, math.Exp(0.7*g.NormFloat64())) }
		return g.playSolos(2000, time.Second)[300:]
	}
	priced, ignored := play(false), play(true)
	lost := func(visits []*visit) float64 { return 1 - part(visits, (*visit).matched) }
	if lost(priced) > 0.7*lost(ignored) || meanCost(priced, 0.2, 0) > 0.95*meanCost(ignored, 0.2, 0) {
		t.Errorf("%.2f give up at a cost of %.1f, against %.2f at %.1f when that is ignored",
			lost(priced), meanCost(priced, 0.2, 0), lost(ignored), meanCost(ignored, 0.2, 0))
	}
}

func pricedSkill(teamSize int, msPerSkill float64) *Rules {
	r := casual(2, teamSize)
	bySkill(&r.Lineup)
	r.Lineup.Skill().Ms = msPerSkill
	return r
}

func TestAPlayerAloneSitsThroughNoWidening(t *testing.T) {
	r := pricedSkill(1, 0.2)
	r.Lineup.TeamGap = rules.Fixed(math.Inf(1))
	s := newStory(t, r)
	s.played(west, s.arrive(withSkill(1500, s.solos(1, westerner...))...), s.arrive(withSkill(2100, s.solos(1, westerner...))...))

	s.arrive(withSkill(1500, s.solos(1, westerner...))...)
	s.arrive(withSkill(2101, s.solos(1, westerner...))...)
	if s.pass(r.Timeout); len(s.matches) > 0 {
		t.Error("the price overrode the widest range")
	}
}

func TestAPlayerInACrowdHoldsOutForACloseMatch(t *testing.T) {
	distance := func(msPerSkill float64, gap time.Duration) float64 {
		return mean(newGame(3, 1, pricedSkill(2, msPerSkill)).playSolos(600, gap)[200:], (*visit).distance)
	}
	crowd, few, cheap := distance(0.2, 100*time.Millisecond), distance(0.2, 10*time.Second), distance(0.02, 100*time.Millisecond)
	if crowd > few/3 || crowd > cheap/2 {
		t.Errorf("the distance in skill is %.0f in a crowd, %.0f among few, and %.0f in a crowd at a tenth of the price", crowd, few, cheap)
	}
}

func TestPricingSkillCostsLessThanWidening(t *testing.T) {
	for _, price := range []float64{0.05, 0.2} {
		cost := func(told float64) float64 {
			return meanCost(newGame(4, 3, pricedSkill(2, told)).playSolos(1000, time.Second)[200:], 1, price)
		}
		if priced, widening := cost(price), cost(0); priced > widening {
			t.Errorf("at %v ms a point the cost is %.1f, against %.1f by widening", price, priced, widening)
		}
	}
}

func TestThePriceOfPingChoosesTheHost(t *testing.T) {
	const ms = datacenter.Millisecond
	for name, c := range map[string]struct {
		good, bad datacenter.Ping
		a, b      datacenter.Pings
		want      datacenter.ID
	}{
		"every millisecond alike":   {0, 0, datacenter.Pings{5 * ms, 75 * ms}, datacenter.Pings{140 * ms, 75 * ms}, 0},
		"a bad ping counts double":  {0, 120 * ms, datacenter.Pings{5 * ms, 75 * ms}, datacenter.Pings{140 * ms, 75 * ms}, 1},
		"a good one hardly counts":  {50 * ms, 0, datacenter.Pings{5 * ms, 45 * ms}, datacenter.Pings{80 * ms, 60 * ms}, 1},
		"but it still breaks a tie": {50 * ms, 0, datacenter.Pings{45 * ms, 5 * ms}, datacenter.Pings{60 * ms, 60 * ms}, 1},
		"max_ping is the real ping": {0, 20 * ms, datacenter.Pings{181 * ms, 180 * ms}, datacenter.Pings{5 * ms, 180 * ms}, 1},
	} {
		r, w := casual(2, 1), newWorld(1, 2, 0)
		r.GoodPing, r.BadPing = c.good, c.bad
		p := NewPool(r, 2)
		p.Add(w.ticket(epoch, 1, c.a), epoch)
		p.Add(w.ticket(epoch, 1, c.b), epoch)
		if matches := drain(p, epoch); len(matches) != 1 || matches[0].Datacenter != c.want {
			t.Errorf("%s: %+v, want one match at %d", name, matches, c.want)
		}
	}
}
