package runoff

import (
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
)

const west, central, east datacenter.ID = 0, 1, 2

// far is a ping beyond any max_ping.
const far = 999

// A story is a pool of three datacenters, driven as a registry would drive it.
type story struct {
	*testing.T
	*Pool
	world   *world
	now     time.Duration
	matches []Match
}

func newStory(t *testing.T, r *Rules) *story {
	return &story{T: t, Pool: NewPool(r, 3), world: newWorld(1, 0, 0), now: epoch}
}

func (s *story) party(players int, ms ...float64) *Ticket {
	return s.world.ticket(s.now, players, pingsOf(ms...))
}

func (s *story) solos(n int, ms ...float64) (tickets []*Ticket) {
	for range n {
		tickets = append(tickets, s.party(1, ms...))
	}
	return tickets
}

func withSkill(skill float64, tickets []*Ticket) []*Ticket {
	for _, t := range tickets {
		t.Players[0].Skill = skill
	}
	return tickets
}

func withRole(role int, tickets []*Ticket) []*Ticket {
	for _, t := range tickets {
		t.Players[0].Traits = roleTraits[role]
	}
	return tickets
}

// arrive adds tickets one at a time, and matches after each.
func (s *story) arrive(tickets ...*Ticket) []*Ticket {
	for _, t := range tickets {
		s.Add(t, s.now)
		s.pass(0)
	}
	return tickets
}

func (s *story) pass(d time.Duration) {
	for end := s.now + d; ; s.now = min(s.Wake(), s.NextSample(), end) {
		if s.matches = append(s.matches, drain(s.Pool, s.now)...); s.NextSample() <= s.now {
			s.Sample(s.now)
		}
		if s.now == end {
			return
		}
	}
}

// traffic has a player with each set of pings arrive at every interval. It then
// sends away those still waiting, and forgets the matches.
func (s *story) traffic(lasting, every time.Duration, places ...[]float64) {
	var all []*Ticket
	for range lasting / every {
		for _, ms := range places {
			all = append(all, s.arrive(s.party(1, ms...))...)
			s.pass(every / time.Duration(len(places)))
		}
	}
	for _, t := range all {
		s.Remove(t)
	}
	s.matches = nil
}

// played expects one match since it was last called, of these tickets.
func (s *story) played(at datacenter.ID, tickets ...[]*Ticket) Match {
	s.Helper()
	if len(s.matches) != 1 {
		s.Fatalf("%d matches, want one", len(s.matches))
	}
	m, want := s.matches[0], slices.Concat(tickets...)
	if m.Datacenter != at || !slices.Equal(m.Tickets, want) {
		s.Fatalf("%v played at %d, want %v at %d", ids(m.Tickets), m.Datacenter, ids(want), at)
	}
	s.matches = nil
	return m
}

func (s *story) blocked(t *Ticket, want Blocker) {
	s.Helper()
	if len(s.matches) > 0 {
		s.Fatalf("%v played, want no match", ids(s.matches[0].Tickets))
	}
	if got := s.Blocker(t, s.now); got != want {
		s.Fatalf("blocked by %+v, want %+v", got, want)
	}
}
