package registry_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/journal"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/wire"
)

const (
	twoSites    = "[[datacenter]]\nname = 'west'\naddress = 'west:1'\n[[datacenter]]\nname = 'east'\n"
	managedSite = "[[datacenter]]\nname = 'west'\nmanaged = true\n"
	dropInQueue = "[[queue]]\nname = 'q'\nlease = '0s'\nmode = 'drop-in'\n"
	worldQueue  = "[[queue]]\nname = 'q'\nmode = 'open-world'\nteam_size = 3\n[queue.world]\nmax = [1000, 100]\nzone_size = 100\n"
)

// A serverRig is a registry with one queue, and the game servers around it.
type serverRig struct {
	rig
	reports     map[string]*api.Report // sent every second, by "datacenter/server"
	capacity    *api.Capacity          // likewise
	orders      map[string]api.Orders
	tickets     map[string]api.Ticket // by first player
	allocations []*api.Allocation
	signal      api.Scale
	stops       []string             // the matches whose servers a host was told to stop
	endings     map[string][]api.How // by match
}

func newServerRig(t *testing.T, toml string) *serverRig {
	t.Helper()
	a := &serverRig{reports: map[string]*api.Report{}, orders: map[string]api.Orders{}, tickets: map[string]api.Ticket{}, endings: map[string][]api.How{}}
	a.start(t, toml, time.Hour, a.note)
	a.wait(2 * time.Second)
	return a
}

func (a *serverRig) note(page *journal.Page) {
	for _, r := range page.Replies {
		a.tickets[r.Inbox] = r.Ticket
	}
	for _, o := range page.Orders {
		a.orders[o.Inbox] = o.Orders
	}
	for _, s := range page.Signals {
		a.signal = s
	}
	for _, o := range page.HostOrders {
		if o.Stop != nil {
			a.stops = append(a.stops, o.Stop.ID)
		}
	}
	for _, record := range page.Records {
		if f, ok := record.(*ledger.Finished); ok && f.Ending != nil {
			a.endings[f.Match] = append(a.endings[f.Match], f.Ending.How)
		}
	}
	a.allocations = append(a.allocations, page.Allocations...)
}

func (a *serverRig) wait(d time.Duration) {
	for end := a.now + d; a.now < end; {
		second := a.now / time.Second
		a.advance(100 * time.Millisecond)
		if a.now/time.Second > second {
			a.beat()
			a.advance(0)
		}
	}
}

func (a *serverRig) beat() {
	if a.capacity != nil {
		a.Report(*a.capacity, a.now)
	}
	for _, key := range slices.Sorted(maps.Keys(a.reports)) {
		if m := a.orders[a.reports[key].Server].Migration; m != nil {
			a.reports[key].Accept = m.ID
		}
		data, _ := json.Marshal(a.reports[key])
		dc, _, _ := strings.Cut(key, "/")
		if err := a.send(wire.Report, dc, string(data)); err != nil {
			a.t.Fatal(err)
		}
	}
}

func (a *serverRig) send(parse func(*model.Config, *model.Queue, string, []byte) (*model.ServerMessage, *api.Error), dc, body string) *api.Error {
	m, err := parse(a.config, a.config.Queues[0], dc, []byte(body))
	if err != nil {
		return err
	}
	defer a.store()
	if m.Report != nil {
		return a.Hear(m, m.Report.ID, a.now)
	}
	return a.Hear(m, m.Update.Server, a.now)
}

// run starts a server that reports so many players until the test changes that.
func (a *serverRig) run(dc, id string, players int) *api.Report {
	r := &api.Report{Server: id, Version: "1", Address: id + ":7777", Secret: "secret of " + id}
	for i := range players {
		r.Players = append(r.Players, api.Seat{Player: fmt.Sprint(id, i)})
	}
	a.reports[dc+"/"+id] = r
	a.beat()
	return r
}

func (a *serverRig) request(player, fields string) model.Request {
	a.t.Helper()
	body := fmt.Sprintf(`{"player": %q, "version": "1", "wait": 30, "pings": {"west": 100, "east": 50}%s}`, player, fields)
	request, err := wire.Registration(a.config, a.config.Queues[0], []byte(body))
	if err != nil {
		a.t.Fatal(err)
	}
	return request
}

func (a *serverRig) register(players ...string) {
	for _, player := range players {
		a.registerWith(player, "")
	}
}

func (a *serverRig) registerWith(player, fields string) {
	a.t.Helper()
	delete(a.tickets, player)
	if err := a.Register(a.request(player, fields), player, nil, a.now); err != nil {
		a.t.Fatal(err)
	}
	a.store()
}

// expectOn checks where players were sent, which is "" while they wait.
func (a *serverRig) expectOn(server string, players ...string) {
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

func (a *serverRig) expectAwaited(server string, players ...string) {
	a.t.Helper()
	var got []string
	for _, seat := range a.orders[server].Expect {
		got = append(got, seat.Player)
	}
	if slices.Sort(got); !slices.Equal(got, players) {
		a.t.Fatalf("%s expects %v, want %v", server, got, players)
	}
}

func (a *serverRig) expectAllocations(n int) {
	a.t.Helper()
	if len(a.allocations) != n {
		a.t.Fatalf("%d allocations, want %d", len(a.allocations), n)
	}
}

func (a *serverRig) fleetHas(ready int) {
	a.capacity = &api.Capacity{Datacenter: "west", Versions: []api.Servers{{Version: "1", Ready: ready}}}
	a.beat()
}
