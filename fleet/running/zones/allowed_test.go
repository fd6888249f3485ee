package zones_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/runoff/rules"
)

func avoiding(player string) *rules.Traits { return &rules.Traits{Avoid: []string{player}} }

// With nothing in the way, a's one player would join b's three.
func TestWhatKeepsAGroupFromAServer(t *testing.T) {
	for name, c := range map[string]struct {
		arrange       func(a, b *server)
		moved, groups int
	}{
		"nothing":                   {func(_, _ *server) {}, 1, 3},
		"it avoids one of the zone": {func(a, _ *server) { a.players[0].Traits = avoiding("b0") }, 0, 4},
		"one of the zone avoids it": {func(_, b *server) { b.players[0].Traits = avoiding("a0") }, 0, 4},
		"it avoids one elsewhere":   {func(a, _ *server) { a.players[0].Traits = avoiding("b3") }, 3, 3},
		"it is banned":              {func(_, b *server) { b.Banned = []string{"a0"} }, 3, 3},
		"it is pinned":              {func(a, _ *server) { a.pinned = []string{"a0"} }, 3, 3},
		"both groups have a pin":    {func(a, b *server) { a.pinned, b.pinned = []string{"a0"}, []string{"b2"} }, 0, 4},
		"it is pinned, they banned": {func(a, _ *server) { a.pinned, a.Banned = []string{"a0"}, []string{"b1"} }, 0, 4},
		"their server is private":   {func(_, b *server) { b.Private = true }, 0, 2},
		"its server is private":     {func(a, _ *server) { a.Private = true }, 0, 2},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGame(worldOf(10))
			c.arrange(g.server("a", 0, 5), g.server("b", 0, 0, 0, 7))
			g.run(25 * time.Second)
			if g.expect(t, c.moved, c.groups); len(g.crowded) > 0 {
				t.Fatal("a server was asked for, which would not help")
			}
		})
	}
}

func TestAThinServerIsEmptiedByTheSameRules(t *testing.T) {
	for name, arrange := range map[string]func(thin, full *server){
		"avoid":   func(thin, _ *server) { thin.players[0].Traits = avoiding("full0") },
		"ban":     func(_, full *server) { full.Banned = []string{"thin0"} },
		"pin":     func(thin, _ *server) { thin.pinned = []string{"thin0"} },
		"private": func(_, full *server) { full.Private = true },
	} {
		g := newGame(worldOf(10))
		arrange(g.server("thin", 0), g.server("full", times(5, 3)...))
		if g.run(2 * time.Minute); g.world.Stats().Migrations > 0 {
			t.Errorf("%s: %+v", name, g.world.Stats())
		}
	}
}

func TestAPinOrABanDuringAnOfferHoldsUpNobodyElse(t *testing.T) {
	for name, object := range map[string]func(a, b *server){
		"it pins and accepts": func(a, _ *server) { a.pinned = []string{"a0"} },
		"it pins and refuses": func(a, _ *server) { a.pinned, a.refuses = []string{"a0"}, true },
		"the other bans":      func(_, b *server) { b.Banned = []string{"a0"} },
	} {
		t.Run(name, func(t *testing.T) {
			g := newGame(worldOf(10))
			a, b := g.server("a", 0, 5), g.server("b", times(capacity-1, 0)...)
			g.server("c", 7, 7)
			fighter, other := a.players[0], a.players[1]
			b.pinned = []string{"b0"}
			g.until(t, "a", zones.Offered)
			object(a, b)
			g.step()
			a.refuses, other.at = false, middle(7)
			if g.run(3 * time.Second); fighter.home != a || other.home.ID != "c" {
				t.Fatalf("the fighter is on %s, and the other on %s", fighter.home.ID, other.home.ID)
			}
			a.pinned, b.Banned = nil, nil
			if g.run(3 * time.Second); fighter.home != b {
				t.Fatalf("once free to go, the fighter is on %s", fighter.home.ID)
			}
		})
	}
}

func TestNobodyIsMovedAwayFromThoseBesideThem(t *testing.T) {
	g := newGame(worldOf(10))
	a := g.server("a", 0, 0)
	g.server("b", times(capacity-1, 1)...).pinned = []string{"b0"}
	g.server("c", times(capacity-1, 0)...).pinned = []string{"c0"}
	crosser, stayer := a.players[0], a.players[1]
	g.run(time.Second)
	crosser.at.X, stayer.at.X = zoneSize+1, zoneSize-1
	if g.run(2 * time.Minute); crosser.home != stayer.home {
		t.Fatalf("they are on %s and %s", crosser.home.ID, stayer.home.ID)
	}
	crosser.at = middle(1)
	if g.run(3 * time.Second); crosser.home.ID != "b" || stayer.home.ID != "c" {
		t.Fatalf("having parted, they are on %s and %s", crosser.home.ID, stayer.home.ID)
	}
}

func TestASplitPartyIsUnitedInACrowdedZone(t *testing.T) {
	for _, c := range []struct {
		a, b  []int
		moved int
	}{
		{times(8, 0), times(8, 0), 1},
		{times(capacity, 0), times(8, 0), 1},
		{times(8, 0), times(capacity, 0), 1},
		{append(times(capacity-1, 0), 3), append(times(capacity-1, 0), 5), 2}, // one makes room
	} {
		t.Run(fmt.Sprint(len(c.a), "+", len(c.b)), func(t *testing.T) {
			g := newGame(worldOf(10))
			one, other := g.server("a", c.a...).players[0], g.server("b", c.b...).players[0]
			one.Party, other.Party = "duo", "duo"
			g.run(20 * time.Second)
			if g.expect(t, c.moved, g.world.Stats().Groups); one.home != other.home {
				t.Fatalf("they are on %s and %s", one.home.ID, other.home.ID)
			}
		})
	}
}

func TestAPlayerWhoSetsOutAndDoesNotComeLocksNoServer(t *testing.T) {
	for _, comesLate := range []bool{false, true} {
		g := newGame(worldOf(10))
		a, b := g.server("a", 0), g.server("b", 0, 0)
		g.until(t, "a", zones.Committed)
		traveller := a.players[0]
		a.drop(traveller)
		g.run(time.Second)
		if g.expect(t, 0, 1); !g.seats.Server("b").Open() || g.seats.Reservation("a0").Server != "b" {
			t.Fatalf("b is %+v", g.seats.Server("b"))
		}
		want := zones.Stats{Zones: 1, Groups: 1, Migrations: 1, Stranded: 1}
		if comesLate {
			b.admit(traveller, "a0")
			want.Moved, want.Stranded = 1, 0
		}
		if g.run(g.config.Deadline); g.world.Stats() != want || g.seats.Reservation("a0") != nil {
			t.Fatalf("%+v, want %+v and no reservation", g.world.Stats(), want)
		}
	}
}

func TestServersAtAPointAreThoseWithRoomAndCompany(t *testing.T) {
	g := newGame(worldOf(10))
	g.server("few", times(7, 0)...)
	g.server("full", times(capacity, 0)...)
	g.server("many", times(9, 0)...)
	g.server("elsewhere", times(10, 1)...)
	g.run(time.Second)
	var got []string
	for _, s := range g.world.ServersAt("", middle(0)) {
		got = append(got, s.ID)
	}
	if !slices.Equal(got, []string{"many", "few"}) {
		t.Fatalf("got %v", got)
	}
}
