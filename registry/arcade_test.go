package registry_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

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
