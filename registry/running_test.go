package registry_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/config"
)

const (
	twoSites    = "[[datacenter]]\nname = 'west'\naddress = 'west:1'\n[[datacenter]]\nname = 'east'\n"
	managedSite = "[[datacenter]]\nname = 'west'\nmanaged = true\n"
	dropInQueue = "[[queue]]\nname = 'q'\nlease = '0s'\nmode = 'drop-in'\n"
	worldQueue  = "[[queue]]\nname = 'q'\nmode = 'open-world'\nteam_size = 3\n[queue.world]\nmax = [1000, 100]\nzone_size = 100\n"
)

// An arcade is a registry with one queue, and the game servers around it.
type arcade struct {
	*registry.Registry
	t       *testing.T
	config  *registry.Config
	now     time.Duration
	journal []registry.Record

	reports     map[string]*api.Report // sent every second, by "datacenter/server"
	capacity    *api.Capacity          // likewise
	orders      map[string]api.Orders
	tickets     map[string]api.Ticket // by first player
	allocations []*api.Allocation
	signal      api.Scale
}

func newArcade(t *testing.T, toml string) *arcade {
	t.Helper()
	c, err := config.Parse("test.toml", []byte(toml))
	if err != nil {
		t.Fatal(err)
	}
	a := &arcade{t: t, config: c, now: time.Hour, reports: map[string]*api.Report{}, orders: map[string]api.Orders{}, tickets: map[string]api.Ticket{}}
	a.failOver()
	a.wait(2 * time.Second)
	return a
}

// failOver starts a leader from the journal.
func (a *arcade) failOver() {
	ledger := registry.NewLedger()
	ledger.Apply(a.now, a.journal)
	a.Registry = registry.New(a.config, "main", ledger, fmt.Sprint(len(a.journal), "-"), a.now)
	a.carryOut()
}

func (a *arcade) carryOut() {
	effects := a.Effects()
	a.journal = append(a.journal, effects.Records...)
	for _, r := range effects.Replies {
		a.tickets[r.Inbox] = r.Ticket
	}
	for _, o := range effects.Orders {
		a.orders[o.Inbox] = o.Orders
	}
	for _, s := range effects.Signals {
		a.signal = s
	}
	a.allocations = append(a.allocations, effects.Allocations...)
	for _, allocation := range slices.Clone(effects.Allocations) {
		a.Delivered(allocation.ID)
	}
}

func (a *arcade) wait(d time.Duration) {
	for end := a.now + d; a.now < end; {
		if a.now += 100 * time.Millisecond; a.now%time.Second == 0 {
			a.beat()
		}
		for a.Wake() <= a.now {
			a.Advance(a.now)
		}
		a.carryOut()
	}
}

func (a *arcade) beat() {
	if a.capacity != nil {
		a.Report(*a.capacity, a.now)
	}
	for _, key := range slices.Sorted(maps.Keys(a.reports)) {
		if m := a.orders[a.reports[key].Server].Migration; m != nil {
			a.reports[key].Accept = m.ID
		}
		data, _ := json.Marshal(a.reports[key])
		dc, _, _ := strings.Cut(key, "/")
		if err := a.send(a.config.ParseReport, dc, string(data)); err != nil {
			a.t.Fatal(err)
		}
	}
}

func (a *arcade) send(parse func(*registry.Queue, string, []byte) (*registry.ServerMessage, *api.Error), dc, body string) *api.Error {
	m, err := parse(a.config.Queues[0], dc, []byte(body))
	if err != nil {
		return err
	}
	defer a.carryOut()
	if m.Report != nil {
		return a.Hear(m, m.Report.ID, a.now)
	}
	return a.Hear(m, m.Update.Server, a.now)
}

// run starts a server that reports so many players until the test changes that.
func (a *arcade) run(dc, id string, players int) *api.Report {
	r := &api.Report{Server: id, Version: "1", Address: id + ":7777", Secret: "secret of " + id}
	for i := range players {
		r.Players = append(r.Players, api.Seat{Player: fmt.Sprint(id, i)})
	}
	a.reports[dc+"/"+id] = r
	a.beat()
	return r
}

func (a *arcade) request(player, fields string) registry.Request {
	a.t.Helper()
	body := fmt.Sprintf(`{"player": %q, "version": "1", "wait": 30, "pings": {"west": 100, "east": 50}%s}`, player, fields)
	request, err := a.config.ParseRegistration(a.config.Queues[0], []byte(body))
	if err != nil {
		a.t.Fatal(err)
	}
	return request
}

func (a *arcade) register(players ...string) {
	for _, player := range players {
		a.registerWith(player, "")
	}
}

func (a *arcade) registerWith(player, fields string) {
	a.t.Helper()
	delete(a.tickets, player)
	if err := a.Register(a.request(player, fields), player, false, a.now); err != nil {
		a.t.Fatal(err)
	}
	a.carryOut()
}

// expectOn checks where players were sent, which is "" while they wait.
func (a *arcade) expectOn(server string, players ...string) {
	a.t.Helper()
	for _, player := range players {
		got := ""
		if m := a.tickets[player].Match; m != nil {
			got = m.ID
		}
		if got != server {
			a.t.Fatalf("%s was sent to %q, want %q", player, got, server)
		}
	}
}

func (a *arcade) expectAwaited(server string, players ...string) {
	a.t.Helper()
	var got []string
	for _, seat := range a.orders[server].Expect {
		got = append(got, seat.Player)
	}
	if slices.Sort(got); !slices.Equal(got, players) {
		a.t.Fatalf("%s expects %v, want %v", server, got, players)
	}
}

func (a *arcade) expectAllocations(n int) {
	a.t.Helper()
	if len(a.allocations) != n {
		a.t.Fatalf("%d allocations, want %d", len(a.allocations), n)
	}
}

func (a *arcade) fleetHas(ready int) {
	a.capacity = &api.Capacity{Datacenter: "west", Versions: []api.Servers{{Version: "1", Ready: ready}}}
	a.beat()
}

var nine = strings.Fields("a b c d e f g h i")

func TestTwoOfFiveGetTheLastSeatsDespiteAStaleHeartbeat(t *testing.T) {
	a := newArcade(t, twoSites+dropInQueue)
	a.run("west", "s", 10)
	for _, player := range nine[:5] {
		a.register(player)
		a.beat()
	}
	a.expectOn("s", "a", "b")
	a.expectAllocations(1)
	a.expectOn(a.allocations[0].ID, "c", "d", "e")
	if ticket := a.tickets["a"]; ticket.Match.Address != "s:7777" || !join.Verify("secret of s", "s", "a", ticket.Tokens["a"]) {
		t.Fatalf("a was told %+v and %+v", ticket, ticket.Match)
	}
}

func TestNineJoinTheRunningServerThoughSparesAreReady(t *testing.T) {
	a := newArcade(t, managedSite+dropInQueue)
	a.fleetHas(5)
	a.run("west", "s", 3)
	a.register(nine...)
	a.expectOn("s", nine...)
	a.expectAwaited("s", nine...)
	a.expectAllocations(0)
}

func TestNineShareAServerThatIsYetToBeConfirmed(t *testing.T) {
	for _, failOver := range []bool{false, true} {
		a := newArcade(t, managedSite+dropInQueue)
		a.fleetHas(5)
		a.register(nine[:8]...)
		a.expectAllocations(1)
		if failOver {
			a.failOver()
		}
		a.register(nine[8])
		a.expectOn("", nine...)
		id := a.allocations[0].ID
		if !a.Confirm("west", api.Confirmation{Match: id, Address: "new:1", Secret: "s"}, a.now).Keep {
			t.Fatal("the server was not kept")
		}
		a.register("late")
		a.expectOn(id, append(nine, "late")...)
		if ticket := a.tickets["late"]; ticket.Match.Address != "new:1" || !join.Verify("s", id, "late", ticket.Tokens["late"]) {
			t.Fatalf("the latecomer was told %+v", ticket)
		}
		if !a.Confirm("west", api.Confirmation{Match: id, Address: "new:1"}, a.now).Keep {
			t.Fatal("a repeated confirmation got another verdict")
		}
	}
}

func TestARefusedServerFreesAllWhoWereToShareIt(t *testing.T) {
	a := newArcade(t, managedSite+dropInQueue)
	a.fleetHas(5)
	a.register("a", "b")
	a.Confirm("west", api.Confirmation{Match: a.allocations[0].ID, Refused: "no"}, a.now)
	a.run("west", "s", 0)
	a.wait(time.Second)
	a.expectOn("s", "a", "b")
	if reserved := a.Status(a.now).Queues[0].Running.Reserved; reserved != 2 {
		t.Fatalf("%d seats are reserved", reserved)
	}
}

func TestOneWaitingPlayerScalesADropInFleetFromZero(t *testing.T) {
	a := newArcade(t, managedSite+dropInQueue)
	a.fleetHas(0)
	a.wait(5 * time.Second)
	before := a.signal.Desired
	a.register("a")
	if a.wait(5 * time.Second); a.signal.Desired <= before {
		t.Fatalf("the signal went from %d to %+v", before, a.signal)
	}
}

func TestASilentOrDrainedServerGetsNobody(t *testing.T) {
	a := newArcade(t, twoSites+dropInQueue)
	a.run("west", "silent", 5)
	a.run("east", "drained", 5)
	delete(a.reports, "west/silent")
	if _, err := a.Drain(api.DrainRequest{Drain: api.Drain{Datacenter: "east"}}, a.now); err != nil {
		t.Fatal(err)
	}
	a.wait(5 * time.Second)
	a.register("a")
	a.expectAllocations(1)
	a.expectOn(a.allocations[0].ID, "a")
}

func TestAReopenedSeatGoesToTheLongestWaiter(t *testing.T) {
	for name, giveUp := range map[string]func(*arcade){
		"cancels":       func(a *arcade) { a.Cancel(a.config.Queues[0], api.Cancellation{Player: "c"}, a.now) },
		"never arrives": func(a *arcade) { a.wait(20 * time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			a := newArcade(t, twoSites+"[[queue]]\nname = 'q'\nmode = 'backfill'\nteams = 1\n[queue.servers]\nhold = '20s'\n")
			s := a.run("west", "s", 3)
			a.register("a", "b", "c", "d", "e")
			a.expectAwaited("s", "a", "b", "c")
			s.Players = append(s.Players, a.orders["s"].Expect[:2]...)
			a.beat()
			giveUp(a)
			a.wait(time.Second)
			a.expectAwaited("s", "d")
			a.expectOn("", "e")
		})
	}
}

func TestAReplacementIsToldItsTeamAndRole(t *testing.T) {
	a := newArcade(t, twoSites+`[[queue]]
		name = "q"
		mode = "backfill"
		team_size = 2
		role = [{name = "tank"}, {name = "healer"}]`)
	for i, role := range []string{"tank", "tank", "healer", "healer"} {
		a.registerWith(nine[i], fmt.Sprintf(`, "roles": [%q]`, role))
	}
	id := a.allocations[0].ID
	s := a.run("east", id, 0)
	s.Players = a.orders[id].Expect
	a.beat()
	leaver := s.Players[3]
	s.Players, s.Closing = s.Players[:3], true
	a.registerWith("tank", `, "roles": ["tank"]`)
	a.registerWith("healer", `, "roles": ["healer"]`)
	a.wait(2 * time.Second)
	a.expectOn("", "tank", "healer")

	s.Closing = false
	a.wait(2 * time.Second)
	a.expectAwaited(id, leaver.Role)
	if m := a.tickets[leaver.Role].Match; !slices.Equal(m.Teams[leaver.Team], []string{leaver.Role}) || m.Roles[leaver.Role] != leaver.Role {
		t.Fatalf("the replacement for %+v was told %+v", leaver, m)
	}
}

func TestReservationsSurviveAFailoverAndACheckpoint(t *testing.T) {
	a := newArcade(t, twoSites+dropInQueue)
	a.run("west", "s", 9)
	a.register("a", "b")
	a.journal = slices.Collect(a.Checkpoint())
	a.now += time.Minute
	a.failOver()
	a.register("c", "d")
	a.expectAllocations(0) // not before the servers have had time to report
	a.wait(2 * time.Second)
	a.expectAwaited("s", "a", "b", "c")
	a.expectAllocations(1)
}

func TestNoDatacenterTakesTheIdOfAnothersServer(t *testing.T) {
	a := newArcade(t, twoSites+dropInQueue)
	a.run("east", "reserved", 11)
	a.register("a", "b")
	clear(a.reports)
	a.failOver()
	for _, id := range []string{"reserved", a.allocations[0].ID} {
		report := fmt.Sprintf(`{"server": %q, "version": "1", "address": "s:1"}`, id)
		if err := a.send(a.config.ParseReport, "west", report); err == nil || err.Field != "server" {
			t.Errorf("%s from west: %v", id, err)
		}
		if err := a.send(a.config.ParseReport, "east", report); err != nil {
			t.Errorf("%s from east: %v", id, err)
		}
	}
}

func TestRankShowsEachTerm(t *testing.T) {
	a := newArcade(t, twoSites+dropInQueue+`team_size = 5
		servers = {weights = {latency = 3}, signal = [{name = "Level", type = "numeric", scale = 20, weight = 2}]}`)
	a.run("east", "near", 2)
	a.run("west", "full", 4).Attributes = api.Attributes{"LEVEL": "10"}
	a.beat()
	for fields, want := range map[string]string{
		``:                              "near 2.8 [{occupancy 1 0.4} {latency 3 0.8} {friends 1 0} {Level 2 0}], then 2.6",
		`, "friends": ["full0"]`:        "full 3.6 [{occupancy 1 0.8} {latency 3 0.6} {friends 1 1} {Level 2 0}], then 2.8",
		`, "attributes": {"level": 15}`: "full 4.1 [{occupancy 1 0.8} {latency 3 0.6} {friends 1 0} {Level 2 0.75}], then 2.8",
	} {
		ranking, err := a.Rank(a.request("a", fields), a.now)
		if err != nil {
			t.Fatal(err)
		}
		best := ranking.Servers[0]
		if got := fmt.Sprint(best.Server, " ", best.Score, " ", best.Signals, ", then ", ranking.Servers[1].Score); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// stand puts a server's players in these zones.
func stand(s *api.Report, columns ...int) {
	s.Positions = nil
	for i, column := range columns {
		s.Positions = append(s.Positions, api.Position{Player: s.Players[i].Player, X: new(api.Coordinate(100*column + 50)), Y: new(api.Coordinate(50))})
	}
}

func TestAMigrationIsOrderedAndSurvivesAFailover(t *testing.T) {
	a := newArcade(t, twoSites+worldQueue)
	from, to := a.run("west", "from", 1), a.run("east", "to", 2)
	from.Players[0].Pings = map[string]float64{"west": 20, "EAST": 60.5}
	stand(from, 0)
	stand(to, 0, 0)
	a.wait(1900 * time.Millisecond)
	if m := a.orders["from"].Migration; m == nil || m.Committed || m.Send[0].Token != "" {
		t.Fatalf("the offer is %+v", m)
	}
	for range 2 {
		a.failOver()
		a.wait(time.Second)
	}
	sent, received := a.orders["from"].Migration.Send[0], a.orders["to"].Migration.Receive[0]
	if sent.Address != "to:7777" || !join.Verify(to.Secret, "to", "from0", sent.Token) || received.Pings["east"] != 60.5 {
		t.Fatalf("sent %+v, received %+v", sent, received)
	}

	to.Players = append(to.Players, received.Seat)
	a.beat()
	if dismissed := a.orders["from"].Dismiss; len(dismissed) != 1 {
		t.Fatalf("dismissed: %v", dismissed)
	}
	from.Players = nil
	a.beat()
	if world := a.Status(a.now).Queues[0].Running.World; *world != (api.WorldStatus{Zones: 1, Groups: 1, Moved: 1}) || a.orders["to"].Migration != nil {
		t.Fatalf("%+v, with orders %+v", world, a.orders["to"])
	}
}

func TestACrowdedWorldAsksItsFleetForOneServer(t *testing.T) {
	a := newArcade(t, managedSite+worldQueue)
	a.fleetHas(0)
	stand(a.run("west", "s", 3), 0, 1, 1)
	stand(a.run("west", "t", 3), 0, 2, 2)
	a.wait(3 * time.Second)
	before := a.signal.Desired
	if a.wait(7 * time.Second); a.signal.Desired <= before {
		t.Fatalf("the signal went from %d to %+v", before, a.signal)
	}
	a.fleetHas(2)
	a.wait(10 * time.Second)
	a.expectAllocations(1)
	id := a.allocations[0].ID
	if !a.Confirm("west", api.Confirmation{Match: id, Address: "new:1"}, a.now).Keep {
		t.Fatal("the server was not kept")
	}
	a.run("west", id, 0)
	if a.wait(3 * time.Second); len(a.orders[id].Migration.Receive) != 2 {
		t.Fatalf("its orders are %+v", a.orders[id].Migration)
	}
}

func TestBadPositionsAreRefusedOneByOne(t *testing.T) {
	a := newArcade(t, twoSites+worldQueue)
	a.run("west", "s", 2)
	bad := []string{`"x": NaN, "y": 1`, `"x": 1, "y": -Infinity`, `"x": -nan, "y": 1`, `"x": "12", "y": 1`, `"x": null, "y": 1`, `"y": 1`, `"x": 1e999, "y": 1`, `"x": [1], "y": 1`, `"x": 1001, "y": 1`}
	body := `{"server": "s", "positions": [{"player": "s0", ` + strings.Join(bad, `}, {"player": "s0", `) + `}, {"player": "s1", "x": 1, "y": 1}]}`
	if err := a.send(a.config.ParseUpdate, "west", body); err != nil {
		t.Fatal(err)
	}
	if refused, zones := a.orders["s"].Refused, a.Status(a.now).Queues[0].Running.World.Zones; len(refused) != len(bad) || zones != 1 {
		t.Fatalf("refused %v, leaving %d zones", refused, zones)
	}
}

func TestABadReportNamesItsField(t *testing.T) {
	a := newArcade(t, twoSites+dropInQueue)
	a.run("east", "taken", 1)
	const start = `{"server": "s", "version": "1", "address": "s:1", `
	for body, field := range map[string]string{
		`{`:                                 "body",
		`[]`:                                "body",
		`{}`:                                "server",
		`{"server": "s", "version": "1"}`:   "address",
		start + `"server": "taken"}`:        "server",
		start + `"server": "a\nb"}`:         "server",
		start + `"capacity": 13}`:           "capacity",
		start + `"capacity": "12"}`:         "capacity",
		start + `"positions": 1}`:           "positions",
		start + `"attributes": {"a": []}}`:  "attributes",
		start + `"players": [{"team": 0}]}`: "players[0].player",
		start + `"players": [{"player": "a", "team": 1}]}`:                    "players[0].team",
		start + `"version": "` + strings.Repeat("v", api.MaxText+1) + `"}`:    "version",
		start + `"players": [{}` + strings.Repeat(",{}", 1024) + `]}`:         "players",
		start + `"closing": false` + strings.Repeat(" ", api.MaxReport) + `}`: "body",
	} {
		if err := a.send(a.config.ParseReport, "west", body); err == nil || err.Code != api.ErrBadRequest || err.Field != field {
			t.Errorf("%.100s: %v, want a fault in %s", body, err, field)
		}
	}
	if err := a.send(a.config.ParseUpdate, "west", `{"server": "s"}`); !errors.Is(err, api.ErrOutOfStep) {
		t.Errorf("an update from an unknown server: %v", err)
	}
}
