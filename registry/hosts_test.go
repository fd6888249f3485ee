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

// A rackRig is a registry with one managed datacenter, and the managers of its hosts.
type rackRig struct {
	rig
	hosts   []*fakeHost
	players int
	matched int
	asked   map[string]string // the inbox that was sent each match
}

// A fakeHost starts a server at once when it is asked for one. Its matches never end.
type fakeHost struct {
	api.Capacity
	dead, slow bool // it says nothing; it confirms nothing
	ignored    string
}

func (h *fakeHost) servers() *api.Servers { return &h.Versions[0] }

func newRackRig(t *testing.T, scaling string) *rackRig {
	t.Helper()
	r := &rackRig{asked: map[string]string{}}
	r.start(t, `
		queue = [{name = "duel", team_size = 1, lease = "0s"}, {name = "siege", team_size = 1, lease = "0s", server_kind = "Large"}]
		[[datacenter]]
		name = "west"
		managed = true
		[datacenter.scaling]
		boot = "0s"
		calm = "1s"
		`+scaling, time.Hour, r.obey)
	return r
}

func (r *rackRig) add(name, kind string, limit int) *fakeHost {
	h := &fakeHost{Capacity: api.Capacity{
		Datacenter: "west", Host: name, Kind: kind, Limit: limit, Versions: []api.Servers{{Version: "1"}},
		Inbox: fmt.Sprint("_INBOX.", len(r.hosts)), Started: int64(len(r.hosts) + 1),
	}}
	r.hosts = append(r.hosts, h)
	return h
}

func (r *rackRig) obey(page *journal.Page) {
	for ended := range page.Outcomes() {
		if ended.Match != nil {
			r.matched++
		}
	}
	for _, a := range page.Allocations {
		if a.Confirm != "" {
			r.t.Errorf("any manager without a name would take %+v", a)
		}
	}
	for _, o := range page.HostOrders {
		switch h := r.hosts[slices.IndexFunc(r.hosts, func(h *fakeHost) bool { return h.Inbox == o.Inbox })]; {
		case o.Allocation != nil:
			r.allocate(h, o.Allocation)
		case h.dead:
		case o.Scale != nil:
			h.servers().Ready = max(min(o.Scale.Desired, h.Limit)-h.servers().Busy, 0)
		case o.Ignored != "":
			h.ignored = o.Ignored
		}
	}
}

func (r *rackRig) allocate(h *fakeHost, a *api.Allocation) {
	if earlier, repeat := r.asked[a.ID]; repeat && earlier != h.Inbox {
		r.t.Errorf("%s was sent to both %s and %s", a.ID, earlier, h.Inbox)
	}
	switch r.asked[a.ID] = h.Inbox; {
	case h.dead || h.slow:
	case h.servers().Ready == 0 || !strings.EqualFold(a.Kind, h.Kind):
		r.t.Errorf("%s, with %+v, was sent %+v", h.Host, h.Capacity, a)
	case r.Confirm("west", api.Confirmation{Match: a.ID, Address: h.Host + ":7000"}, r.now).Keep:
		h.servers().Ready--
		h.servers().Busy++
	}
}

func (r *rackRig) wait(d time.Duration) {
	for end := r.now + d; r.now < end; r.advance(250 * time.Millisecond) {
		for _, h := range r.hosts {
			if !h.dead {
				r.Report(h.Capacity, r.now)
			}
		}
	}
}

func (r *rackRig) play(queue string, matches int) {
	r.t.Helper()
	for range 2 * matches {
		r.players++
		if err := r.submit(queue, "inbox", fmt.Appendf(nil, `{"player": "p%d", "version": "1", "pings": {"west": 20}}`, r.players)); err != nil {
			r.t.Fatal(err)
		}
	}
}

func (r *rackRig) expect(matched int, hosts ...api.Servers) {
	r.t.Helper()
	for i, want := range hosts {
		if got := *r.hosts[i].servers(); got.Ready != want.Ready || got.Busy != want.Busy || r.matched != matched {
			r.t.Fatalf("with %d matched, host %d has %+v; want %d and %+v", r.matched, i, got, matched, want)
		}
	}
}

func TestHostsAddUpAndEachMatchGoesToOneWithRoom(t *testing.T) {
	r := newRackRig(t, "min = 4")
	r.add("small", "", 3)
	r.add("big", "", 7)
	r.wait(3 * time.Second)
	r.expect(0, api.Servers{Ready: 2}, api.Servers{Ready: 2})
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
	dead := r.add("a", "", 10)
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
	r.play("duel", 2)
	r.wait(2 * time.Second)
	drain := api.DrainRequest{Drain: api.DrainHost("West", "A")}
	if _, err := r.Drain(drain, r.now); err != nil {
		t.Fatal(err)
	}
	r.store()
	r.failOver()
	r.play("duel", 3)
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
