package registry_test

import (
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
)

func TestCheapHostsFillFirstAndDearOnesEmpty(t *testing.T) {
	for name, c := range map[string]struct {
		second string
		cost   float64
	}{"by cost": {"cloud", 0.4}, "by name": {"spare", 0}} {
		t.Run(name, func(t *testing.T) {
			r := newRackRigWith(t, "", "boot = '5s'\ncalm = '10s'")
			rack, second := r.add("rack", "", 12), r.add(c.second, "", 50)
			second.Cost = c.cost
			for _, h := range r.hosts {
				h.boot, h.lasts = 5*time.Second, time.Minute
			}
			r.playEvery(2*time.Second, 100)
			if rack.total() != 12 || second.servers().Busy < 15 {
				t.Fatalf("at the peak they have %+v and %+v", rack.Versions, second.Versions)
			}
			r.playEvery(20*time.Second, 10)
			took := second.took
			r.playEvery(20*time.Second, 30)
			if r.expect(140); second.took > took || second.total() > 0 {
				t.Errorf("off the peak, the second took %d more and has %+v", second.took-took, second.Versions)
			}
		})
	}
}

func TestADearHostEmptiesWhileTheCheapOneIsBusy(t *testing.T) {
	r := newRackRigWith(t, "", "boot = '20s'")
	cloud := r.add("cloud", "", 200)
	cloud.Cost, cloud.boot, cloud.lasts = 1, 20*time.Second, time.Minute
	r.playEvery(time.Second, 300)
	rack := r.add("rack", "", 200)
	rack.boot, rack.lasts = 20*time.Second, time.Minute
	r.playEvery(time.Second, 180)
	if r.expect(480); cloud.total() > 0 {
		t.Errorf("they have %+v and %+v", rack.Versions, cloud.Versions)
	}
}

func TestSparesMoveToACheaperHostWithoutAGap(t *testing.T) {
	r := newRackRigWith(t, "", "min = 3\nboot = '10s'\ncalm = '1s'")
	cloud := r.add("cloud", "", 10)
	cloud.Cost = 1
	r.wait(5 * time.Second)
	rack := r.add("rack", "", 10)
	rack.boot = 10 * time.Second
	times(80, func() {
		if r.wait(250 * time.Millisecond); cloud.servers().Ready+rack.servers().Ready < 3 {
			t.Fatalf("they have %+v and %+v", cloud.Versions, rack.Versions)
		}
	})
	r.expect(0, api.Servers{}, api.Servers{Ready: 3})
}

func TestAHostThatStartsNothingDoesNotHoldUpTheNext(t *testing.T) {
	r := newRackRigWith(t, "", "boot = '10s'")
	r.add("a", "", 10).barren = true
	r.add("b", "", 10).boot = 10 * time.Second
	r.play("duel", 1)
	r.wait(30 * time.Second)
	r.expect(1)
}

func TestSparesGiveWayToPlayersOfAnotherVersion(t *testing.T) {
	for name, c := range map[string]struct {
		datacenter, scaling string
		ports               int
	}{
		"a buffer, on a full host": {"", "", 4},
		"a min, on a full host":    {"", "min = 4", 4},
		"a buffer, at max_servers": {"max_servers = 4", "", 100},
		"a min, at max_servers":    {"max_servers = 4", "min = 4", 100},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRackRigWith(t, c.datacenter, "boot = '2s'\n"+c.scaling)
			h := r.add("h", "", c.ports)
			h.boot = 2 * time.Second
			r.play("duel", 2)
			r.wait(10 * time.Second)
			r.expect(2, api.Servers{Ready: 2, Busy: 2})
			h.Versions = append(h.Versions, api.Servers{Version: "2"})
			r.wait(10 * time.Second)
			r.expect(2, api.Servers{Ready: 2, Busy: 2})
			r.playVersion("duel", "2", 1)
			r.wait(6 * time.Second)
			r.expect(3)
			r.playVersion("duel", "2", 2)
			r.wait(time.Minute)
			if r.expect(4, api.Servers{Busy: 2}); h.total() != 4 {
				t.Errorf("it has %+v", h.Versions)
			}
		})
	}
}

func TestALonePlayerOfOneVersionDoesNotKeepTheLastServerFromAPairOfAnother(t *testing.T) {
	for datacenter, ports := range map[string]int{"": 1, "max_servers = 1": 10} {
		for _, versions := range [][2]string{{"1", "2"}, {"2", "1"}} {
			r := newRackRigWith(t, datacenter, "boot = '2s'")
			r.add("h", "", ports).runs("1", "2").boot = 2 * time.Second
			r.enter("duel", "loner", versions[0], "")
			r.wait(10 * time.Second)
			r.playVersion("duel", versions[1], 1)
			r.wait(10 * time.Second)
			r.expect(1)
		}
	}
}

func TestABacklogOfOneVersionDoesNotStarveAnother(t *testing.T) {
	for datacenter, ports := range map[string]int{"": 4, "max_servers = 4": 100} {
		r := newRackRigWith(t, datacenter, "boot = '2s'")
		h := r.add("h", "", ports).runs("1", "2")
		h.boot, h.lasts = 2*time.Second, 20*time.Second
		r.play("duel", 2)
		r.wait(10 * time.Second)
		r.play("duel", 50)
		r.wait(5 * time.Second)
		r.playVersion("duel", "2", 1)
		if r.wait(20 * time.Second); h.of("2").Busy != 1 {
			t.Errorf("with %q the host has %+v", datacenter, h.Versions)
		}
	}
}

func TestMaxServersCapsAllKindsAndVersionsTogether(t *testing.T) {
	r := newRackRigWith(t, "max_servers = 5", "boot = '2s'")
	r.add("a", "", 3).runs("1", "2")
	r.add("b", "", 10).runs("1", "2")
	r.add("c", "large", 10)
	for _, h := range r.hosts {
		h.boot, h.lasts = 2*time.Second, 10*time.Second
	}
	r.play("duel", 10)
	r.playVersion("duel", "2", 10)
	r.play("siege", 10)
	cut := false
	times(500, func() {
		r.wait(250 * time.Millisecond)
		if total := r.hosts[0].total() + r.hosts[1].total() + r.hosts[2].total(); total > 5 {
			t.Fatalf("%d servers run: %+v", total, r.west())
		}
		for _, f := range r.west().Fleet {
			cut = cut || strings.Contains(f.Reason, "max_servers")
		}
	})
	if r.expect(30); !cut {
		t.Error("no reason named max_servers")
	}
}

func TestAPairThatAlsoTakesADuelWakesItsKindOfServer(t *testing.T) {
	r := newRackRig(t, "")
	small := r.add("small", "", 10)
	r.add("big", "large", 10)
	r.enter("war", "ada", "1", `, "also": ["duel"]`)
	if r.wait(10 * time.Second); small.total() > 0 {
		t.Errorf("one player woke %+v", small.Versions)
	}
	r.enter("war", "bo", "1", `, "also": ["duel"]`)
	r.wait(time.Minute)
	if r.expect(1); small.took != 1 {
		t.Errorf("the hosts took %v", r.took())
	}
}

func TestAPlayerIsToldThatNoFleetRunsTheirVersion(t *testing.T) {
	const none = "no fleet within max_ping runs this version"
	r := newRackRig(t, "")
	if ticket := r.lookUp("2"); ticket.Reason != "" {
		t.Errorf("before any manager has been heard, a player is told %+v", ticket)
	}
	if r.wait(6 * time.Second); r.lookUp("2").Reason != "no fleet within max_ping is reporting" {
		t.Errorf("with no manager, a player is told %+v", r.lookUp("2"))
	}
	h, gone := r.add("h", "", 10), r.add("gone", "", 10).runs("2")
	r.wait(time.Second)
	gone.dead = true
	r.wait(10 * time.Second)
	if ticket := r.lookUp("1"); ticket.Reason != "" || ticket.EstimatedWait == nil {
		t.Errorf("with a fleet at zero, a player is told %+v", ticket)
	}
	if ticket := r.lookUp("2"); ticket.State != api.Queued || ticket.Reason != none || ticket.EstimatedWait != nil {
		t.Errorf("a player is told %+v", ticket)
	}

	r.enter("siege", "ada", "1", "")
	r.enter("duel", "bo", "2", "")
	if found := r.Explain(api.Inquiry{ID: "bo"}, r.now); found[0].Ticket.Blocker.Text != none {
		t.Errorf("it is explained as %+v", found[0].Ticket.Blocker)
	}
	r.wait(6 * time.Minute)
	if len(r.ended) != 2 || !strings.HasSuffix(r.ended[0].Reason, none+" on servers of kind large") || !strings.HasSuffix(r.ended[1].Reason, none) {
		t.Errorf("they ended as %+v", r.ended)
	}

	r.playVersion("duel", "2", 1)
	r.wait(10 * time.Second)
	h.runs("1", "2")
	r.wait(5 * time.Second)
	r.expect(1)
}
