package registry_test

import (
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/wire"
)

const rejoinFor = "rejoin_for = '10m'\n"

// expectBack checks where rejoining sends players, which is "" for nowhere.
func (a *serverRig) expectBack(match string, players ...string) (last api.Ticket) {
	a.t.Helper()
	for _, player := range players {
		found, err := a.Rejoin(player, a.now)
		got := ""
		if found.Ticket != nil {
			last, got = *found.Ticket, found.Ticket.Match.ID
		}
		if err != nil || got != match {
			a.t.Fatalf("%s is sent back to %q, %v; want %q", player, got, err, match)
		}
	}
	return last
}

// duel has ada and bo play in the managed datacenter.
func (a *serverRig) duel() string {
	a.fleetHas(1)
	a.register("ada", "bo")
	a.wait(time.Second)
	id := a.allocations[len(a.allocations)-1].ID
	a.Confirm("west", api.Confirmation{Match: id, Address: "s:1", Secret: "hush"}, a.now)
	a.store()
	return id
}

func TestAPlayerGetsTheirTicketAgainUntilTheTimePasses(t *testing.T) {
	a := newServerRig(t, managedSite+mapDuel+rejoinFor+"fresh_opponents_for = '1s'\n")
	id := a.duel()
	first := a.tickets["ada"]
	first.Ignored = nil // which answers a request
	for _, restart := range []func(){func() {}, a.failOver, a.failOverFromCheckpoint} {
		a.advance(3 * time.Minute)
		restart()
		if got, want := asJSON(a.expectBack(id, "ada")), asJSON(first); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	a.advance(time.Minute)
	a.expectBack("", "ada", "stranger")
}

func TestAResultOrTheFleetsWordEndsAMatch(t *testing.T) {
	a := newServerRig(t, managedSite+"[[datacenter]]\nname = 'east'\nmanaged = true\n"+mapDuel+rejoinFor)
	result := api.Result{Match: a.duel(), Teams: [][]string{{"ada"}, {"substitute"}}, Round: 1}
	a.Result("q", &result, a.now)
	a.expectBack(result.Match, "ada", "bo")
	result.Round = 0
	a.Result("q", &result, a.now)
	a.store()
	for _, restart := range []func(){a.failOver, a.failOverFromCheckpoint} {
		restart()
		a.expectBack("", "ada", "bo")
	}

	next := a.duel()
	a.Result("q", &result, a.now)
	if err := a.End(a.config.Queues[0], "east", api.Ending{Match: next}, a.now); err == nil || err.Code != api.ErrForbidden {
		t.Errorf("another datacenter's word gives %v", err)
	}
	a.expectBack(next, "ada", "bo")
	if err := a.End(a.config.Queues[0], "West", api.Ending{Match: next}, a.now); err != nil {
		t.Fatal(err)
	}
	a.expectBack("", "ada", "bo")
}

func TestAPlayerGoesBackToARunningServerWhileItKeepsTheirSeat(t *testing.T) {
	a := newServerRig(t, twoSites+dropInQueue+rejoinFor)
	s := a.run("east", "s", 0)
	a.register("ada", "bo", "cy")
	a.expectBack("s", "ada", "bo", "cy")
	s.Players = a.orders["s"].Expect[:2]
	a.wait(time.Minute)
	a.expectBack("", "cy")

	a.failOver()
	if _, err := a.Rejoin("ada", a.now); err == nil || !errors.Is(err, api.ErrBusy) {
		t.Errorf("before the server has reported: %v", err)
	}
	s.Players = s.Players[:1]
	a.wait(6 * time.Second)
	a.expectBack("s", "ada")
	a.expectBack("", "bo")

	a.register("di")
	if err := a.send(wire.Update, "east", `{"server": "s", "stopped": true}`); err != nil {
		t.Fatal(err)
	}
	a.expectBack("", "ada", "di")
}

func TestRejoiningFollowsAMigration(t *testing.T) {
	a := newServerRig(t, twoSites+"[[queue]]\nname = 'q'\nmode = 'open-world'\nteam_size = 3\n"+rejoinFor+"[queue.world]\nmax = [1000, 100]\nzone_size = 100\n")
	from := a.run("west", "from", 0)
	a.register("ada")
	a.wait(time.Second)
	a.expectOn("from", "ada")
	from.Players = a.orders["from"].Expect
	to := a.run("east", "to", 2)
	stand(from, 0)
	stand(to, 0, 0)
	for range 50 {
		if m := a.orders["from"].Migration; m != nil && m.Committed {
			break
		}
		a.wait(100 * time.Millisecond)
	}
	check := func() {
		t.Helper()
		if got := a.expectBack("to", "ada"); got.Match.Datacenter != "east" || got.Match.Address != "to:7777" || !join.Verify(to.Secret, "to", "ada", got.Tokens["ada"]) {
			t.Errorf("got %s", asJSON(got))
		}
	}
	check()
	to.Players, from.Players = append(to.Players, a.orders["to"].Migration.Receive[0].Seat), nil
	a.wait(2 * time.Second)
	if err := a.End(a.config.Queues[0], "west", api.Ending{Match: "from"}, a.now); err != nil {
		t.Fatal(err)
	}
	a.failOver()
	a.wait(time.Second)
	check()
}

// BenchmarkLiveMatchMemory gives what a ledger keeps for each match that is followed, with ids as long as UUIDs.
func BenchmarkLiveMatchMemory(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for _, size := range []int{1, 6} {
		b.Run(fmt.Sprintf("%dv%d", size, size), func(b *testing.B) {
			const players = 600_000
			for b.Loop() {
				before, l := heap(), ledger.New()
				for n := 0; n < players; {
					m := &model.Match{
						ID: fmt.Sprintf("m%015d", n), Address: fmt.Sprintf("203.0.113.1:%d", n), Server: fmt.Sprintf("%022d", n),
						Secret: fmt.Sprintf("%026d", n), Teams: make([][]model.Seat, 2),
					}
					e := ledger.Ended{At: time.Duration(n + 1), Queue: "q", State: api.Matched, Match: m, Recall: time.Hour, Followed: true}
					for i := range 2 * size {
						player := fmt.Sprintf("%036d", n)
						m.Teams[i%2] = append(m.Teams[i%2], model.Seat{Player: player, Ping: 300, Best: 200})
						e.Tickets = append(e.Tickets, ledger.TicketSummary{ID: fmt.Sprintf("t%015d", n), Arrived: 1 << 60, Players: []string{player}})
						n++
					}
					l.Apply(0, []ledger.Record{&ledger.Recent{Ended: e}})
				}
				b.ReportMetric((heap()-before)/players*float64(2*size), "B/match")
				runtime.KeepAlive(l)
			}
		})
	}
}
