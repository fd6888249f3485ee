package registry_test

import (
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
)

func TestARefusedMatchIsPlacedElsewhereWithItsAgesKept(t *testing.T) {
	e := newFleetRig(t, "", 5, 5, 5)
	e.west.refusals = 1
	e.arrive(9, westerner)
	e.wait(20 * time.Second)
	e.arrive(1, westerner)
	e.wait(time.Second)
	e.expectMatches(0, 1, 0)
	if waited := e.Status(e.now).Queues[0].WaitP50; len(e.west.allocations) != 1 || waited < 20 {
		t.Errorf("after %d tries in the west, the median wait is %v s", len(e.west.allocations), waited)
	}
}

func TestARefusedMatchWithNowhereElseToGoIsRetriedPromptly(t *testing.T) {
	e := newFleetRig(t, "", 5, 5, 5)
	e.west.refusals = 1
	e.arrive(10, westOnly)
	e.wait(time.Second)
	e.expectMatches(1, 0, 0)
}

func TestTicketsFailWithTheReasonWhenEveryAllocationDoes(t *testing.T) {
	e := newFleetRig(t, "", 5, 5, 5)
	e.west.refusals, e.central.refusals = 100, 100
	e.arrive(10, westerner)
	e.wait(time.Minute)
	if tries := len(e.west.allocations) + len(e.central.allocations); tries != 5 || e.Status(e.now).Queues[0].Failed != 10 {
		t.Errorf("after %d tries: %+v", tries, e.Status(e.now).Queues[0])
	}
	for _, outcome := range e.outcomes {
		if outcome.State != api.Failed || !strings.Contains(outcome.Reason, "out of disk") {
			t.Errorf("got %+v", outcome)
		}
	}
}

func TestAMatchLeavesADatacenterThatStopsAnsweringAndLaterOnesSkipIt(t *testing.T) {
	for name, silent := range map[string]bool{"dead": true, "only deaf": false} {
		t.Run(name, func(t *testing.T) {
			e := newFleetRig(t, "", 5, 5, 5)
			e.west.silent, e.west.deaf = silent, true
			e.arrive(10, westerner)
			e.wait(4 * time.Second)
			e.expectMatches(0, 0, 0)
			e.wait(2 * time.Second)
			e.expectMatches(0, 1, 0)
			e.arrive(10, westerner)
			e.wait(time.Second)
			e.expectMatches(0, 2, 0)
			if len(e.west.allocations) != 1 || e.confirm(e.west.allocations[0]) {
				t.Errorf("the west got %d allocations, or was told to keep an orphan", len(e.west.allocations))
			}
		})
	}
}

func TestARepeatedConfirmationGetsTheSameVerdictFromAnyLeader(t *testing.T) {
	e := newFleetRig(t, "", 5, 0, 0)
	e.west.deaf = true
	e.arrive(10, westOnly)
	e.wait(time.Second)
	a := e.west.allocations[0]
	for range 3 {
		e.failOver()
		if !e.confirm(a) {
			t.Fatal("the server was released")
		}
		e.wait(time.Second)
	}
	if len(e.outcomes) != 1 || e.outcomes[0].State != api.Matched {
		t.Errorf("the outcomes are %+v", e.outcomes)
	}

	for name, c := range map[string]struct {
		from string
		api.Confirmation
		keep bool
	}{
		"a late refusal":     {"west", api.Confirmation{Match: a.ID, Refused: "timed out"}, true},
		"a second server":    {"west", api.Confirmation{Match: a.ID, Server: "other", Address: "host:7001"}, false},
		"another datacenter": {"east", api.Confirmation{Match: a.ID, Server: "for " + a.ID, Address: "host:7000"}, false},
	} {
		if got := e.Confirm(c.from, c.Confirmation, e.now).Keep; got != c.keep {
			t.Errorf("%s: keep is %v", name, got)
		}
	}
}

func TestTenPlayersWakeAnEmptyDatacenterWithOneSteadyTarget(t *testing.T) {
	e := newFleetRig(t, "", 0, 0, 0)
	e.wait(time.Hour)
	e.arrive(10, westOnly)
	e.wait(59 * time.Second)
	e.expectMatches(0, 0, 0)
	e.wait(3 * time.Second)
	e.expectMatches(1, 0, 0)
	e.wait(10 * time.Minute)
	e.expectTargets(e.west, 0, 1+2)
	e.expectTargets(e.central, 0)

	e.west.busy = 0
	e.wait(62 * time.Second)
	e.expectTargets(e.west, 0, 1+2, 0)
}

func TestAFullDatacenterIsAskedToGrowWhileItsPlayersSpill(t *testing.T) {
	e := newFleetRig(t, "", 0, 100, 0)
	for range 50 {
		e.arrive(10, westerner)
		e.wait(time.Second)
	}
	if e.central.busy < 45 || e.west.target() < 50 {
		t.Errorf("%d matches spilled in 50 s, and the west is asked for %d", e.central.busy, e.west.target())
	}
}

func TestTheNextDatacenterIsWokenWhenTheNearestCannotGrow(t *testing.T) {
	for name, c := range map[string]struct {
		scaling string
		spoil   func(*fleetRig)
		within  time.Duration
	}{
		"silent":         {"", func(e *fleetRig) { e.west.silent = true }, 65 * time.Second},
		"drained":        {"", func(e *fleetRig) { e.drain(api.DrainRequest{Drain: api.Drain{Datacenter: "west"}}) }, 65 * time.Second},
		"at its maximum": {"max = 3", func(e *fleetRig) { e.west.busy = 3 }, 65 * time.Second},
		"nothing boots":  {"", func(e *fleetRig) { e.west.broken = true }, 195 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			e := newFleetRig(t, c.scaling, 0, 0, 0)
			c.spoil(e)
			e.wait(10 * time.Second)
			e.arrive(10, westerner)
			e.wait(c.within)
			e.expectMatches(e.west.busy, 1, 0)
			e.expectTargets(e.east, 0)
		})
	}
}

func TestTheOverflowOfACappedDatacenterIsForecastNextDoor(t *testing.T) {
	e := newFleetRig(t, "max = 3", 3, 100, 0)
	for range 50 {
		e.arrive(10, westerner)
		e.wait(time.Second)
	}
	if spare := e.central.target() - e.central.busy; e.west.target() != 3 || spare < 45 {
		t.Errorf("the west is asked for %d, and the centre for %d spare", e.west.target(), spare)
	}
}

func TestACompromiseDatacenterIsWokenForPlayersWhoShareNoOther(t *testing.T) {
	e := newFleetRig(t, "", 0, 0, 0)
	e.arrive(5, westerner)
	e.arrive(5, easterner)
	e.wait(time.Minute)
	e.expectTargets(e.central, 0)
	e.wait(90 * time.Second)
	e.expectMatches(0, 1, 0)
}

func TestEachCoastWakesAndPlaysInItsOwnDatacenter(t *testing.T) {
	e := newFleetRig(t, "", 0, 0, 0)
	e.arrive(10, westerner)
	e.arrive(10, easterner)
	e.wait(65 * time.Second)
	e.expectMatches(1, 0, 1)
	e.expectTargets(e.central, 0)
}

func TestALonePlayerWakesOnlyTheirHome(t *testing.T) {
	e := newFleetRig(t, "", 0, 0, 0)
	e.arrive(1, westerner)
	e.wait(10 * time.Minute)
	e.expectTargets(e.central, 0)
	if e.west.targets[1] != 3 || e.west.target() != 0 {
		t.Errorf("the targets of the west were %v", e.west.targets)
	}
}

func TestANewLeaderDoesNotShrinkARunningFleet(t *testing.T) {
	e := newFleetRig(t, "", 0, 0, 0)
	e.west.busy, e.west.ready, e.west.targets, e.pages = 80, 20, nil, nil
	e.failOver()
	e.wait(59 * time.Second)
	e.expectTargets(e.west, 100)
	e.wait(time.Minute)
	e.expectTargets(e.west, 100, 82)
}

func TestADrainShrinksAFleetToItsMatchesAndOutlastsAFailover(t *testing.T) {
	for _, drain := range []api.Drain{{Datacenter: "west"}, {Version: "1"}} {
		e := newFleetRig(t, "min = 4", 4, 0, 0)
		e.arrive(10, westOnly)
		e.wait(time.Second)
		e.drain(api.DrainRequest{Drain: drain})
		e.wait(2 * time.Second)
		e.failOver()
		e.wait(2 * time.Minute)
		e.west.busy = 0
		e.wait(2 * time.Second)
		e.drain(api.DrainRequest{Drain: drain, Undo: true})
		e.wait(2 * time.Second)
		e.expectTargets(e.west, 4, 1, 0, 4)
	}
}
