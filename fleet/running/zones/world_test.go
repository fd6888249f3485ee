package zones_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/zones"
)

// expect checks how many players have moved, and in how many groups all now are.
func (g *game) expect(t *testing.T, moved, groups int) {
	t.Helper()
	if stats := g.world.Stats(); stats.Moved != moved || stats.Groups != groups || stats.Migrating != 0 {
		t.Fatalf("%+v, want %d moved and %d groups", stats, moved, groups)
	}
	for _, s := range g.servers {
		if page := g.seats.Server(s.ID); !s.dead && (len(s.players) > capacity || page.Locked || len(page.Players) != len(s.players)) {
			t.Fatalf("server %s has %d players, the registry says %d, locked: %v", s.ID, len(s.players), len(page.Players), page.Locked)
		}
	}
}

// until runs until the server's migration is in that phase.
func (g *game) until(t *testing.T, server string, phase zones.Phase) {
	t.Helper()
	for range 1000 {
		if g.step(); g.world.Migration(server) != nil && g.world.Migration(server).Phase == phase {
			return
		}
	}
	t.Fatal("no migration reached that phase")
}

func ring() *game {
	g := newGame(worldOf(10))
	for i, id := range []string{"a", "b", "c"} {
		g.server(id, slices.Concat(times(6, i), times(6, (i+1)%3))...)
	}
	return g
}

func TestTheFewerMoveToTheMore(t *testing.T) {
	g := newGame(worldOf(10))
	g.server("a", times(2, 0)...)
	b := g.server("b", times(7, 0)...)
	g.run(5 * time.Second)
	if g.expect(t, 2, 1); len(b.players) != 9 {
		t.Fatalf("b has %d players", len(b.players))
	}
}

func TestTwoFullServersSwap(t *testing.T) {
	g := newGame(worldOf(10))
	g.server("a", append(times(11, 0), 1)...)
	g.server("b", append(times(11, 1), 0)...)
	g.run(5 * time.Second)
	g.expect(t, 2, 2)
}

func TestARingOfFullServersIsOneExchange(t *testing.T) {
	g := ring()
	g.run(5 * time.Second)
	if g.expect(t, 18, 3); len(g.ended) != 1 {
		t.Fatalf("it took %d migrations", len(g.ended))
	}
}

func TestIfOneServerOfARingRefusesNobodyMoves(t *testing.T) {
	g := ring()
	g.byID["c"].refuses = true
	g.until(t, "c", zones.Offered)
	g.step()
	if g.expect(t, 0, 6); len(g.ended) != 1 || g.ended[0].Phase != zones.Aborted {
		t.Fatalf("migrations: %+v", g.ended)
	}
}

func TestAServerDiesBeforeTheCommit(t *testing.T) {
	g := ring()
	g.until(t, "c", zones.Offered)
	g.byID["c"].dead = true
	g.run(g.config.Deadline)
	if m := g.ended[0]; m.Phase != zones.Aborted || g.world.Stats().Moved != 0 || g.seats.Server("c") != nil {
		t.Fatalf("the migration is %+v, and the dead server %+v", m, g.seats.Server("c"))
	}
	g.run(time.Minute) // the other two are free to go on without it
	if g.world.Stats().Moved != 12 {
		t.Fatalf("%+v", g.world.Stats())
	}
}

func TestAServerDiesAfterTheCommit(t *testing.T) {
	g := ring()
	g.until(t, "c", zones.Committed)
	g.byID["c"].dead = true
	g.run(g.config.Deadline + time.Second)

	// Six arrive. The dead server's six are lost with it, and the six who were
	// bound for it keep their seats unless the arrivals have them.
	m := g.ended[0]
	for _, move := range m.Moves {
		var on []string
		for _, s := range g.servers {
			if !s.dead && s.find(move.Player.ID) != nil {
				on = append(on, s.ID)
			}
		}
		if len(on) > 1 || move.Stranded != (len(on) == 0) {
			t.Errorf("%s is on %v, stranded: %v", move.Player.ID, on, move.Stranded)
		}
	}
	g.expect(t, 6, g.world.Stats().Groups)
}

func TestAPlayerWhoseDestinationDiesKeepsTheirSeat(t *testing.T) {
	g := newGame(worldOf(10))
	a, b := g.server("a", 0), g.server("b", 0, 0)
	g.until(t, "a", zones.Committed)
	b.dead = true
	g.run(g.config.Deadline + time.Second)
	if g.expect(t, 0, 1); len(a.players) != 1 || g.world.Stats().Stranded != 0 {
		t.Fatalf("a has %d players; %+v", len(a.players), g.world.Stats())
	}
}

func TestAMigrationSurvivesAFailoverInEitherPhase(t *testing.T) {
	for _, phase := range []zones.Phase{zones.Offered, zones.Committed} {
		g := ring()
		g.until(t, "a", phase)
		id := g.world.Migration("a").ID
		g.now += time.Minute
		g.lead()
		g.run(5 * time.Second)
		if g.expect(t, 18, 3); len(g.ended) != 1 || g.ended[0].ID != id {
			t.Fatalf("migrations: %+v", g.ended)
		}
	}
}

func TestTheSmallestGroupMakesRoom(t *testing.T) {
	g := newGame(worldOf(10))
	g.server("a", slices.Concat(times(7, 0), times(3, 1), times(2, 2))...)
	g.server("b", append(times(8, 3), 0)...)
	g.run(10 * time.Second)
	g.expect(t, 3, 4)
}

func TestWithNoRoomAServerIsAskedFor(t *testing.T) {
	g := newGame(worldOf(10))
	g.server("a", slices.Concat(times(7, 0), times(5, 1))...)
	g.server("b", append(times(11, 2), 0)...)
	g.run(15 * time.Second)
	if g.expect(t, 0, 4); len(g.crowded) == 0 {
		t.Fatal("no server was asked for")
	}
	g.server("c")
	g.run(5 * time.Second)
	g.expect(t, 6, 3)
}

func TestAPartyFollowsOneMember(t *testing.T) {
	g := newGame(worldOf(10))
	a := g.server("a", 0, 1)
	a.players[0].Party, a.players[1].Party = "duo", "duo"
	b := g.server("b", times(5, 0)...)
	g.server("c", times(5, 1)...)
	g.run(20 * time.Second)
	if g.expect(t, 2, 2); len(b.players) != 7 {
		t.Fatalf("b has %d players", len(b.players))
	}
}

func TestAPartyIsNotMovedUntilAllOfItHasCome(t *testing.T) {
	g := newGame(worldOf(10))
	a := g.server("a")
	early, late := &walker{at: middle(0)}, &walker{at: middle(0)}
	early.Party, late.Party, late.ID = "duo", "duo", "late"
	a.admit(early, "early")
	g.seats.Reserve("a", late.Player)
	g.server("b", times(capacity-1, 0)...)
	g.run(5 * time.Second)
	a.admit(late, late.ID)
	g.run(time.Minute)
	if early.home != late.home {
		t.Fatalf("the party is on %s and %s", early.home.ID, late.home.ID)
	}
}

func TestNoServerIsAskedForWhenAGatheringIsTooLargeToMove(t *testing.T) {
	g := newGame(worldOf(10))
	g.server("a", slices.Concat(times(100, 0), times(100, 1))...).Capacity = 200
	g.server("b", slices.Concat(times(100, 0), times(100, 2))...).Capacity = 200
	g.server("empty").Capacity = 200
	if g.run(15 * time.Second); len(g.crowded) > 0 {
		t.Fatalf("asked %d times for a server, though one is empty", len(g.crowded))
	}
}

func TestNobodyIsMovedPastMaxPing(t *testing.T) {
	const near, far = 200, 1001
	for name, c := range map[string]struct {
		few, many datacenter.Pings
		moved     int
	}{
		"the many go to the few": {datacenter.Pings{near, far, far}, datacenter.Pings{near, near, far}, 3},
		"they meet half way":     {datacenter.Pings{near, far, near}, datacenter.Pings{far, near, near}, 4},
		"they stay apart":        {datacenter.Pings{near, far, far}, datacenter.Pings{far, near, near}, 0},
		"pings are unknown":      {nil, nil, 0},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGame(worldOf(10))
			g.server("a", 0).players[0].Pings = c.few
			b := g.server("b", 0, 0, 0)
			for _, w := range b.players {
				w.Pings = c.many
			}
			b.Datacenter, g.server("c").Datacenter = 1, 2
			g.run(20 * time.Second)
			g.expect(t, c.moved, 2-min(c.moved, 1))
		})
	}
}

func TestVersionsNeverMeet(t *testing.T) {
	g := newGame(worldOf(10))
	g.server("a", 0)
	g.server("b", 0, 0).Version = "2"
	g.run(time.Minute)
	g.expect(t, 0, 2)
}

func TestWalkingAlongABorderMovesAPlayerOnceAtMost(t *testing.T) {
	for start, moves := range map[float64]int{zoneSize - 1: 0, zoneSize / 2: 1} {
		g := newGame(worldOf(10))
		w := g.server("a", times(6, 0)...).players[0]
		g.server("b", times(6, 1)...)
		w.at.X = start
		for i := range 20 {
			g.run(5 * time.Second)
			w.at.X = zoneSize + g.config.Margin*math.Pow(-1, float64(i))
		}
		g.expect(t, moves, 2)

		w.at = middle(1 - moves) // a real crossing still counts
		g.run(5 * time.Second)
		g.expect(t, moves+1, 2)
	}
}

func TestThinAndClosingServersAreEmptied(t *testing.T) {
	g := newGame(worldOf(10))
	thin, closing := g.server("thin", 0, 1), g.server("closing", times(5, 2)...)
	g.server("a", times(6, 3)...)
	g.server("b", times(7, 4)...)
	closing.Closing = true
	g.run(2 * time.Minute)
	if g.expect(t, 7, 5); len(thin.players)+len(closing.players) > 0 {
		t.Fatalf("%d and %d players are left", len(thin.players), len(closing.players))
	}
}

func TestNobodyIsMovedIntoADrainedDatacenter(t *testing.T) {
	g := newGame(worldOf(10))
	g.server("a", 0)
	g.server("b", 0, 0)
	g.drained[0] = true
	g.run(time.Minute)
	g.expect(t, 0, 2)
}

func TestABadPositionIsRefusedAlone(t *testing.T) {
	g := newGame(worldOf(10))
	g.server("a", 0, 0, 0, 0)
	g.run(time.Second)
	refused := g.world.Hear(g.seats.Server("a"), &zones.News{Positions: []zones.Position{
		{Player: "a0", Point: zones.Point{X: math.NaN()}},
		{Player: "a1", Point: zones.Point{Y: math.Inf(1)}},
		{Player: "a2", Point: zones.Point{X: -1}},
		{Player: "nobody"},
		{Player: "a3", Point: g.config.Max},
	}}, g.now)
	want := []error{zones.ErrNotANumber, zones.ErrOffMap, zones.ErrOffMap, zones.ErrNotHere}
	if !slices.EqualFunc(refused, want, func(r zones.Refusal, err error) bool { return errors.Is(r.Err, err) }) {
		t.Fatalf("refused %v", refused)
	}
	g.expect(t, 0, 2)
}

// Whatever the players, servers and leaders do, the rules hold throughout; and
// once all stand still with a spare server, a literal search finds no two
// groups that could still be united.
func TestAnyWorldKeepsTheRulesAndSettles(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, column := newGame(worldOf(10)), rapid.IntRange(0, 4)
		var walkers []*walker
		for i := range rapid.IntRange(2, 5).Draw(t, "servers") {
			s := g.server(fmt.Sprint("s", i, "-"), rapid.SliceOfN(column, 2, capacity).Draw(t, "players")...)
			s.Datacenter = datacenter.ID(i % 2)
			for _, w := range s.players {
				w.Pings = datacenter.Pings{200, 200}
				if rapid.IntRange(0, 9).Draw(t, "far") == 9 {
					w.Pings[1-s.Datacenter] = datacenter.Unreachable
				}
			}
			s.players[0].Party, s.players[1].Party = s.ID, s.ID
			walkers = append(walkers, s.players...)
		}
		check := func() {
			for _, s := range g.servers {
				if !s.dead && g.world.Migration(s.ID) == nil && !s.ordered && len(s.players) > capacity {
					t.Fatalf("server %s has %d players", s.ID, len(s.players))
				}
			}
			for i, w := range walkers {
				if w.home != nil && w.Pings[w.home.Datacenter] > g.config.MaxPing {
					t.Fatalf("%s is past max_ping", w.ID)
				}
				if i > 0 && w.Party != "" && w.Party == walkers[i-1].Party && w.home != walkers[i-1].home {
					t.Fatalf("party %s is split", w.Party)
				}
			}
		}
		for range rapid.IntRange(0, 100).Draw(t, "events") {
			switch event := rapid.IntRange(0, 40).Draw(t, "event"); event {
			case 40:
				rapid.SampledFrom(g.servers).Draw(t, "dies").dead = true
			case 38, 39:
				g.lead()
			default:
				rapid.SampledFrom(walkers).Draw(t, "walks").at = middle(column.Draw(t, "to"))
			}
			for range 3 {
				g.step()
				check()
			}
		}
		for i := range 2 * len(g.servers) {
			g.server(fmt.Sprint("spare", i)).Datacenter = datacenter.ID(i % 2)
		}
		g.run(75 * time.Second)
		check()

		groups := map[*server]map[zones.Zone][]*walker{}
		for i, w := range walkers {
			leader := w
			if i > 0 && w.Party != "" && w.Party == walkers[i-1].Party {
				leader = walkers[i-1]
			}
			if zone := g.config.ZoneOf(leader.at); w.home != nil && !w.home.dead {
				if groups[w.home] == nil {
					groups[w.home] = map[zones.Zone][]*walker{}
				}
				groups[w.home][zone] = append(groups[w.home][zone], w)
			}
		}
		for a := range groups {
			for b := range groups {
				for zone, group := range groups[a] {
					both := slices.Concat(group, groups[b][zone])
					barred := slices.ContainsFunc(both, func(w *walker) bool { return w.Pings[a.Datacenter] > g.config.MaxPing })
					if a != b && len(both) > len(group) && len(both) <= capacity && !barred {
						t.Fatalf("zone %v is still split between %s and %s", zone, a.ID, b.ID)
					}
				}
			}
		}
	})
}
