package registry_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/journal"
)

// A fleetRig is a registry with a 5v5 queue, and the fleets of three managed
// datacenters, which obey its signals.
type fleetRig struct {
	rig
	west, central, east *fakeFleet
	players             int
	outcomes            []api.Ticket
}

// A fakeFleet is one fleet. Its servers take a minute to boot, and its matches never end.
type fakeFleet struct {
	name        string
	ready, busy int
	booting     []time.Duration // when each will be ready
	targets     []int           // every change of the signal
	allocations []*api.Allocation

	silent   bool // it neither reports nor answers
	deaf     bool // it reports, but does not answer
	broken   bool // no server ever boots
	refusals int  // allocations still to refuse
}

var (
	westerner = map[string]float64{"west": 20, "central": 45, "east": 90}
	easterner = map[string]float64{"west": 90, "central": 45, "east": 20}
	westOnly  = map[string]float64{"west": 20}
)

// newFleetRig takes the scaling table of the west, and the ready servers of each fleet.
func newFleetRig(t *testing.T, scaling string, west, central, east int) *fleetRig {
	t.Helper()
	e := &fleetRig{west: &fakeFleet{name: "west", ready: west}, central: &fakeFleet{name: "central", ready: central}, east: &fakeFleet{name: "east", ready: east}}
	e.start(t, `
		[[queue]]
		name = "q"
		teams = 2
		team_size = 5
		max_ping = 80
		lease = "0s"
		[[datacenter]]
		name = "central"
		managed = true
		[[datacenter]]
		name = "east"
		managed = true
		[[datacenter]]
		name = "west"
		managed = true
		[datacenter.scaling]
		`+scaling, time.Hour, e.obey)
	e.wait(2 * time.Second)
	return e
}

func (e *fleetRig) fleets() []*fakeFleet { return []*fakeFleet{e.west, e.central, e.east} }

func (e *fleetRig) fleet(name string) *fakeFleet {
	return e.fleets()[slices.IndexFunc(e.fleets(), func(o *fakeFleet) bool { return o.name == name })]
}

func (e *fleetRig) arrive(n int, pings map[string]float64) {
	e.t.Helper()
	for range n {
		e.players++
		body, _ := json.Marshal(api.Registration{Player: fmt.Sprint("p", e.players), Version: "1", Pings: pings})
		if err := e.submit("q", "inbox", body); err != nil {
			e.t.Fatal(err)
		}
	}
}

func (e *fleetRig) drain(request api.DrainRequest) {
	e.t.Helper()
	if _, err := e.Drain(request, e.now); err != nil {
		e.t.Fatal(err)
	}
}

func (e *fleetRig) wait(d time.Duration) {
	for end := e.now + d; e.now < end; {
		for _, o := range e.fleets() {
			if o.boot(e.now); !o.silent {
				servers := api.Servers{Version: "1", Ready: o.ready, Busy: o.busy, Starting: len(o.booting)}
				e.Report(api.Capacity{Datacenter: o.name, Versions: []api.Servers{servers}}, e.now)
			}
		}
		e.advance(100 * time.Millisecond)
	}
}

func (e *fleetRig) obey(page *journal.Page) {
	for ended := range page.Outcomes() {
		e.outcomes = append(e.outcomes, api.Ticket{State: ended.State, Reason: ended.Reason})
	}
	for _, signal := range page.Signals {
		if o := e.fleet(signal.Datacenter); len(o.targets) == 0 || o.target() != signal.Desired {
			o.targets = append(o.targets, signal.Desired)
		}
	}
	for _, a := range page.Allocations {
		o := e.fleet(a.Datacenter)
		switch o.allocations = append(o.allocations, a); {
		case o.silent || o.deaf:
		case o.refusals > 0:
			o.refusals--
			e.Confirm(o.name, api.Confirmation{Match: a.ID, Refused: "out of disk"}, e.now)
		case o.ready == 0:
			e.t.Errorf("%s was sent a match with no server ready", o.name)
		case e.confirm(a):
			o.ready--
			o.busy++
		}
	}
}

func (e *fleetRig) confirm(a *api.Allocation) (keep bool) {
	return e.Confirm(a.Datacenter, api.Confirmation{Match: a.ID, Server: "for " + a.ID, Address: "host:7000", Secret: "s"}, e.now).Keep
}

func (o *fakeFleet) target() int { return o.targets[len(o.targets)-1] }

func (o *fakeFleet) boot(now time.Duration) {
	for !o.broken && len(o.booting) > 0 && o.booting[0] <= now {
		o.booting = o.booting[1:]
		o.ready++
	}
	if len(o.targets) == 0 {
		return
	}
	spare := max(o.target()-o.busy, 0)
	for o.ready+len(o.booting) < spare {
		o.booting = append(o.booting, now+time.Minute)
	}
	o.ready = min(o.ready, spare)
	o.booting = o.booting[:spare-o.ready]
}

func (e *fleetRig) expectMatches(west, central, east int) {
	e.t.Helper()
	if e.west.busy != west || e.central.busy != central || e.east.busy != east {
		e.t.Fatalf("at %v the matches are %d, %d and %d, want %d, %d and %d",
			e.now-time.Hour, e.west.busy, e.central.busy, e.east.busy, west, central, east)
	}
}

func (e *fleetRig) expectTargets(o *fakeFleet, want ...int) {
	e.t.Helper()
	if !slices.Equal(o.targets, want) {
		e.t.Errorf("the targets of %s were %v, want %v", o.name, o.targets, want)
	}
}
