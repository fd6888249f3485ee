package journal

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/wire"
)

// A gameServer reports in full, and obeys whichever orders reach it.
type gameServer struct {
	api.Report
	queue string
	due   time.Duration // its next report
}

// newGameServers returns two drop-in servers, and three of an open world, each with two players.
func newGameServers() (servers []*gameServer) {
	for i, queue := range []string{"drop-in", "drop-in", "world", "world", "world"} {
		g := &gameServer{queue: queue, Report: api.Report{Server: fmt.Sprint("s", i), Version: "1", Address: "host:7777", Secret: "secret"}}
		for j := 0; queue == "world" && j < 2; j++ {
			g.Players = append(g.Players, api.Seat{Player: fmt.Sprint("roamer", i, j), Pings: map[string]float64{"plain": 20}})
		}
		servers = append(servers, g)
	}
	return servers
}

// report has a server's players leave or roam, and tells the leaders.
func (s *simulation) report(g *gameServer) {
	if s.now < g.due {
		return
	}
	g.due, g.Positions = s.now+300*time.Millisecond, nil
	g.Seq++
	if g.queue == "drop-in" && len(g.Players) > 0 && s.rng.IntN(3) == 0 {
		g.Players = g.Players[1:]
	}
	for i := 0; g.queue == "world" && i < len(g.Players); i++ {
		// Each moves on to another zone every few seconds, at a pace of their own.
		id := g.Players[i].Player
		pace := time.Duration(3+id[len(id)-1]%2+id[len(id)-3]%3) * time.Second
		x := api.Coordinate(s.now/pace%3*100 + 50)
		g.Positions = append(g.Positions, api.Position{Player: id, X: &x, Y: new(api.Coordinate(50))})
	}
	q, _ := s.config.Queue(g.queue)
	data, _ := json.Marshal(g.Report)
	s.toLeaders(func(n *node) {
		m, err := wire.Report(s.config, q, "plain", data)
		if err != nil {
			s.failf("the report of %s was refused: %v", g.Server, err)
			return
		}
		_ = n.registry.Hear(m, g.Server, s.now) // one that was overtaken is out of step
	})
}

func (s *simulation) gameServer(id string) *gameServer {
	return s.servers[slices.IndexFunc(s.servers, func(g *gameServer) bool { return g.Server == id })]
}

func (s *simulation) obey(order model.Order) {
	g := s.gameServer(order.Inbox)
	if order.Orders.Seq+2 < g.Seq {
		return // too stale to act on
	}
	admit := func(seat api.Seat) {
		if !slices.ContainsFunc(g.Players, func(p api.Seat) bool { return p.Player == seat.Player }) {
			g.Players = append(g.Players, seat)
		}
	}
	dismiss := func(player string) {
		g.Players = slices.DeleteFunc(g.Players, func(p api.Seat) bool { return p.Player == player })
	}
	for _, seat := range order.Orders.Expect {
		if s.rng.IntN(4) == 0 { // the others are slow to come, or never do
			admit(seat)
		}
	}
	for _, d := range order.Orders.Dismiss {
		dismiss(d.Player)
	}
	if m := order.Orders.Migration; m != nil && !m.Committed {
		g.Accept = m.ID
	} else if m != nil {
		for _, arrival := range m.Receive {
			admit(arrival.Seat)
		}
	}
}
