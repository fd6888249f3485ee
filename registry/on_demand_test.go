package registry_test

import (
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
)

func TestAnOnDemandHostTakesAMatchForEachFreePort(t *testing.T) {
	r := newRackRig(t, "")
	h := r.addOnDemand("stock", 5, 20*time.Second)
	h.lasts = time.Minute
	if r.wait(2 * time.Second); r.west().Health != api.Open {
		t.Fatalf("with no server running, the status is %+v", r.west())
	}
	r.play("duel", 8)
	r.wait(22 * time.Second)
	if r.expect(5, api.Servers{Busy: 5}); r.west().Health != api.Full {
		t.Errorf("with no port free, the status is %+v", r.west())
	}
	r.wait(82 * time.Second)
	if r.expect(8, api.Servers{Busy: 3}); len(r.asked) != 8 {
		t.Errorf("it was asked for %d servers", len(r.asked))
	}
}

func TestABootIsGivenItsTimeThroughFailoversAndReloads(t *testing.T) {
	r := newRackRig(t, "")
	r.addOnDemand("stock", 5, 9*time.Minute) // longer than the queue's timeout
	r.wait(2 * time.Second)
	r.play("duel", 1)
	for _, upset := range []func(){r.failOver, r.failOverFromCheckpoint, func() { r.Reconfigure(r.config, r.now) }} {
		r.wait(2 * time.Minute)
		upset()
	}
	r.wait(3*time.Minute + 2*time.Second)
	if r.expect(1, api.Servers{Busy: 1}); len(r.asked) != 1 {
		t.Errorf("it was asked for %d servers", len(r.asked))
	}
	r.expectProblems()
}

func TestABootIsGivenUpAtItsLimitOrWhenItsHostFallsSilent(t *testing.T) {
	for name, c := range map[string]struct {
		dies  bool
		after time.Duration // from the tenth second of the boot
	}{"at its limit": {false, 115 * time.Second}, "silent": {true, 5 * time.Second}} {
		t.Run(name, func(t *testing.T) {
			r := newRackRig(t, "")
			first := r.addOnDemand("a", 5, time.Hour)
			first.BootsWithin = 120
			r.addOnDemand("b", 5, 0)
			r.wait(2 * time.Second)
			r.play("duel", 1)
			r.wait(10 * time.Second)
			first.dead = c.dies
			r.wait(c.after - time.Second)
			r.expect(0, api.Servers{Busy: 1})
			r.wait(3 * time.Second)
			if r.expect(1); !c.dies && first.total() > 0 {
				t.Error("the server that was given up still holds its port")
			}
		})
	}
}

func TestFreePortsStandInForSpareServers(t *testing.T) {
	r := newRackRig(t, "min = 4")
	r.addOnDemand("rack", 3, time.Second)
	r.add("cloud", "", 10).Cost = 1
	r.wait(3 * time.Second)
	r.expect(0, api.Servers{}, api.Servers{Ready: 1})
	if f := r.west().Fleet[0]; f.Wanted != 1 || !strings.Contains(f.Reason, "less 3") {
		t.Errorf("the fleet is %+v", f)
	}
}

func TestAnOnDemandHostKeepsWithinTheDatacentersLimits(t *testing.T) {
	for _, r := range []*rackRig{newRackRig(t, "max = 3"), newRackRigWith(t, "max_servers = 3", "")} {
		r.addOnDemand("a", 2, 5*time.Second)
		r.addOnDemand("b", 10, 5*time.Second)
		r.wait(2 * time.Second)
		r.play("duel", 6)
		r.wait(time.Minute)
		r.expect(3, api.Servers{Busy: 2}, api.Servers{Busy: 1})
	}
}
