package runoff

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

// A jam is many tickets that cannot play, and a few, in the same lanes, that can.
type jam struct {
	name  string
	rules func() *Rules
	depth int
	make  func(s *story, depth int) (stuck, able []*Ticket)
}

func skilledParty(s *story, players int, skill float64) *Ticket {
	t := s.party(players, westerner...)
	for i := range t.Players {
		t.Players[i].Skill = skill
	}
	return t
}

func times(n int, ticket func(i int) *Ticket) (tickets []*Ticket) {
	for i := range n {
		tickets = append(tickets, ticket(i))
	}
	return tickets
}

func fixedRange(teams, teamSize int, gap float64) func() *Rules {
	return func() *Rules {
		r := casual(teams, teamSize)
		r.Lineup.Near, r.Lineup.TeamGap = []rules.Near{{Name: "skill", Range: rules.Fixed(150)}}, rules.Fixed(gap)
		return r
	}
}

func withRoles(rules func() *Rules) func() *Rules {
	return func() *Rules {
		r := rules()
		r.Lineup.Roles = byRole(1)
		return r
	}
}

func plain(teamSize int) func() *Rules {
	return func() *Rules { return casual(2, teamSize) }
}

// supports returns the tanks and healers of a match.
func supports(s *story, ms ...float64) []*Ticket {
	return slices.Concat(withRole(tank, s.solos(2, ms...)), withRole(healer, s.solos(2, ms...)))
}

var jams = []jam{
	{"team gap, whole teams", fixedRange(2, 5, 0.1), 500, func(s *story, depth int) (stuck, able []*Ticket) {
		order := s.world.Perm(depth)
		return times(depth, func(i int) *Ticket { return skilledParty(s, 5, 1500+0.28*float64(order[i])) }),
			times(2, func(int) *Ticket { return skilledParty(s, 5, 1550.26) })
	}},
	{"team gap, solos", fixedRange(4, 1, 0.1), 200, func(s *story, depth int) (stuck, able []*Ticket) {
		order := s.world.Perm(depth)
		return times(depth, func(i int) *Ticket { return skilledParty(s, 1, 1500+0.5*float64(order[i])) }),
			times(4, func(int) *Ticket { return skilledParty(s, 1, 1550.25) })
	}},
	{"all avoid one another", plain(1), 190, func(s *story, depth int) (stuck, able []*Ticket) {
		stuck, able = s.solos(depth, westerner...), s.solos(2, westerner...)
		for i, t := range stuck {
			avoid := ids(able)
			for j := range depth / 2 {
				avoid = append(avoid, stuck[(i+1+j)%depth].ID)
			}
			t.Players[0].Traits = &rules.Traits{Avoid: avoid}
		}
		return stuck, able
	}},
	{"all avoid one tank", withRoles(plain(3)), 300, func(s *story, depth int) (stuck, able []*Ticket) {
		able, stuck = supports(s, westerner...), s.solos(depth, westerner...)
		for _, t := range stuck {
			t.Players[0].Traits = &rules.Traits{Roles: []int{damage}, Avoid: []string{able[1].ID}}
		}
		able = append(able, withRole(damage, s.solos(2, westerner...))...)
		return stuck, able
	}},
	{"party sizes and skill range", fixedRange(2, 5, 1000), 600, func(s *story, depth int) (stuck, able []*Ticket) {
		return times(depth, func(int) *Ticket { return skilledParty(s, 3, 1500) }),
			times(4, func(i int) *Ticket { return skilledParty(s, 2+i/2, 1790-float64(i/2)*145) })
	}},
	{"roles and skill range", withRoles(fixedRange(2, 3, 1000)), 1000, func(s *story, depth int) (stuck, able []*Ticket) {
		return withSkill(1500, withRole(damage, s.solos(depth, westerner...))),
			slices.Concat(withSkill(1790, supports(s, westerner...)), withSkill(1645, withRole(damage, s.solos(2, westerner...))))
	}},
	{"roles and pings", withRoles(plain(3)), 1000, func(s *story, depth int) (stuck, able []*Ticket) {
		return withRole(damage, s.solos(depth, 20, far, far)),
			slices.Concat(supports(s, far, 20, far), withRole(damage, s.solos(2, 20, 60, far)))
	}},
	{"attributes within parties", func() *Rules {
		r := casual(2, 3)
		r.Lineup.Share = []rules.Share{{Name: "platform"}}
		return r
	}, 500, func(s *story, depth int) (stuck, able []*Ticket) {
		on := func(crossPlay bool, platforms ...string) func(int) *Ticket {
			return func(int) *Ticket {
				t := s.party(len(platforms), westerner...)
				for i, platform := range platforms {
					t.Players[i].Traits = &rules.Traits{Choices: []rules.Choice{{Values: []string{platform}, CrossPlay: crossPlay}}}
				}
				return t
			}
		}
		return times(depth, on(true, "pc", "console")), slices.Concat(times(2, on(false, "pc")), times(2, on(true, "pc", "pc")))
	}},
}

// Those who can play come last, or at random places, or the first half of them
// comes first.
func TestTheStuckHoldUpNobody(t *testing.T) {
	skipIfShort(t)
	for _, j := range jams {
		for seed := range 12 {
			r := j.rules()
			if r.Policy = Policy(seed % 2); r.Policy == Classic && j.name == "roles and pings" {
				continue // the stuck outvote them, as the published algorithm has it
			}
			t.Run(fmt.Sprintf("%s/%d", j.name, seed), func(t *testing.T) {
				s := newStory(t, r)
				s.world = newWorld(uint64(seed), 0, 0)
				queue, able := j.make(s, j.depth)
				for i, ticket := range able {
					first := len(queue)
					if i < len(able)/2 {
						first = 0
					}
					queue = slices.Insert(queue, []int{len(queue), s.world.IntN(len(queue)), first}[seed/2%3], ticket)
				}
				for _, ticket := range queue {
					ticket.Arrived = s.now
					s.Add(ticket, s.now)
					s.now += time.Millisecond
				}
				start := s.now
				for len(s.matches) == 0 && s.now-start < 20*time.Second {
					s.pass(100 * time.Millisecond)
				}
				if len(s.matches) != 1 || !slices.Contains(s.matches[0].Tickets, able[0]) {
					t.Fatalf("%d matches after %v, want one of %v", len(s.matches), s.now-start, ids(able))
				}
			})
		}
	}
}

func TestNewcomersToAStuckLanePlayAtOnce(t *testing.T) {
	s := newStory(t, fixedRange(2, 5, 10)())
	s.arrive(times(9, func(i int) *Ticket { return skilledParty(s, 5, 1500+15*float64(i)) })...)
	for range 10 {
		s.pass(time.Second)
		s.played(west, s.arrive(skilledParty(s, 5, 1640), skilledParty(s, 5, 1640)))
	}
}

func TestAJamDeeperThanTheExtraVotersPassesThrough(t *testing.T) {
	s := newStory(t, withRoles(plain(3))())
	able := s.arrive(supports(s, far, 20, far)...)
	for _, ticket := range withRole(damage, s.solos(3*s.maxExtras(), 20, far, far)) {
		s.Add(ticket, s.now)
	}
	last := s.arrive(withRole(damage, s.solos(2, 20, 60, far))...)
	s.pass(stuckAfter + 3*extraTurn)
	if s.played(central, able, last); s.reviews.Len() > s.maxExtras()+32 {
		t.Errorf("%d vote", s.reviews.Len())
	}
}

func TestAPoolThatCannotPlayFallsSilent(t *testing.T) {
	for _, j := range jams {
		for _, policy := range []Policy{Runoff, Classic} {
			r := j.rules()
			r.Policy = policy
			s := newStory(t, r)
			stuck, _ := j.make(s, 50)
			for _, ticket := range stuck {
				s.Add(ticket, s.now)
			}
			if s.pass(2 * restAfter); len(s.matches) > 0 || s.Wake() != Never {
				t.Errorf("%s, policy %d: %d matches, and a wake in %v", j.name, policy, len(s.matches), s.Wake()-s.now)
			}
		}
	}
}

// Tickets come and go and datacenters fail between any two calls, however far a
// round has got. No call runs long, and each match is of tickets still waiting.
func TestHardPoolsPauseAndResume(t *testing.T) {
	skipIfShort(t)
	for _, h := range hardPools() {
		t.Run(h.name, func(t *testing.T) {
			paused, matches := 0, 0
			var gone []*Ticket
			h.gap = min(h.gap, time.Millisecond)
			h.run(min(h.tickets/2, 600), 100*time.Millisecond, func(g *rig) Match {
				p, before := g.pool, g.pool.work
				m, ok := p.Next(g.now)
				if work := p.work - before; work > 4*workPerCall {
					t.Fatalf("a call did %d units of work", work)
				}
				for _, ticket := range m.Tickets {
					if slices.Contains(gone, ticket) || !p.usable[m.Datacenter] || ticket.Pings[m.Datacenter] > p.rules.MaxPing {
						t.Fatalf("ticket %s may not play at %d", ticket.ID, m.Datacenter)
					}
				}
				if ok {
					matches++
				}
				if p.election != nil && p.election.round.active {
					switch paused++; paused % 16 {
					case 0:
						gone = append(gone, p.Oldest())
						p.Remove(p.Oldest())
					case 4:
						back := p.Oldest()
						p.Remove(back)
						*back = Ticket{ID: back.ID, Party: back.Party, Pings: slices.Clone(back.Pings)}
						slices.Reverse(back.Pings)
						p.Return(back, g.now)
					case 8:
						id := datacenter.ID(g.IntN(4))
						p.SetUsable(id, !p.usable[id], g.now)
					}
				}
				return m
			})
			if paused == 0 && matches == 0 {
				t.Error("no round paused, and none made a match")
			}
		})
	}
}

// The oldest ticket cannot play, so each count goes on long after it finds a group.
func TestRemovalsCannotSpoilEveryRound(t *testing.T) {
	r := casual(2, 6)
	r.Policy = Classic
	g := newRig(r, 100)
	p := g.pool
	p.budget = 2000
	for i := range 200 {
		ticket := g.anywhere()
		if ticket.Pings[0] = datacenter.Unreachable; i == 0 {
			ticket.Pings = datacenter.NoPings(100)
			ticket.Pings[0] = 0
		}
		p.Add(ticket, g.now)
	}
	for range 5000 {
		if _, ok := p.Next(g.now); ok {
			return
		}
		if p.election != nil && p.election.round.active && len(p.election.classic.best.voters) > 0 && !p.election.classic.best.voters[0].removed {
			anchor := p.election.classic.best.voters[0].Ticket
			p.Remove(anchor)
			p.Return(anchor, g.now)
		}
	}
	t.Error("every round was spoiled")
}

func TestTheLongestBlockerOutlastsTheLatest(t *testing.T) {
	expect := func(s *story, ticket *Ticket, latest Cause, longest Blocker) {
		t.Helper()
		if now, most := s.Blocker(ticket, s.now), s.LongestBlocker(ticket, s.now); now.Cause != latest || most != longest {
			t.Errorf("blocked by %+v, and longest by %+v; want %+v", now, most, longest)
		}
	}
	uneven := Blocker{Cause: Rule, Rule: lineup.TeamGap}

	s := newStory(t, fixedRange(2, 5, 10)())
	party := s.arrive(skilledParty(s, 5, 1600))[0]
	solos := s.arrive(withSkill(1500, s.solos(5, westerner...))...)
	s.pass(299 * time.Second)
	s.Remove(party)
	s.pass(time.Second)
	expect(s, solos[0], TooFew, uneven)

	s = newStory(t, fixedRange(2, 5, 10)())
	party = s.arrive(skilledParty(s, 5, 1600), skilledParty(s, 5, 1500))[0]
	s.pass(200 * time.Second)
	for id := range datacenter.ID(3) {
		s.SetUsable(id, false, s.now)
	}
	s.pass(100 * time.Second)
	expect(s, party, NoDatacenter, uneven)
	s.pass(time.Hour) // only the wait within the timeout counts
	expect(s, party, NoDatacenter, uneven)

	s = newStory(t, casual(2, 1))
	s.SetUsable(west, false, s.now)
	stranded := s.arrive(s.party(1, 20, far, far), s.party(1, far, far, 20))[0]
	s.pass(200 * time.Second)
	s.SetUsable(west, true, s.now)
	s.pass(100 * time.Second)
	expect(s, stranded, Scattered, Blocker{Cause: NoDatacenter})

	s = newStory(t, casual(2, 1))
	lone := s.arrive(s.party(1, 20, far, far))[0]
	s.pass(250 * time.Second)
	s.arrive(s.party(1, far, far, 20))
	s.pass(50 * time.Second)
	expect(s, lone, Scattered, Blocker{Cause: TooFew, Have: 1, Need: 2})
}
