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
	ended   []api.Ticket      // the tickets that got no match
	asked   map[string]string // the inbox that was sent each match
	reply   api.Ticket        // the last
	agenda  []errand
	mayRace bool // a match may be sent to a server that was stopped since the last report
}

type errand struct {
	at time.Duration
	do func()
}

// A fakeHost follows its targets. Unless it is told otherwise, its servers boot at once and its matches never end.
type fakeHost struct {
	api.Capacity
	dead, slow bool // it says nothing; it confirms nothing
	barren     bool // no server gets ready
	boot       time.Duration
	lasts      time.Duration
	crashes    func(*api.Allocation) bool
	crashAfter time.Duration

	ignored string
	took    int
	targets map[string]int
	booting map[string][]time.Duration // by version: when each spare will be ready
	ports   map[string]string          // by match: the version that is booting on demand
}

func always(*api.Allocation) bool { return true }

func (h *fakeHost) servers() *api.Servers { return &h.Versions[0] }

func (h *fakeHost) of(version string) *api.Servers {
	return &h.Versions[slices.IndexFunc(h.Versions, func(s api.Servers) bool { return s.Version == version })]
}

func (h *fakeHost) total() (n int) {
	for _, s := range h.Versions {
		n += s.Ready + s.Busy + s.Starting
	}
	return n
}

func (h *fakeHost) runs(versions ...string) *fakeHost {
	h.Versions = nil
	for _, version := range versions {
		h.Versions = append(h.Versions, api.Servers{Version: version})
	}
	return h
}

// follow stops no version's spare for another's sake, so only the targets can make room.
func (h *fakeHost) follow(now time.Duration) {
	for i := range h.Versions {
		s := &h.Versions[i]
		target, heard := h.targets[s.Version]
		if !heard {
			continue
		}
		spare, booting := max(target-s.Busy, 0), h.booting[s.Version]
		for ; s.Ready+s.Starting < spare && h.total() < h.Limit; s.Starting++ {
			booting = append(booting, now+h.boot)
		}
		for ; len(booting) > 0 && booting[0] <= now && !h.barren; s.Ready++ {
			booting = booting[1:]
		}
		s.Ready = min(s.Ready, spare)
		s.Starting = min(len(booting), spare-s.Ready)
		h.booting[s.Version] = booting[:s.Starting]
	}
}

func newRackRig(t *testing.T, scaling string) *rackRig {
	t.Helper()
	return newRackRigWith(t, "", "boot = '0s'\ncalm = '1s'\n"+scaling)
}

// newRackRigWith takes keys of the datacenter, and its whole scaling table.
func newRackRigWith(t *testing.T, datacenter, scaling string) *rackRig {
	t.Helper()
	r := &rackRig{asked: map[string]string{}}
	r.start(t, `
		queue = [
			{name = "duel", team_size = 1, lease = "0s"},
			{name = "siege", team_size = 1, lease = "0s", server_kind = "Large"},
			{name = "war", team_size = 6, lease = "0s", server_kind = "Large"},
		]
		[[datacenter]]
		name = "west"
		managed = true
		`+datacenter+"\n[datacenter.scaling]\n"+scaling, time.Hour, r.obey)
	return r
}

func (r *rackRig) add(name, kind string, limit int) *fakeHost {
	h := &fakeHost{targets: map[string]int{}, booting: map[string][]time.Duration{}, ports: map[string]string{}}
	h.Capacity = api.Capacity{
		Datacenter: "west", Host: name, Kind: kind, Limit: limit,
		Inbox: fmt.Sprint("_INBOX.", len(r.hosts)), Started: int64(len(r.hosts) + 1),
	}
	r.hosts = append(r.hosts, h.runs("1"))
	return h
}

// addOnDemand adds a host that starts a server for each match, and allows it ten minutes.
func (r *rackRig) addOnDemand(name string, limit int, boot time.Duration) *fakeHost {
	h := r.add(name, "", limit)
	h.BootsWithin, h.boot = 600, boot
	return h
}

func (r *rackRig) obey(page *journal.Page) {
	for ended := range page.Outcomes() {
		if ended.Match != nil {
			r.matched++
		} else {
			r.ended = append(r.ended, api.Ticket{State: ended.State, Reason: ended.Reason})
		}
	}
	for _, reply := range page.Replies {
		r.reply = reply.Ticket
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
		case o.Scale != nil && h.BootsWithin == 0:
			h.targets[o.Scale.Version] = o.Scale.Desired
			ready := h.of(o.Scale.Version).Ready
			if h.follow(r.now); h.of(o.Scale.Version).Ready < ready {
				r.Report(h.Capacity, r.now)
			}
		case o.Ignored != "":
			h.ignored = o.Ignored
		default:
			for _, match := range o.Release {
				h.release(match)
			}
		}
	}
}

func (h *fakeHost) release(match string) (wasBooting bool) {
	version, wasBooting := h.ports[match]
	if delete(h.ports, match); wasBooting {
		h.of(version).Busy--
	}
	return wasBooting
}

func (r *rackRig) allocate(h *fakeHost, a *api.Allocation) {
	earlier, repeat := r.asked[a.ID]
	if repeat && earlier != h.Inbox {
		r.t.Errorf("%s was sent to both %s and %s", a.ID, earlier, h.Inbox)
	}
	switch r.asked[a.ID] = h.Inbox; {
	case h.dead || h.slow || h.BootsWithin > 0 && repeat:
	case h.BootsWithin > 0 && h.total() < h.Limit:
		r.bootFor(h, a)
	case h.of(a.Version).Ready == 0 && r.mayRace:
		r.Confirm("west", api.Confirmation{Match: a.ID, Refused: "no server is ready"}, r.now)
	case h.of(a.Version).Ready == 0 || !strings.EqualFold(a.Kind, h.Kind):
		r.t.Errorf("%s, with %+v, was sent %+v", h.Host, h.Versions, a.Match)
	case r.begin(h, a):
		h.of(a.Version).Ready--
	}
}

func (r *rackRig) bootFor(h *fakeHost, a *api.Allocation) {
	h.ports[a.ID] = a.Version
	h.of(a.Version).Busy++
	r.after(h.boot, func() {
		switch {
		case h.dead || !h.release(a.ID):
		case h.barren:
			r.Confirm("west", api.Confirmation{Match: a.ID, Refused: "exit status 2"}, r.now)
		default:
			r.begin(h, a)
		}
	})
}

func (r *rackRig) begin(h *fakeHost, a *api.Allocation) (kept bool) {
	if !r.Confirm("west", api.Confirmation{Match: a.ID, Address: h.Host + ":7000"}, r.now).Keep {
		return false
	}
	h.took++
	h.of(a.Version).Busy++
	end := func(word api.Ending) func() {
		return func() {
			h.of(a.Version).Busy--
			queue, _ := r.config.Queue(a.Queue)
			if err := r.End(queue, "west", word, r.now); err != nil {
				r.t.Error(err)
			}
		}
	}
	if h.crashes != nil && h.crashes(a) {
		r.after(h.crashAfter, end(api.Ending{Match: a.ID, How: api.Crashed, Reason: "exit status 1"}))
	} else if h.lasts > 0 {
		r.after(h.lasts, end(api.Ending{Match: a.ID}))
	}
	return true
}

func (r *rackRig) after(d time.Duration, do func()) {
	r.agenda = append(r.agenda, errand{r.now + d, do})
}

func (r *rackRig) wait(d time.Duration) {
	for end := r.now + d; r.now < end; r.advance(250 * time.Millisecond) {
		agenda := r.agenda
		r.agenda = nil
		for _, e := range agenda {
			if e.at <= r.now {
				e.do()
			} else {
				r.agenda = append(r.agenda, e)
			}
		}
		for _, h := range r.hosts {
			if !h.dead {
				h.follow(r.now)
				r.Report(h.Capacity, r.now)
			}
		}
	}
}

// enter registers a player, with any more fields.
func (r *rackRig) enter(queue, player, version, fields string) {
	r.t.Helper()
	if err := r.submit(queue, "inbox", fmt.Appendf(nil, `{"player": %q, "version": %q, "pings": {"west": 20}%s}`, player, version, fields)); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rackRig) stranger() string {
	r.players++
	return fmt.Sprint("p", r.players)
}

func (r *rackRig) play(queue string, matches int) { r.playVersion(queue, "1", matches) }

func (r *rackRig) playVersion(queue, version string, matches int) {
	for range 2 * matches {
		r.enter(queue, r.stranger(), version, "")
	}
}

// playEvery has new pairs come for a duel, one after another.
func (r *rackRig) playEvery(gap time.Duration, matches int) {
	for range matches {
		r.play("duel", 1)
		r.wait(gap)
	}
}

// lookUp returns the first reply to a new player of a version, who then leaves.
func (r *rackRig) lookUp(version string) api.Ticket {
	player := r.stranger()
	r.enter("duel", player, version, `, "wait": 0`)
	reply := r.reply
	_, _ = r.Cancel(r.config.Queues[0], api.Cancellation{Player: player}, r.now)
	r.store()
	r.ended = r.ended[:len(r.ended)-1]
	return reply
}

func (r *rackRig) west() api.DatacenterStatus { return r.Status(r.now).Datacenters[0] }

func (r *rackRig) expect(matched int, hosts ...api.Servers) {
	r.t.Helper()
	if r.matched != matched {
		r.t.Fatalf("%d matches began, want %d; the status is %+v", r.matched, matched, r.west())
	}
	for i, want := range hosts {
		if got := *r.hosts[i].servers(); got.Ready != want.Ready || got.Busy != want.Busy {
			r.t.Fatalf("host %d has %+v, want %+v", i, got, want)
		}
	}
}

// expectProblems takes each as its kind and where it is.
func (r *rackRig) expectProblems(want ...string) {
	r.t.Helper()
	var got []string
	for _, p := range r.Status(r.now).Problems {
		got = append(got, p.Kind+" "+p.Where)
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("the problems are %+v, want %q", r.Status(r.now).Problems, want)
	}
}
