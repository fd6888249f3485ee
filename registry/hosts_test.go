package registry_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/journal"
)

func TestHostsAddUpAndEachMatchGoesToOneWithRoom(t *testing.T) {
	r := newRackRig(t, "min = 4")
	r.add("small", "", 3)
	r.add("big", "", 7)
	r.wait(3 * time.Second)
	r.expect(0, api.Servers{}, api.Servers{Ready: 4})
	r.play("duel", 12)
	r.wait(10 * time.Second)
	r.expect(10, api.Servers{Busy: 3}, api.Servers{Busy: 7})
}

func TestAMatchIsNeverOfferedToASecondHost(t *testing.T) {
	r := newRackRig(t, "min = 2")
	a, b := r.add("a", "", 1), r.add("b", "", 1)
	r.wait(3 * time.Second)
	a.slow, b.slow = true, true
	r.play("duel", 2)
	for _, failOver := range []func(){r.failOver, r.failOverFromCheckpoint} {
		r.wait(time.Second)
		slices.Reverse(r.hosts)
		failOver()
	}
	a.slow, b.slow = false, false
	r.wait(2 * time.Second)
	if r.expect(2, api.Servers{Busy: 1}, api.Servers{Busy: 1}); len(r.asked) != 2 {
		t.Errorf("it asked %v", r.asked)
	}
}

func TestADeadHostCostsOnlyItsOwnServers(t *testing.T) {
	r := newRackRig(t, "min = 4")
	dead := r.add("a", "", 2)
	r.add("b", "", 10)
	r.wait(3 * time.Second)
	dead.dead = true
	r.play("duel", 4)
	r.wait(time.Second)
	if r.matched < 2 {
		t.Errorf("the living host had two servers, and %d matches began", r.matched)
	}
	r.wait(10 * time.Second)
	r.expect(4, api.Servers{Ready: 2}, api.Servers{Ready: 2, Busy: 4})
	if west := r.Status(r.now).Datacenters[0]; west.Health != api.Open || west.Hosts[0].Health != api.Silent {
		t.Errorf("the status is %+v", west)
	}
}

func TestASecondManagerOfOneNameIsIgnoredAndReportedUntilTheFirstIsGone(t *testing.T) {
	r := newRackRig(t, "min = 2")
	first, second := r.add("rack", "", 10), r.add("RACK", "", 10)
	r.wait(3 * time.Second)
	r.play("duel", 1)
	r.wait(2 * time.Second)
	r.expect(1, api.Servers{Ready: 2, Busy: 1}, api.Servers{})
	if problems := r.Status(r.now).Problems; first.ignored != "" || second.ignored == "" || len(problems) != 1 || !strings.Contains(fmt.Sprint(problems), "rack") {
		t.Errorf("they were told %q and %q, and the problems are %v", first.ignored, second.ignored, problems)
	}
	first.dead = true
	r.wait(4 * time.Second)
	r.play("duel", 1)
	if r.wait(time.Second); second.servers().Busy != 1 || len(r.Status(r.now).Problems) > 0 {
		t.Errorf("the second has %+v, and the problems are %v", second.Capacity, r.Status(r.now).Problems)
	}
}

func TestADrainedHostKeepsItsMatchesAndGetsNoMore(t *testing.T) {
	r := newRackRig(t, "min = 2")
	r.add("a", "", 10)
	r.add("b", "", 10)
	r.wait(3 * time.Second)
	r.play("duel", 1)
	r.wait(2 * time.Second)
	drain := api.DrainRequest{Drain: api.DrainHost("West", "A")}
	if _, err := r.Drain(drain, r.now); err != nil {
		t.Fatal(err)
	}
	r.store()
	r.failOver()
	r.play("duel", 4)
	r.wait(8 * time.Second)
	r.expect(5, api.Servers{Busy: 1}, api.Servers{Ready: 2, Busy: 4})

	drain.Undo = true
	_, _ = r.Drain(drain, r.now)
	r.play("duel", 4)
	if r.wait(5 * time.Second); r.hosts[0].servers().Busy == 1 {
		t.Error("the host got no match after its drain was undone")
	}
}

func TestEachKindOfServerHasItsOwnCapacityAndScaling(t *testing.T) {
	r := newRackRig(t, "buffer = 3\n[[datacenter.scaling.kind]]\nname = 'large'\nbuffer = 1\nmax = 3")
	r.add("plain", "", 10)
	r.add("heavy", "large", 10)
	r.play("siege", 1)
	r.wait(6 * time.Second)
	r.expect(1, api.Servers{}, api.Servers{Ready: 1, Busy: 1})
	r.play("siege", 5)
	r.play("duel", 1)
	r.wait(6 * time.Second)
	r.expect(4, api.Servers{Ready: 3, Busy: 1}, api.Servers{Busy: 3})
}

// A named host hears of a match at its inbox, so it can confirm one that the stream has yet to keep.
func TestAConfirmedMatchReachesTheStreamThroughAFailover(t *testing.T) {
	for _, storedFirst := range []bool{false, true} {
		r := newRackRig(t, "buffer = 1")
		r.add("h1", "", 10).servers().Ready = 1
		var published []*api.Allocation
		r.hear = func(page *journal.Page) { published = append(published, page.Allocations...) }
		r.streamDown = !storedFirst
		r.play("duel", 1)
		r.wait(time.Second)
		match := published[0].ID
		if !r.Confirm("west", api.Confirmation{Match: match, Address: "h1:7000"}, r.now).Keep {
			t.Fatal("the confirmation was turned down")
		}
		r.store()

		r.streamDown = false
		r.failOver()
		r.failOver()
		want := 2
		if storedFirst {
			want = 1
		}
		if last := published[len(published)-1]; len(published) != want || last.ID != match || last.Host != "h1" || last.Confirm != "" || len(last.Players) != 2 {
			t.Errorf("stored first: %v; %d were published, and the last is %+v", storedFirst, len(published), last)
		}
	}
}
