package registry_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
)

// host starts a server for each allocation, and lets in whoever is expected.
func (a *serverRig) host() {
	for _, allocation := range a.allocations {
		if a.reports[allocation.Datacenter+"/"+allocation.ID] == nil {
			a.run(allocation.Datacenter, allocation.ID, 0)
		}
	}
	for _, r := range a.reports {
		r.Players = append(r.Players, a.orders[r.Server].Expect...)
	}
	a.beat()
}

func (a *serverRig) submitParty(players []string) {
	a.t.Helper()
	r := api.Registration{Version: "1", Wait: 30}
	for _, player := range players {
		r.Party = append(r.Party, api.Member{Player: player, Pings: map[string]float64{"west": 20}})
	}
	if err := a.submit("q", players[0], must(json.Marshal(r))); err != nil {
		a.t.Fatal(err)
	}
}

func TestDropInPlayersFromTwoRegionsPlayAtHome(t *testing.T) {
	for _, apart := range []time.Duration{100 * time.Millisecond, time.Second} {
		a, abroad := newServerRig(t, twoSites+dropInQueue), 0
		for i := range 600 {
			player, home, away := fmt.Sprint("p", i), "west", "east"
			if i*7%5 < 2 {
				home, away = away, home
			}
			if err := a.submit("q", player, fmt.Appendf(nil, `{"player": %q, "version": "1", "pings": {%q: 20, %q: 150}}`, player, home, away)); err != nil {
				t.Fatal(err)
			}
			if a.tickets[player].Match.Datacenter != home {
				abroad++
			}
			a.host()
			a.advance(apart)
		}
		if abroad > 12 || len(a.allocations) > 52 {
			t.Errorf("%v apart, %d played abroad, on %d servers", apart, abroad, len(a.allocations))
		}
	}
}

func TestALonePlayerAtNightJoinsAFarServer(t *testing.T) {
	a := newServerRig(t, twoSites+dropInQueue)
	a.run("west", "far", 3)
	for i := range 8 {
		a.register(fmt.Sprint("p", i))
		a.expectOn("far", fmt.Sprint("p", i))
		a.host()
		a.wait(2 * time.Minute)
	}
}

func TestAPlayerWhoIsStillListedGetsTheirOwnSeat(t *testing.T) {
	for _, players := range []int{3, 4} {
		a := newServerRig(t, twoSites+dropInQueue+"teams = 2\nteam_size = 2\n")
		own := a.run("west", "own", players)
		for i := range own.Players {
			own.Players[i].Team = i / 2
		}
		a.run("east", "better", 2)
		a.register("own1")
		a.expectOn("own", "own1")
		seats := a.Explain(api.Inquiry{ID: "own"}, a.now)[0].Server.Seats
		if teams := a.tickets["own1"].Match.Teams; len(teams[0]) != 1 || len(seats) != players {
			t.Fatalf("own1 was told %v, and the seats are %+v", teams, seats)
		}
	}
}

func TestAServerIsNotSentThoseWhomItHasBannedOrWhoWantAnotherPlace(t *testing.T) {
	a := newServerRig(t, twoSites+dropInQueue+"attributes = ['place']\n")
	strict := a.run("east", "strict", 0)
	strict.Banned, strict.Attributes = []string{"ada"}, api.Attributes{"place": "Dungeon"}
	a.run("west", "other", 0)
	a.registerWith("bo", `, "attributes": {"place": "lobby"}`)
	a.expectOn("other", "bo")
	a.registerWith("cy", `, "attributes": {"place": ["lobby", "dungeon"]}`)
	if a.expectOn("strict", "cy"); a.tickets["cy"].Match.Attributes["place"] != "dungeon" {
		t.Fatalf("cy was told %+v", a.tickets["cy"].Match)
	}
	a.registerWith("ada", `, "attributes": {"place": "dungeon"}`)
	a.expectAllocations(1)
	a.expectOn(a.allocations[0].ID, "ada")
}

func TestAPartyDoesNotSwampARunningMatch(t *testing.T) {
	for setting, want := range map[string]string{"": "", "[queue.servers]\nmax_lead = 0\n": "s"} {
		a := newServerRig(t, twoSites+"[[queue]]\nname = 'q'\nmode = 'backfill'\nteam_size = 10\n"+setting)
		s := a.run("west", "s", 8)
		for i := range s.Players {
			s.Players[i].Team = i % 2
		}
		a.beat()
		a.submitParty(nine[:5])
		a.submitParty(nine[5:7])
		a.expectOn(want, "a")
		a.expectOn("s", "f")
	}
}

func TestAServerThatNeverReportsIsGivenUpThoughPlayersRetryInTurn(t *testing.T) {
	a := newServerRig(t, twoSites+dropInQueue)
	a.register("a")
	dead := a.allocations[0].ID
	for i := range 16 {
		a.wait(2 * time.Second)
		a.register(nine[(i+1)%2])
	}
	if a.expectAllocations(2); a.tickets["a"].Match.ID == dead {
		t.Fatal("a was sent to the dead server after its hold")
	}
}

func TestASeatThatIsGoneHasAReason(t *testing.T) {
	for reason, lose := range map[string]func(*serverRig, *api.Report){
		"did not take it in time": func(a *serverRig, _ *api.Report) { a.wait(31 * time.Second) },
		"banned":                  func(a *serverRig, s *api.Report) { s.Banned = []string{"ada"}; a.beat() },
		"stopped": func(a *serverRig, _ *api.Report) {
			clear(a.reports)
			_ = a.End(a.config.Queues[0], "west", api.Ending{Match: "s"}, a.now)
			a.register("next")
			a.expectAllocations(1)
		},
	} {
		a := newServerRig(t, twoSites+dropInQueue)
		s := a.run("west", "s", 1)
		a.registerWith("ada", `, "ticket": "t-ada"`)
		a.registerWith("bo", `, "ticket": "t-bo"`)
		s.Players = append(s.Players, a.orders["s"].Expect[1])
		a.beat()
		lose(a, s)
		for _, then := range []func(){func() {}, a.failOver, a.failOverFromCheckpoint} {
			then()
			a.registerWith("ada", `, "ticket": "t-ada"`)
			a.registerWith("bo", `, "ticket": "t-bo"`)
			if ada, bo := a.tickets["ada"], a.tickets["bo"]; ada.State != api.Matched || !strings.Contains(ada.Reason, reason) || bo.Reason != "" {
				t.Fatalf("want %q for ada alone, got %q and %q", reason, ada.Reason, bo.Reason)
			}
		}
	}
}

func TestARestartWaitsForServersToReconnect(t *testing.T) {
	a := newServerRig(t, twoSites+dropInQueue)
	s := a.run("west", "s", 1)
	clear(a.reports)
	a.failOver()
	a.register("ada")
	a.wait(3 * time.Second)
	a.reports["west/s"] = s
	a.wait(time.Second)
	a.expectOn("s", "ada")
}

func TestFreeSeatsAskForNoServers(t *testing.T) {
	a := newServerRig(t, managedSite+dropInQueue)
	var servers []*api.Report
	for i := range 20 {
		servers = append(servers, a.run("west", fmt.Sprintf("s%d-", i), 8))
	}
	a.capacity = &api.Capacity{Datacenter: "west", Versions: []api.Servers{{Version: "1", Busy: 20, Ready: 1}}}
	for i := range 4 * 180 {
		a.register(fmt.Sprint("p", i))
		fullest := slices.MaxFunc(servers, func(a, b *api.Report) int { return len(a.Players) - len(b.Players) })
		fullest.Players = fullest.Players[1:]
		a.host()
		a.advance(250 * time.Millisecond)
	}
	if a.signal.Desired > 22 {
		t.Fatalf("the signal is %+v", a.signal)
	}
}

func TestAThinServerIsNotEmptiedIntoAFarDatacenter(t *testing.T) {
	for ping, moved := range map[float64]bool{170: false, 20: true} {
		a := newServerRig(t, twoSites+worldQueue)
		thin, fuller := a.run("west", "thin", 1), a.run("east", "fuller", 2)
		thin.Players[0].Pings = map[string]float64{"west": 10, "east": ping}
		stand(thin, 0)
		stand(fuller, 5, 5)
		if a.wait(35 * time.Second); (a.orders["thin"].Migration != nil) != moved {
			t.Errorf("at %v ms, the orders are %+v", ping, a.orders["thin"])
		}
	}
}

func TestDataFollowsAMigrationAndAPinnedPlayerStays(t *testing.T) {
	a := newServerRig(t, twoSites+worldQueue)
	from := a.run("east", "from", 0)
	a.registerWith("ada", `, "data": {"mount": 7}`)
	a.host()
	to := a.run("east", "to", 2)
	stand(from, 0)
	stand(to, 0, 0)
	from.Pinned, to.Pinned = []string{"ada"}, []string{"to0"}
	if a.wait(10 * time.Second); a.orders["from"].Migration != nil {
		t.Fatalf("the orders are %+v", a.orders["from"].Migration)
	}
	from.Pinned = nil
	a.wait(3 * time.Second)
	a.failOver()
	a.beat()
	if m := a.orders["to"].Migration; m == nil || !m.Committed || string(m.Receive[0].Data) != `{"mount":7}` {
		t.Fatalf("the orders are %+v", m)
	}

	// Ada sets out, and is slow to arrive.
	from.Players, from.Positions = nil, nil
	a.wait(2 * time.Second)
	a.failOver()
	a.beat()
	if a.expectAwaited("to", "ada"); a.orders["to"].Migration != nil || string(a.orders["to"].Players["ada"].Data) != `{"mount":7}` {
		t.Fatalf("the orders are %+v", a.orders["to"])
	}
}

func TestAJoinIsExplainedAndEstimated(t *testing.T) {
	a := newServerRig(t, twoSites+dropInQueue)
	a.run("west", "far", 11)
	a.run("east", "near", 1)
	if estimate, err := a.Estimate(a.request("ada", ""), a.now); err != nil || estimate.EstimatedWait != 0 || estimate.Datacenter != "east" {
		t.Fatalf("the estimate is %+v, %v", estimate, err)
	}
	a.register("ada")
	pick := a.Explain(api.Inquiry{ID: "ada"}, a.now)[0].Match.Pick
	if best := pick.Servers[0]; pick.By != "cost" || best.Server != "near" || best.Cost != 50 || best.Signals[1] != (api.Signal{Name: "latency", Weight: 1, Value: 0.8}) {
		t.Fatalf("the pick is %+v", pick)
	}
	server := a.Explain(api.Inquiry{ID: "near"}, a.now)[0].Server
	if server.Datacenter != "east" || len(server.Seats) != 2 || !server.Seats[1].Reserved || server.Closed != "" {
		t.Fatalf("the server is %+v", server)
	}
}
