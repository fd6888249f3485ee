package registry_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/wire"
)

func (a *serverRig) expectRefusal(player, fields string, want api.Code) {
	a.t.Helper()
	before := len(a.allocations)
	request, err := wire.Registration(a.config, a.config.Queues[0], []byte(`{"player": "`+player+`", "version": "1", "pings": {"west": 100, "east": 50}`+fields+`}`))
	if err == nil {
		err = a.Register(request, player, nil, a.now)
	}
	if a.store(); err == nil || !errors.Is(err, want) {
		a.t.Fatalf("%s got %v, want %s", fields, err, want)
	}
	a.expectAllocations(before)
}

func (a *serverRig) blockerOf(player string) string {
	return a.Explain(api.Inquiry{ID: player}, a.now)[0].Ticket.Blocker.Text
}

func TestATicketWaitsForASeatOnTheServerThatItNames(t *testing.T) {
	for _, join := range []string{`{"server": "full"}`, `{"player": "full3"}`} {
		a := newServerRig(t, twoSites+dropInQueue)
		full := a.run("west", "full", 12)
		a.run("east", "better", 5)
		a.registerWith("ada", `, "join": `+join)
		a.registerWith("bo", `, "join": `+join)
		a.wait(10 * time.Second)
		a.failOver()
		a.wait(10 * time.Second)
		if a.expectOn("", "ada", "bo"); !strings.Contains(a.blockerOf("ada"), "too few free seats") {
			t.Fatalf("ada waits because %s", a.blockerOf("ada"))
		}
		full.Players = full.Players[1:]
		a.beat()
		a.advance(time.Millisecond)
		a.expectOn("full", "ada")
		a.expectOn("", "bo")
		a.expectAllocations(0)

		a.host()
		delete(a.reports, "west/full")
		a.wait(9 * time.Second)
		if got := a.tickets["bo"]; got.State != api.Failed || !strings.Contains(got.Reason, "no server") {
			t.Fatalf("with the server gone, bo was told %+v", got)
		}
	}
}

func TestAFollowerWaitsForTheirFriendAndTakesTheSameTeam(t *testing.T) {
	a := newServerRig(t, managedSite+dropInQueue+"teams = 2\nteam_size = 4\n")
	a.fleetHas(0)
	a.register("ada")
	a.registerWith("bo", `, "join": {"player": "ada"}`)
	a.wait(3 * time.Second)
	s := a.run("west", "s", 1)
	s.Players[0].Team = 0
	a.wait(2 * time.Second)
	a.expectOn("s", "ada", "bo")
	if teams := a.tickets["bo"].Match.Teams; len(teams[1]) != 1 || len(a.tickets["ada"].Match.Teams[1]) != 1 {
		t.Fatalf("bo's teams are %v, and ada's %v", teams, a.tickets["ada"].Match.Teams)
	}
}

func TestAJoinThatCouldNeverWorkIsRefusedAndStartsNothing(t *testing.T) {
	a := newServerRig(t, twoSites+dropInQueue+"max_ping = 80\n")
	a.run("east", "private", 1).Code = "Sesame"
	a.run("east", "strict", 1).Banned = []string{"ada"}
	a.run("east", "newer", 1).Version = "2"
	a.run("west", "far", 1)
	for fields, want := range map[string]api.Code{
		`{"code": "guess"}`:                      api.ErrUnknownServer,
		`{"server": "nowhere"}`:                  api.ErrUnknownServer,
		`{"player": "nobody"}`:                   api.ErrUnknownServer,
		`{"player": "ada"}`:                      api.ErrUnknownServer,
		`{"server": "private"}`:                  api.ErrUnknownServer,
		`{"player": "private0", "code": "oops"}`: api.ErrUnknownServer,
		`{"server": "strict"}`:                   api.ErrForbidden,
		`{"server": "newer"}`:                    api.ErrBadRequest,
		`{"server": "far"}`:                      api.ErrNoDatacenter,
		`{"code": "sesame", "create": true}`:     api.ErrBadRequest,
		`{"create": true}`:                       api.ErrBadRequest,
		`{"code": "  "}`:                         api.ErrBadRequest,
		`{"server": "far", "player": "far0"}`:    api.ErrBadRequest,
	} {
		a.expectRefusal("ada", `, "join": `+fields, want)
	}
	a.registerWith("ada", `, "join": {"player": "private0", "code": " sesame\n"}`)
	a.expectOn("private", "ada")

	a.failOver()
	a.expectRefusal("bo", `, "join": {"server": "strict"}`, api.ErrBusy) // it has yet to report

	newServerRig(t, twoSites+"[[queue]]\nname = 'q'\n").expectRefusal("ada", `, "join": {"server": "s"}`, api.ErrBadRequest)
	newServerRig(t, twoSites+dropInQueue+"ratings = true\n").expectRefusal("ada", `, "join": {"server": "s"}`, api.ErrForbidden)
}

func TestACustomLobbyIsReachedOnlyByItsCode(t *testing.T) {
	const create, join = `, "join": {"code": "k3x9", "create": true}`, `, "join": {"code": "K3X9"}`
	for _, queue := range []string{dropInQueue, "[[queue]]\nname = 'q'\nlease = '0s'\nmode = 'backfill'\n"} {
		a := newServerRig(t, managedSite+queue)
		a.fleetHas(0)
		a.wait(5 * time.Second)
		before := a.signal.Desired
		a.registerWith("host", create)
		a.registerWith("early", join)
		a.expectRefusal("rival", create, api.ErrBadRequest)
		if a.wait(5 * time.Second); a.signal.Desired <= before {
			t.Fatalf("the signal went from %d to %+v", before, a.signal)
		}

		a.fleetHas(1)
		a.wait(2 * time.Second)
		a.expectAllocations(1)
		id := a.allocations[0].ID
		if a.allocations[0].Code != "K3X9" {
			t.Fatalf("the allocation is %+v", a.allocations[0])
		}
		a.Confirm("west", api.Confirmation{Match: id, Address: "new:1"}, a.now)
		a.store()
		a.fleetHas(0)
		a.expectOn(id, "host", "early")

		a.failOverFromCheckpoint()
		a.registerWith("late", join)
		a.register("stranger")
		lobby := a.run("west", id, 0) // its reports leave the code out
		a.wait(6 * time.Second)
		a.expectOn(id, "late")
		a.expectOn("", "stranger")

		a.wait(time.Minute)
		a.failOver()
		a.wait(6 * time.Second)
		a.expectAwaited(id)
		lobby.Code = "k3x9"
		a.beat()
		a.registerWith("last", join)
		a.expectOn(id, "last")
	}
}

func TestANewcomerJoinsThoseWhereTheyWillAppear(t *testing.T) {
	a := newServerRig(t, twoSites+worldQueue)
	stand(a.run("east", "fuller", 2), 0, 0)
	stand(a.run("east", "there", 1), 7)
	a.beat()
	a.registerWith("ada", `, "position": {"x": 720, "y": 10}`)
	a.registerWith("bo", `, "position": {"x": 420, "y": 10}`)
	a.expectOn("there", "ada")
	a.expectOn("fuller", "bo")
	a.expectRefusal("cy", `, "position": {"x": 1001, "y": 10}`, api.ErrBadRequest)
}
