package registry_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/wire"
)

// A realm is an open world whose servers obey their orders at the next tick.
type realm struct {
	*registry.Registry
	config  *model.Config
	side    float64
	now     time.Duration
	servers []*realmServer
	byID    map[string]*realmServer
	spent   time.Duration // in the registry, and on its JSON
}

type realmServer struct {
	api.Update // the next
	datacenter string
	players    []*roamer
	orders     api.Orders
}

type roamer struct {
	id            string
	x, y, heading float64
}

func newRealm(b *testing.B, players int) *realm {
	const datacenters, perServer, perZone = 32, 10, 5
	w := &realm{side: 500 * math.Round(math.Sqrt(float64(players/perZone))), byID: map[string]*realmServer{}, now: time.Hour}
	var toml strings.Builder
	pings := map[string]float64{}
	for i := range datacenters {
		fmt.Fprintf(&toml, "[[datacenter]]\nname = 'site-%d'\n", i)
		pings[fmt.Sprint("site-", i)] = 20.5 + float64(4*i)
	}
	fmt.Fprintf(&toml, "[[queue]]\nname = 'q'\nmode = 'open-world'\nworld = {max = [%[1]f, %[1]f], zone_size = 500}\n", w.side)
	var err error
	if w.config, err = config.Parse("bench.toml", []byte(toml.String())); err != nil {
		b.Fatal(err)
	}
	w.Registry = registry.New(w.config, "main", ledger.New(), "t", w.now)

	random := rand.New(rand.NewPCG(1, 2))
	for i := range players / perServer {
		s := &realmServer{Update: api.Update{Server: fmt.Sprint("server-", i)}, datacenter: fmt.Sprint("site-", i%datacenters)}
		report := api.Report{Server: s.Server, Version: "1", Address: "10.0.0.1:7777", Secret: "s3cret"}
		for j := range perServer {
			p := &roamer{fmt.Sprint("steam:7656119", i*perServer+j), random.Float64() * w.side, random.Float64() * w.side, random.Float64() * 2 * math.Pi}
			s.players, report.Players = append(s.players, p), append(report.Players, api.Seat{Player: p.id, Pings: pings})
		}
		w.servers, w.byID[s.Server] = append(w.servers, s), s
		w.send(b, wire.Report, s, report)
	}
	return w
}

func (w *realm) send(b *testing.B, parse func(*model.Config, *model.Queue, string, []byte) (*model.ServerMessage, *api.Error), s *realmServer, message any) {
	data, _ := json.Marshal(message)
	start := time.Now()
	m, err := parse(w.config, w.config.Queues[0], s.datacenter, data)
	if err == nil {
		err = w.Hear(m, s.Server, w.now)
	}
	if w.spent += time.Since(start); err != nil {
		b.Fatal(err)
	}
}

// tick is a tenth of a second, in which a tenth of the servers report positions.
func (w *realm) tick(b *testing.B) {
	const speed = 5
	w.now += 100 * time.Millisecond
	for i, s := range w.servers {
		w.obey(s)
		if i%10 == int(w.now/(100*time.Millisecond))%10 {
			for _, p := range s.players {
				p.x, p.y = math.Mod(p.x+speed*math.Cos(p.heading)+w.side, w.side), math.Mod(p.y+speed*math.Sin(p.heading)+w.side, w.side)
				s.Positions = append(s.Positions, api.Position{Player: p.id, X: new(api.Coordinate(p.x)), Y: new(api.Coordinate(p.y))})
			}
		}
		if len(s.Positions)+len(s.Joined)+len(s.Left) > 0 || s.Accept != "" || len(s.players) == 0 {
			w.send(b, wire.Update, s, s.Update)
			s.Update = api.Update{Server: s.Server}
		}
	}
	start := time.Now()
	for w.Wake() <= w.now {
		w.Advance(w.now)
	}
	for _, order := range w.Effects().Orders {
		_, _ = json.Marshal(order.Orders)
		w.byID[order.Inbox].orders = order.Orders
	}
	w.spent += time.Since(start)
}

func (w *realm) obey(s *realmServer) {
	m := s.orders.Migration
	if s.orders.Migration = nil; m == nil {
		return
	}
	if !m.Committed {
		s.Accept = m.ID
		return
	}
	for _, arrival := range m.Receive {
		from := w.byID[arrival.From]
		if i := slices.IndexFunc(from.players, func(p *roamer) bool { return p.id == arrival.Player }); i >= 0 {
			s.players, s.Joined = append(s.players, from.players[i]), append(s.Joined, arrival.Seat)
			from.players, from.Left = slices.Delete(from.players, i, i+1), append(from.Left, arrival.Player)
		}
	}
}

// BenchmarkRoaming reports the share of one core that 100,000 roaming players
// take: decoding each message, planning and running migrations, and encoding
// orders. Run it with -cpu 1, so that garbage is collected on that core too.
func BenchmarkRoaming(b *testing.B) {
	const players = 100_000
	w := newRealm(b, players)
	for range 300 { // until the zones, which start scattered, are gathered
		w.tick(b)
	}
	began, before := w.now, w.Status(w.now).Queues[0].Running.World.Moved
	w.spent = 0
	for b.Loop() {
		w.tick(b)
	}
	world := w.Status(w.now).Queues[0].Running.World
	b.ReportMetric(100*w.spent.Seconds()/(w.now-began).Seconds(), "%core")
	b.ReportMetric(float64(world.Moved-before)/players/(w.now-began).Minutes(), "moves/player-min")
	b.ReportMetric(float64(world.Groups)/float64(world.Zones), "groups/zone")
}
