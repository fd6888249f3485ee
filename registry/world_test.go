package registry_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/wire"
)

// stand puts a server's players in these zones.
func stand(s *api.Report, columns ...int) {
	s.Positions = nil
	for i, column := range columns {
		s.Positions = append(s.Positions, api.Position{Player: s.Players[i].Player, X: new(api.Coordinate(100*column + 50)), Y: new(api.Coordinate(50))})
	}
}

func TestAMigrationIsOrderedAndSurvivesAFailover(t *testing.T) {
	a := newServerRig(t, twoSites+worldQueue)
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
	a := newServerRig(t, managedSite+worldQueue)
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

func TestASeatIsBoundedHoweverLargeItsRegistration(t *testing.T) {
	var sites, pings, avoid []string
	for i := range 200 {
		sites = append(sites, fmt.Sprintf("{name = 'site%d'}", i))
		pings = append(pings, fmt.Sprintf(`"site%d": %d`, i, 10+(199-i)/2))
		avoid = append(avoid, fmt.Sprintf(`"%0128d"`, i))
	}
	a := newServerRig(t, "datacenter = ["+strings.Join(sites, ", ")+"]\n"+worldQueue)
	a.run("site0", "s", 0)
	a.registerWith("ada", `, "pings": {`+strings.Join(pings, ", ")+`}, "avoid": [`+strings.Join(avoid[:31], ", ")+`]`)
	if seat := a.orders["s"].Expect[0]; len(seat.Pings) != 32 || seat.Pings["site199"] != 10 || len(seat.Avoid) != 31 {
		t.Fatalf("the seat avoids %d, and has pings %v", len(seat.Avoid), seat.Pings)
	}
	if err := a.submit("q", "", []byte(`{"player": "bo", "version": "1", "pings": {"site0": 9}, "avoid": [`+strings.Join(avoid[:32], ", ")+`]}`)); err == nil || err.Field != "avoid" {
		t.Errorf("a list that its seat could not keep gives %v", err)
	}
}

func TestBadPositionsAreRefusedOneByOne(t *testing.T) {
	a := newServerRig(t, twoSites+worldQueue)
	a.run("west", "s", 2)
	bad := []string{`"x": NaN, "y": 1`, `"x": 1, "y": -Infinity`, `"x": -nan, "y": 1`, `"x": "12", "y": 1`, `"x": null, "y": 1`, `"y": 1`, `"x": 1e999, "y": 1`, `"x": [1], "y": 1`, `"x": 1001, "y": 1`}
	body := `{"server": "s", "positions": [{"player": "s0", ` + strings.Join(bad, `}, {"player": "s0", `) + `}, {"player": "s1", "x": 1, "y": 1}]}`
	if err := a.send(wire.Update, "west", body); err != nil {
		t.Fatal(err)
	}
	if refused, zones := a.orders["s"].Refused, a.Status(a.now).Queues[0].Running.World.Zones; len(refused) != len(bad) || zones != 1 {
		t.Fatalf("refused %v, leaving %d zones", refused, zones)
	}
}
