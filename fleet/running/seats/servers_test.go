package seats_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/runoff/rules"
)

var config = seats.Config{Lapse: 5 * time.Second, Hold: 30 * time.Second, MaxServers: 100}

func player(id string, since time.Duration) seats.Player {
	return seats.Player{Player: rules.Player{ID: id}, Since: since}
}

func report(id string, seq uint64, players ...seats.Player) *seats.Report {
	return &seats.Report{Info: seats.Info{ID: id, Capacity: 12}, Seq: seq, Players: players}
}

func must(s *seats.Server, err error) *seats.Server {
	if err != nil {
		panic(err)
	}
	return s
}

func roster(s *seats.Server) (ids []string) {
	for p := range s.Seats() {
		ids = append(ids, p.ID)
	}
	slices.Sort(ids)
	return ids
}

func expectRoster(t *testing.T, s *seats.Server, want ...string) {
	t.Helper()
	if got := roster(s); !slices.Equal(got, want) {
		t.Fatalf("server %s seats %v, want %v", s.ID, got, want)
	}
}

func TestASeatReopensWhenItsPlayerCancelsOrNeverArrives(t *testing.T) {
	for name, giveUp := range map[string]func(*seats.Servers){
		"cancels":       func(l *seats.Servers) { l.Release("cy") },
		"never arrives": func(l *seats.Servers) { l.Advance(config.Hold) },
	} {
		t.Run(name, func(t *testing.T) {
			l := seats.New(config)
			s := must(l.Report(report("s", 1), 0))
			for _, id := range []string{"ada", "bo", "cy"} {
				l.Reserve("s", player(id, 0))
			}
			must(l.Update(&seats.Update{Server: "s", Seq: 2, Joined: []seats.Player{player("ada", 0), player("bo", 0)}}, config.Hold-1))
			expectRoster(t, s, "ada", "bo", "cy")
			giveUp(l)
			expectRoster(t, s, "ada", "bo")
		})
	}
}

func TestAMessageOutOfStepChangesNothing(t *testing.T) {
	l := seats.New(config)
	if _, err := l.Update(&seats.Update{Server: "s", Seq: 1}, 0); !errors.Is(err, seats.ErrOutOfStep) {
		t.Fatalf("an update before any report: %v", err)
	}
	s := must(l.Report(report("s", 7, player("ada", 0)), 0))
	if _, err := l.Report(report("s", 6), 0); !errors.Is(err, seats.ErrOutOfStep) {
		t.Errorf("an overtaken report: %v", err)
	}
	if _, err := l.Update(&seats.Update{Server: "s", Seq: 9, Left: []string{"ada"}}, 0); !errors.Is(err, seats.ErrOutOfStep) {
		t.Errorf("an update after a lost one: %v", err)
	}
	foreign := report("s", 8)
	foreign.Datacenter = 1
	if _, err := l.Report(foreign, 0); !errors.Is(err, seats.ErrElsewhere) {
		t.Errorf("a report from another datacenter: %v", err)
	}
	expectRoster(t, s, "ada")
}

func TestLimits(t *testing.T) {
	l := seats.New(seats.Config{Lapse: time.Second, MaxServers: 1})
	must(l.Report(report("a", 0), 0))
	if _, err := l.Report(report("b", 0), 0); !errors.Is(err, seats.ErrTooManyServers) {
		t.Errorf("one server too many: %v", err)
	}
	if _, err := l.Report(report("a", 0, make([]seats.Player, seats.MaxRoster+1)...), 0); !errors.Is(err, seats.ErrRosterFull) {
		t.Errorf("one player too many: %v", err)
	}
	l.Advance(time.Second)
	must(l.Report(report("b", 0), time.Second))
}

func TestTheLaterSeatWinsInEitherOrder(t *testing.T) {
	reports := []*seats.Report{report("old", 0, player("ada", 1)), report("new", 0, player("ada", 2))}
	for range 2 {
		l := seats.New(config)
		for _, r := range slices.Concat(reports, reports) {
			must(l.Report(r, 0))
		}
		old := l.Server("old")
		if l.Where("ada").ID != "new" || !slices.Equal(old.Dismissed, []seats.Dismissal{{Player: "ada"}}) {
			t.Fatalf("ada is on %s, and the old server dismisses %v", l.Where("ada").ID, old.Dismissed)
		}
		must(l.Update(&seats.Update{Server: "old", Left: []string{"ada"}}, 0))
		if l.Where("ada") == nil || len(old.Dismissed) > 0 {
			t.Fatalf("after leaving the old server ada is on %v, and it dismisses %v", l.Where("ada"), old.Dismissed)
		}
		slices.Reverse(reports)
	}
}

func TestANewLeaderKeepsReservationsUntilServersCanReport(t *testing.T) {
	const takeover = time.Hour
	l := seats.New(config)
	l.Reserve("s", player("ada", 0))
	l.Reserve("s", player("bo", 0))
	l.Resume(takeover)
	l.Advance(takeover)
	if s := l.Server("s"); s.Open() || s.Taken() != 2 {
		t.Fatalf("before it reports, the server is open: %v, with %d taken", s.Open(), s.Taken())
	}
	s := must(l.Report(report("s", 40, player("ada", 0)), takeover+config.Hold-1))
	expectRoster(t, s, "ada", "bo")
	if at, _ := l.Next(); at != takeover+config.Hold {
		t.Fatalf("wakes at %v", at)
	}
	l.Advance(takeover + config.Hold)
	expectRoster(t, s, "ada")
}

func TestAnOpenedServerThatNeverReportsIsGivenUp(t *testing.T) {
	l := seats.New(config)
	s := l.Open(seats.Info{ID: "s", Capacity: 12})
	l.Reserve("s", player("ada", 0))
	l.Reserve("s", player("bo", time.Second))
	if !s.Open() {
		t.Fatal("a server that was just opened takes nobody")
	}
	if l.Advance(config.Hold); s.Open() {
		t.Fatal("it still takes players after its first never came")
	}
	if l.Advance(config.Hold + time.Second); l.Server("s") != nil {
		t.Fatal("it is still remembered")
	}
}

// The twin keeps two maps, and scans them.
func TestAgainstALiteralTwin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type promise struct {
			server string
			at     time.Duration
		}
		var now time.Duration
		heard, on, promised := map[string]time.Duration{}, map[string]string{}, map[string]promise{}
		servers, players := []string{"a", "b", "c"}, []string{"p", "q", "r", "s", "t"}
		server, who := rapid.SampledFrom(servers), rapid.SampledFrom(players)
		join := func(s, p string) {
			if on[p] = s; promised[p].server == s {
				delete(promised, p)
			}
		}

		l, watched := seats.New(config), map[string]string{}
		l.Watch(seats.Watcher{
			Seated:   func(s *seats.Server, p *seats.Player) { watched[p.ID] = s.ID },
			Unseated: func(_ *seats.Server, p *seats.Player) { delete(watched, p.ID) },
		})
		t.Repeat(map[string]func(*rapid.T){
			"report": func(t *rapid.T) {
				s, r := server.Draw(t, "server"), report("", 0)
				r.ID, heard[s] = s, now
				for _, p := range players {
					if on[p] == s && rapid.Bool().Draw(t, "stays") {
						r.Players = append(r.Players, *l.Server(s).Player(p))
					} else if on[p] == s {
						delete(on, p)
					}
				}
				must(l.Report(r, now))
			},
			"update": func(t *rapid.T) {
				s, left, joined := server.Draw(t, "server"), who.Draw(t, "left"), who.Draw(t, "joined")
				dismissed := l.Server(s) != nil && slices.Contains(l.Server(s).Dismissed, seats.Dismissal{Player: left})
				_, err := l.Update(&seats.Update{Server: s, Left: []string{left}, Joined: []seats.Player{player(joined, now)}}, now)
				if _, live := heard[s]; live != (err == nil) {
					t.Fatalf("live: %v, but the update got %v", live, err)
				} else if live {
					if heard[s] = now; on[left] == s {
						delete(on, left)
					} else if promised[left].server == s && !dismissed {
						delete(promised, left)
					}
					join(s, joined)
				}
			},
			"reserve": func(t *rapid.T) {
				s, p := server.Draw(t, "server"), who.Draw(t, "player")
				l.Reserve(s, player(p, now))
				promised[p] = promise{s, now}
			},
			"release": func(t *rapid.T) {
				p := who.Draw(t, "player")
				l.Release(p)
				delete(promised, p)
			},
			"wait": func(t *rapid.T) {
				now += time.Duration(rapid.IntRange(1, 20).Draw(t, "seconds")) * time.Second
				for at, ok := l.Next(); ok && at <= now; at, ok = l.Next() {
					l.Advance(now)
				}
				maps.DeleteFunc(heard, func(_ string, at time.Duration) bool { return at+config.Lapse <= now })
				maps.DeleteFunc(on, func(_, s string) bool { _, live := heard[s]; return !live })
				maps.DeleteFunc(promised, func(_ string, p promise) bool { return p.at+config.Hold <= now })
			},
			"": func(t *rapid.T) {
				for _, id := range servers {
					var want []string
					for _, p := range players {
						if on[p] == id || promised[p].server == id {
							want = append(want, p)
						}
					}
					_, live := heard[id]
					if s := l.Server(id); (s != nil) != (live || want != nil) {
						t.Fatalf("server %s: known is %v", id, s != nil)
					} else if s != nil && (s.Open() != live || !slices.Equal(roster(s), want) || s.Taken() != len(want)) {
						t.Fatalf("server %s is %v with %v, want live: %v with %v", id, s.State, roster(s), live, want)
					}
				}
				if !maps.Equal(watched, on) {
					t.Fatalf("the watcher has %v, want %v", watched, on)
				}
			},
		})
	})
}

func ExampleServers() {
	servers := seats.New(seats.Config{Lapse: 5 * time.Second, Hold: 30 * time.Second, MaxServers: 100})
	empty := &seats.Report{Info: seats.Info{ID: "harbor", Capacity: 12}}
	server, _ := servers.Report(empty, 0)

	servers.Reserve("harbor", seats.Player{Player: rules.Player{ID: "ada"}})
	_, _ = servers.Report(empty, time.Second) // ada is still on her way
	fmt.Println(server.Free(), "seats are free")
	// Output: 11 seats are free
}
