package registry_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/wire"
)

const plainDuel = "[[queue]]\nname = 'q'\nlease = '0s'\nteam_size = 1\n"

func (a *serverRig) restarts() []func() {
	return []func(){func() {}, a.failOver, a.failOverFromCheckpoint}
}

func (a *serverRig) expectLive(want ...string) {
	a.t.Helper()
	found := a.Matches(api.MatchQuery{Limit: api.MaxMatches}, a.now)
	var got []string
	for _, m := range found.Matches {
		got = append(got, m.ID)
	}
	if !slices.Equal(got, want) || found.Live != len(want) || a.Status(a.now).Queues[0].Playing != len(want) {
		a.t.Fatalf("%v of %d are live, want %v", got, found.Live, want)
	}
}

func (a *serverRig) expectEndings(match string, want ...api.How) {
	a.t.Helper()
	if a.store(); !slices.Equal(a.endings[match], want) {
		a.t.Fatalf("%s ended as %v, want %v", match, a.endings[match], want)
	}
}

func (a *serverRig) end(dc string, word api.Ending) {
	a.t.Helper()
	if err := a.End(a.config.Queues[0], dc, word, a.now); err != nil {
		a.t.Fatal(err)
	}
	a.store()
}

// meet has two players wait for a time, and then play in an unmanaged datacenter.
func (a *serverRig) meet(first, second string, wait time.Duration) *api.Match {
	a.t.Helper()
	a.register(first)
	a.advance(wait)
	a.register(second)
	a.advance(time.Second)
	m := a.tickets[second].Match
	if m == nil {
		a.t.Fatalf("%s and %s did not meet", first, second)
	}
	return m
}

// waitedOnArrival registers a player, and takes their ticket away again.
func (a *serverRig) waitedOnArrival(player, fields string) float64 {
	a.registerWith(player, fields)
	return a.cancel(player).Waited
}

func (a *serverRig) cancel(player string) api.Ticket {
	ticket, err := a.Cancel(a.config.Queues[0], api.Cancellation{Player: player}, a.now)
	if err != nil {
		a.t.Fatal(err)
	}
	a.store()
	return ticket
}

func TestAMatchIsFollowedOnlyWhereSomethingCanEndIt(t *testing.T) {
	for setting, followed := range map[string]bool{
		"": false, "fresh_opponents_for = '1s'": false, "events = true": false,
		"rejoin_for = '1h'": true, "max_length = '1h'": true, "cooldown = '1m'": true, "ratings = true": true,
	} {
		a := newServerRig(t, twoSites+plainDuel+setting)
		a.meet("ada", "bo", 0)
		if live := a.Matches(api.MatchQuery{Limit: 1}, a.now).Live; (live == 1) != followed {
			t.Errorf("with %q, %d are live", setting, live)
		}
	}
}

func TestOnlyTheFirstWordOfAnEndCounts(t *testing.T) {
	a := newServerRig(t, managedSite+plainDuel)
	id := a.duel()
	for _, restart := range a.restarts() {
		restart()
		a.expectLive(id)
	}
	a.end("west", api.Ending{Match: id, How: api.Crashed, Reason: "signal 11"})
	for _, restart := range a.restarts() {
		restart()
		a.end("west", api.Ending{Match: id})
		a.Result("q", &api.Result{Match: id}, a.now)
		if m := a.Stop(api.Stop{Match: id}, a.now); m.How != api.Crashed || m.Reason != "signal 11" {
			t.Errorf("it has become %+v", m)
		}
		a.expectLive()
	}
	a.expectEndings(id, api.Crashed)
}

func TestAHostIsToldToStopAServerUntilItSaysThatItHas(t *testing.T) {
	for how, interrupt := range map[api.How]func(*serverRig, string){
		api.Terminated: func(a *serverRig, id string) { a.Stop(api.Stop{Match: id}, a.now) },
		api.Overran:    func(a *serverRig, _ string) { a.wait(time.Minute) },
	} {
		a := newServerRig(t, managedSite+plainDuel+rejoinFor+"max_length = '1m'")
		a.capacity = &api.Capacity{Datacenter: "west", Host: "rack", Inbox: "_INBOX.rack", Versions: []api.Servers{{Version: "1", Ready: 1}}}
		a.beat()
		a.register("ada", "bo")
		a.wait(time.Second)
		id := a.allocations[0].ID
		a.Confirm("west", api.Confirmation{Match: id, Address: "s:1"}, a.now)
		interrupt(a, id)
		a.expectBack("", "ada")
		for _, restart := range a.restarts() {
			restart()
			a.stops = nil
			if a.wait(5 * time.Second); !slices.Contains(a.stops, id) {
				t.Fatalf("the host of a match that %s was not told", how)
			}
		}
		a.end("west", api.Ending{Match: id, How: api.Crashed})
		a.failOver()
		a.stops = nil
		if a.wait(5 * time.Second); len(a.stops) > 0 {
			t.Errorf("it is still told to stop %v", a.stops)
		}
		a.expectEndings(id, how)
	}
}

func TestAMatchThatNothingEndsIsNotFollowedForEver(t *testing.T) {
	for setting, want := range map[string][]api.How{"ratings = true": {api.Overran}, rejoinFor: nil} {
		a := newServerRig(t, twoSites+plainDuel+setting)
		id := a.meet("ada", "bo", 0).ID
		a.now += a.config.Queues[0].FollowsFor(false) - time.Minute
		a.advance(time.Second)
		a.expectLive(id)
		a.advance(time.Minute)
		for _, restart := range a.restarts() {
			restart()
			a.expectLive()
		}
		a.expectEndings(id, want...)
	}
}

func TestARunningServerThatReportsIsNeverTakenToHaveOverrun(t *testing.T) {
	a := newServerRig(t, twoSites+dropInQueue+"rejoin_for = '20s'")
	id := a.meet("ada", "bo", 0).ID
	a.run(a.tickets["ada"].Match.Datacenter, id, 0)
	a.wait(time.Minute)
	a.expectLive(id)
	dc := a.tickets["ada"].Match.Datacenter
	clear(a.reports)
	if err := a.send(wire.Update, dc, fmt.Sprintf(`{"server": %q, "stopped": true}`, id)); err != nil {
		t.Fatal(err)
	}
	a.expectEndings(id, api.Finished)
}

func TestPlayersGetTheirWaitBackOnceForAMatchThatCameToNothing(t *testing.T) {
	for name, c := range map[string]struct {
		played time.Duration
		word   api.Ending
		later  time.Duration
		want   float64
	}{
		"a crash at its start": {word: api.Ending{How: api.Crashed}, want: 40},
		"a late crash":         {played: 2 * model.MatchStart, word: api.Ending{How: api.Crashed}},
		"a quick finish":       {},
		"the other's no-show":  {played: 2 * model.MatchStart, word: api.Ending{How: api.Abandoned, NoShow: &api.NoShow{Players: []string{"bo"}}}, want: 40},
		"their own no-show":    {word: api.Ending{How: api.Abandoned, NoShow: &api.NoShow{Players: []string{"ada"}}}},
		"a crash long ago":     {word: api.Ending{How: api.Crashed}, later: ledger.EndingKept + time.Second},
	} {
		for i := range 3 {
			a := newServerRig(t, twoSites+plainDuel+"max_length = '1h'")
			m := a.meet("ada", "bo", 40*time.Second)
			a.advance(c.played)
			c.word.Match = m.ID
			a.end(m.Datacenter, c.word)
			a.advance(c.later)
			a.restarts()[i]()
			if got := a.waitedOnArrival("ada", `, "ticket": "second"`); got < c.want || got > c.want+1 {
				t.Errorf("after %s, ada begins with %v s, want %v", name, got, c.want)
			}
			a.advance(time.Second)
			if got := a.waitedOnArrival("ada", `, "ticket": "third"`); got != 0 {
				t.Errorf("after %s, ada is credited again, with %v s", name, got)
			}
		}
	}
}

func TestCreditGoesFirstAndTakesNothingOffTheTimeout(t *testing.T) {
	a := newServerRig(t, twoSites+plainDuel+"timeout = '1m'")
	a.registerWith("ada", `, "avoid": ["bo"]`)
	a.advance(10 * time.Second)
	a.registerWith("bo", `, "waited": 30`)
	a.failOver()
	a.register("cy")
	a.advance(time.Second)
	a.expectOn("", "ada")
	if got := a.tickets["cy"].Match; got == nil || !slices.Contains(slices.Concat(got.Teams...), "bo") {
		t.Fatalf("cy plays %+v", got)
	}

	a.cancel("ada")
	a.registerWith("di", `, "waited": 3600`)
	a.advance(59 * time.Second)
	if got := a.cancel("di"); got.State != api.Cancelled || got.Waited != 60+59 {
		t.Errorf("got %+v", got)
	}
}

func TestADatacentersResultMustBeOfItsOwnMatchAndPlayers(t *testing.T) {
	a := newServerRig(t, managedSite+"[[datacenter]]\nname = 'east'\nmanaged = true\n"+plainDuel+"ratings = true")
	stopped := a.duel()
	a.Stop(api.Stop{Match: stopped}, a.now)
	id := a.duel()
	for _, restart := range a.restarts() {
		restart()
		for _, c := range []struct {
			dc, match, rival string
			want             api.Code
		}{
			{"west", id, "bo", ""}, {"west", id, "mal", api.ErrForbidden}, {"east", id, "bo", api.ErrForbidden},
			{"west", "invented", "bo", api.ErrUnknownMatch}, {"west", stopped, "bo", api.ErrForbidden},
		} {
			var got api.Code
			if err := a.CheckResult(a.config.Queues[0], c.dc, &api.Result{Match: c.match, Teams: [][]string{{"ada"}, {c.rival}}}); err != nil {
				got = err.Code
			}
			if got != c.want {
				t.Errorf("%+v gives %q", c, got)
			}
		}
	}
}

func TestThoseWhoJoinedAndLeftAreOnTheRosterAndThoseWhomAServerClaimsAreNot(t *testing.T) {
	a := newServerRig(t, twoSites+dropInQueue+"ratings = true\n"+rejoinFor)
	m := a.meet("ada", "bo", 0)
	report := func(players string) {
		message, _ := wire.Report(a.config, a.config.Queues[0], m.Datacenter, fmt.Appendf(nil, `{"server": %q, "version": "1", "address": "s:1", "players": [%s]}`, m.ID, players))
		message.Confined = true
		if err := a.Hear(message, m.ID, a.now); err != nil {
			t.Fatal(err)
		}
		a.store()
	}
	report(`{"player": "ada"}`)
	a.register("cy")
	a.expectOn(m.ID, "cy")
	report(`{"player": "ada"}, {"player": "cy"}`)
	for _, restart := range a.restarts() {
		restart()
		report(`{"player": "ada"}, {"player": "victim"}`)
		for player, sent := range map[string]bool{"bo": true, "cy": true, "victim": false} {
			err := a.CheckResult(a.config.Queues[0], m.Datacenter, &api.Result{Match: m.ID, Teams: [][]string{{"ada"}, {player}}})
			if (err == nil) != sent {
				t.Errorf("a result for %s gives %v", player, err)
			}
		}
	}
}

func TestAFleetCannotMakeUpAMatchByReportingAServer(t *testing.T) {
	a := newServerRig(t, twoSites+dropInQueue+"ratings = true")
	own := a.run("west", "own", 0)
	a.wait(2 * time.Second)
	for _, player := range []string{"ada", "bo"} {
		a.register(player)
		a.expectOn("own", player)
	}
	own.Players = []api.Seat{{Player: "ada"}, {Player: "bo"}, {Player: "victim"}}
	if err := a.send(wire.Report, "west", `{"server": "mAz", "version": "1", "address": "s:1"}`); err == nil || err.Code != api.ErrForbidden {
		t.Errorf("taking the id of a match to come gives %v", err)
	}
	for _, restart := range a.restarts() {
		restart()
		a.wait(time.Minute)
		for player, sent := range map[string]bool{"bo": true, "victim": false} {
			err := a.CheckResult(a.config.Queues[0], "west", &api.Result{Match: "own", Teams: [][]string{{"ada"}, {player}}})
			if (err == nil) != sent {
				t.Errorf("a result for %s gives %v", player, err)
			}
		}
	}
}

func TestEveryMatchEndsOnceThroughFailovers(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 1))
		a := newServerRig(t, twoSites+plainDuel+"max_length = '30m'")
		var made []*api.Match
		live := map[string]bool{}
		for step := range 600 {
			a.now += time.Duration(random.IntN(20)) * time.Second
			a.advance(0)
			m := a.meet(fmt.Sprint("a", step%40), fmt.Sprint("b", step%30), 0)
			made, live[m.ID] = append(made, m), true
			switch other := made[max(0, len(made)-1-random.IntN(150))]; random.IntN(8) {
			case 0, 1:
				a.end(other.Datacenter, api.Ending{Match: other.ID, How: api.Hows()[random.IntN(3)]})
			case 2:
				a.Result("q", &api.Result{Match: other.ID}, a.now)
			case 3:
				a.Stop(api.Stop{Match: other.ID}, a.now)
			}
			if a.store(); random.IntN(40) == 0 {
				a.restarts()[1+random.IntN(2)]()
			}
			maps.DeleteFunc(live, func(id string, _ bool) bool { return len(a.endings[id]) > 0 })
			if got := a.Matches(api.MatchQuery{Limit: 1}, a.now).Live; got != len(live) {
				t.Fatalf("seed %d, step %d: %d are live, want %d", seed, step, got, len(live))
			}
		}
		remembered := 0
		for record := range a.Checkpoint() {
			if _, ok := record.(*ledger.Recent); ok {
				remembered++
			}
		}
		if remembered > 300 { // of which 40 minutes have about 230
			t.Errorf("seed %d: %d matches are remembered", seed, remembered)
		}
		a.now += time.Hour
		a.advance(time.Second)
		for _, m := range made {
			if len(a.endings[m.ID]) != 1 {
				t.Fatalf("seed %d: %s ended as %v", seed, m.ID, a.endings[m.ID])
			}
		}
	}
}
