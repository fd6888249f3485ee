package zones_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/fleet/running/zones"
)

const (
	tick     = 100 * time.Millisecond // the time that a message and its answer take
	capacity = 12
	zoneSize = 500
	lapse    = 5 * time.Second
)

func worldOf(side int) zones.Config {
	edge := float64(side * zoneSize)
	return zones.Config{
		Map:     zones.Map{Max: zones.Point{X: edge, Y: edge}, ZoneSize: zoneSize, Margin: zoneSize / 20},
		MaxPing: 100 * datacenter.Millisecond, Target: 10, Settle: time.Second / 2, Deadline: 10 * time.Second,
	}
}

// A game is a world and the servers that obey it, in virtual time.
type game struct {
	config  zones.Config
	seats   *seats.Servers
	world   *zones.World
	now     time.Duration
	servers []*server
	byID    map[string]*server

	journal map[string]zones.Migration
	ended   []zones.Migration
	crowded []datacenter.ID
	drained map[datacenter.ID]bool
}

type server struct {
	seats.Info
	players       []*walker
	dead, refuses bool
	ordered       bool // it has news to hear, or to tell
	pinned        []string
	left          []string
	joined        []seats.Player
}

type walker struct {
	seats.Player
	at   zones.Point
	home *server
}

func newGame(config zones.Config) *game {
	g := &game{config: config, byID: map[string]*server{}, journal: map[string]zones.Migration{}, drained: map[datacenter.ID]bool{}}
	g.lead()
	return g
}

// lead starts a leader that knows the journal and nothing else.
func (g *game) lead() {
	g.seats = seats.New(seats.Config{Lapse: lapse, Hold: time.Minute, MaxServers: 1 << 20})
	g.world = zones.NewWorld(g.config, g.seats, zones.Watcher{
		Decided: g.decided,
		Crowded: func(_ string, dc datacenter.ID) { g.crowded = append(g.crowded, dc) },
		Drained: func(dc datacenter.ID) bool { return g.drained[dc] },
	})
	for _, m := range g.journal {
		g.world.Restore(&m)
	}
	g.world.Resume(g.now)
}

func (g *game) decided(m *zones.Migration) {
	record := zones.Migration{ID: m.ID, Phase: m.Phase}
	for _, v := range m.Moves {
		record.Moves = append(record.Moves, zones.Move{Player: v.Player, From: v.From, To: v.To, Zone: v.Zone, Stranded: v.Stranded})
	}
	if g.journal[m.ID] = record; m.Phase.Over() {
		delete(g.journal, m.ID)
		g.ended = append(g.ended, record)
	}
	for s := range m.Servers() {
		g.byID[s.ID].ordered = true
	}
}

// server starts one with a player for each of the columns, in the middle of that zone.
func (g *game) server(id string, columns ...int) *server {
	s := &server{Info: seats.Info{ID: id, Capacity: capacity}}
	g.servers, g.byID[id] = append(g.servers, s), s
	for i, column := range columns {
		s.admit(&walker{at: middle(column)}, fmt.Sprint(id, i))
	}
	return s
}

func middle(column int) zones.Point {
	return zones.Point{X: (float64(column) + 0.5) * zoneSize, Y: zoneSize / 2}
}

func (s *server) admit(w *walker, id string) {
	w.ID, w.home = id, s
	s.players, s.joined = append(s.players, w), append(s.joined, w.Player)
}

func (s *server) drop(w *walker) {
	s.players = slices.DeleteFunc(s.players, func(other *walker) bool { return other == w })
	s.joined = slices.DeleteFunc(s.joined, func(p seats.Player) bool { return p.ID == w.ID })
	s.left, w.home = append(s.left, w.ID), nil
}

func (s *server) find(id string) *walker {
	if i := slices.IndexFunc(s.players, func(w *walker) bool { return w.ID == id }); i >= 0 {
		return s.players[i]
	}
	return nil
}

func (g *game) run(d time.Duration) {
	for end := g.now + d; g.now < end; {
		g.step()
	}
}

// step lets each server speak once a second, and at once when it has orders.
func (g *game) step() {
	g.now += tick
	for i, s := range g.servers {
		if !s.dead && (s.ordered || (int(g.now/tick)+i)%int(time.Second/tick) == 0) {
			g.speak(s)
		}
	}
	for at, ok := g.seats.Next(); ok && at <= g.now; at, ok = g.seats.Next() {
		g.seats.Advance(g.now)
	}
	for at, ok := g.world.Next(); ok && at <= g.now; at, ok = g.world.Next() {
		g.world.Advance(g.now)
	}
}

func (g *game) speak(s *server) {
	news := zones.News{Pinned: s.pinned}
	s.ordered = false
	if m := g.world.Migration(s.ID); m != nil {
		g.obey(s, m, &news)
	}
	if page := g.seats.Server(s.ID); page != nil {
		for _, d := range page.Dismissed {
			if w := s.find(d.Player); w != nil {
				s.drop(w)
			}
		}
	}
	page, err := g.seats.Update(&seats.Update{Server: s.ID, Datacenter: s.Datacenter, Left: s.left, Joined: s.joined}, g.now)
	if err != nil || page.Closing != s.Closing || !slices.Equal(page.Banned, s.Banned) {
		report := seats.Report{Info: s.Info}
		for _, w := range s.players {
			report.Players = append(report.Players, w.Player)
		}
		if page, err = g.seats.Report(&report, g.now); err != nil {
			panic(err)
		}
	}
	s.left, s.joined = nil, nil
	for _, w := range s.players {
		news.Positions = append(news.Positions, zones.Position{Player: w.ID, Point: w.at})
	}
	g.world.Hear(page, &news, g.now)
}

// obey answers an offer, or hands over the leavers whose destination is up.
func (g *game) obey(s *server, m *zones.Migration, news *zones.News) {
	switch {
	case m.Phase == zones.Offered && s.refuses:
		news.Refused = m.ID
	case m.Phase == zones.Offered:
		news.Accepted = m.ID
	default:
		for _, move := range m.Moves {
			if w, to := s.find(move.Player.ID), g.byID[move.To]; w != nil && move.From == s.ID && !to.dead {
				s.drop(w)
				w.Player, to.ordered = move.Player, true
				to.admit(w, w.ID)
			}
		}
	}
}

func times(n, column int) []int { return slices.Repeat([]int{column}, n) }
