package runoff

import (
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/runoff/forecast"
)

// In busyWest, central is as near as makes no difference.
func busyWest(t *testing.T, every time.Duration) *story {
	s := newStory(t, casual(2, 3))
	s.traffic(400*every, every, []float64{20, 20.1, far})
	return s
}

func TestOnlyInHeavyTrafficIsATicketALocal(t *testing.T) {
	for every, local := range map[time.Duration]bool{5 * time.Millisecond: true, 100 * time.Millisecond: false} {
		s := busyWest(t, every)
		s.arrive(s.solos(3, far, far, 20)...) // so that the pool has enough to vote
		here := s.arrive(s.solos(3, 20, 20.1, 170)...)[0]
		if e := s.Explain(here, s.now); e.Local != local || e.Ballot[1].Accepted == local || e.Fill == 0 {
			t.Errorf("with a player every %v: %+v", every, e)
		}
	}
}

func TestALocalWhoIsLeftOverVotesInFull(t *testing.T) {
	s := busyWest(t, 5*time.Millisecond)
	locals := s.arrive(s.solos(3, 20, 20.1, far)...)
	others := s.arrive(s.solos(3, far, 20, far)...)
	s.blocked(locals[0], Blocker{Cause: Local})
	s.pass(3 * time.Second)
	s.played(central, locals, others)
}

func TestAnOutageSendsNoLocalAway(t *testing.T) {
	s := busyWest(t, 5*time.Millisecond)
	locals := s.arrive(s.solos(3, 20, 20.1, far)...)
	s.arrive(s.solos(3, far, 20, far)...)
	rate := s.forecast.Rate

	s.now += 10 * time.Second
	s.SkipOutage(s.now-10*time.Second, s.now)
	s.pass(10 * time.Millisecond)
	if e := s.Explain(locals[0], s.now); !e.Local || s.forecast.Rate < rate*0.9 {
		t.Errorf("it expects %.0f a second, and did %.0f: %+v", s.forecast.Rate, rate, e)
	}
	s.played(west, locals, s.arrive(s.solos(3, 20, 20.1, far)...))
}

func TestLocalsTakeAVisitorFromAQuietHome(t *testing.T) {
	s := busyWest(t, 5*time.Millisecond)
	visitor := s.arrive(s.party(1, 25, far, 20))
	s.played(west, visitor, s.arrive(s.solos(5, 20, 20.1, far)...))
}

func TestABacklogWithNoHistoryPlaysAtHome(t *testing.T) {
	c := newCore(queueKinds()[0], 8)
	for range 5000 {
		c.enter((*Pool).Return, c.now)
	}
	away := 0
	for _, m := range drain(c.pool, c.now) {
		away += len(only(m.Tickets, func(t *Ticket) bool { return t.Pings[m.Datacenter] > slices.Min(t.Pings) }))
	}
	if c.pool.Len() > 100 || away > 100 {
		t.Errorf("%d are left, and %d played away from home", c.pool.Len(), away)
	}
}

func TestLocalsPlayInWaves(t *testing.T) {
	c := newCore(queueKinds()[2], 8)
	for range 3000 {
		for _, p := range c.pools {
			p.forecast.Waves = forecast.Waves{Strength: 1, Span: time.Second}
		}
		c.serve(1)
	}
	if c.matched < 2000 {
		t.Errorf("%d of 3,000 played", c.matched)
	}
}
