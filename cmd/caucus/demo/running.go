package demo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/caucus/caucus/cmd/example-server/game"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/config"
)

const (
	dropInTOML = `mode = "drop-in"
max_ping = 100
servers = {weights = {latency = 3}}`
	openWorldTOML = `mode = "open-world"
world = {max = [400, 300], zone_size = 100}`

	meanVisit      = 30 * time.Second
	walkingSpeed   = 6
	maxRunningRate = 50 // each player holds two sockets
)

// A visitShow is players who come and go on the example game's servers.
type visitShow struct {
	*Demo

	mu       sync.Mutex
	visitors map[*visitor]bool
	letters  map[string]string // short names for servers
}

type visitor struct {
	game.Player
	at zones.Point
}

func visitScript(d *Demo, name, toml string) (script, error) {
	c, err := config.Parse("demo", fmt.Appendf(nil, "datacenter = [{name = 'any'}]\n[[queue]]\nname = %q\n%s", name, toml))
	if err != nil {
		return script{}, err
	}
	s := &visitShow{Demo: d, visitors: map[*visitor]bool{}, letters: map[string]string{}}
	script := script{queue: c.Queues[0], rate: 4, maxRate: maxRunningRate, game: "drop in on servers of 12", fleet: s.hostGames, player: s.visit}
	if script.queue.Running.World != nil {
		script.rate, script.game, script.within, script.backdrop = 3, "roam one open world on servers of 12", 40, s.drawMaps
	}
	return script, nil
}

func (s *visitShow) hostGames(ctx context.Context, m manager.Manager) error {
	servers := &game.Fleet{Conn: s.conn, Version: version, Patience: matchLength}
	defer servers.Close()
	m.Provider = servers
	return m.Run(ctx, s.conn)
}

// visit finds a server, connects to it, and stays a while.
func (s *visitShow) visit(ctx context.Context, r api.Registration, rng *rand.Rand) {
	match, err := s.client.Find(ctx, s.queue.Name, r)
	if err != nil || ctx.Err() != nil {
		return
	}
	if s.JSON {
		s.showMatch(match)
	} else if s.queue.Running.World == nil {
		s.sayf("%-22s joins server %-2s in %-12s %3.0f ms away", r.Player, s.letter(match.ID), match.Datacenter, r.Pings[match.Datacenter])
	}

	ctx, leave := context.WithTimeout(ctx, time.Duration((0.5+rng.Float64())*float64(meanVisit)))
	v := &visitor{Player: game.Player{ID: r.Player}}
	var walking sync.WaitGroup
	if world := s.queue.Running.World; world != nil {
		walking.Go(func() { s.roam(ctx, v, world.Max, rng) })
	}
	_ = v.Play(ctx, match.Address, match.Tokens[r.Player]) // however it ends, the visit is over
	leave()
	walking.Wait()
}

// roam walks a visitor from one random spot to the next.
func (s *visitShow) roam(ctx context.Context, v *visitor, size zones.Point, rng *rand.Rand) {
	const stepsPerSecond = 4
	spot := func() zones.Point { return zones.Point{X: rng.Float64() * size.X, Y: rng.Float64() * size.Y} }
	at, goal, server := spot(), spot(), ""
	steps := time.NewTicker(time.Second / stepsPerSecond)
	defer steps.Stop()
	defer s.track(v, at, false)
	for {
		if far := math.Hypot(goal.X-at.X, goal.Y-at.Y) * stepsPerSecond / walkingSpeed; far > 1 {
			at.X, at.Y = at.X+(goal.X-at.X)/far, at.Y+(goal.Y-at.Y)/far
		} else {
			goal = spot()
		}
		v.Move(at.X, at.Y)
		s.track(v, at, true)
		if now := v.Server(); now != server && now != "" && server != "" {
			s.sayf("%-22s moves from server %s to %s", v.ID, s.letter(server), s.letter(now))
		}
		server = cmp.Or(v.Server(), server)
		select {
		case <-ctx.Done():
			return
		case <-steps.C:
		}
	}
}

func (s *visitShow) track(v *visitor, at zones.Point, present bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v.at, s.visitors[v] = at, true
	if !present {
		delete(s.visitors, v)
	}
}

// letter names servers A to Z, then A2 and so on, in the order in which they are first seen.
func (s *visitShow) letter(server string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.letters); s.letters[server] == "" {
		s.letters[server] = string(rune('A' + n%26))
		if n >= 26 {
			s.letters[server] += fmt.Sprint(1 + n/26)
		}
	}
	return s.letters[server]
}

// drawMaps shows, now and then, which servers the players of each zone are on.
func (s *visitShow) drawMaps(ctx context.Context) {
	for every := time.Tick(5 * time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-every:
			s.sayf("the map, as players on each server in each zone:\n\n%s", s.drawMap())
		}
	}
}

func (s *visitShow) drawMap() string {
	world, servers := s.queue.Running.World, map[zones.Zone][]string{}
	s.mu.Lock()
	for v := range s.visitors {
		if zone, server := world.ZoneOf(v.at), v.Server(); server != "" {
			servers[zone] = append(servers[zone], server)
		}
	}
	s.mu.Unlock()

	var drawn strings.Builder
	for last, row := world.ZoneOf(world.Max), int32(0); row <= last.Row; row++ {
		drawn.WriteString("    |")
		for column := range last.Column + 1 {
			players := map[string]int{}
			for _, server := range servers[zones.Zone{Column: column, Row: row}] {
				players[s.letter(server)]++
			}
			var groups []string
			for _, letter := range slices.Sorted(maps.Keys(players)) {
				groups = append(groups, fmt.Sprint(players[letter], " on ", letter))
			}
			fmt.Fprintf(&drawn, " %-16s|", strings.Join(groups, ", "))
		}
		drawn.WriteString("\n")
	}
	return drawn.String()
}

// sayf narrates, unless the output is JSON.
func (d *Demo) sayf(format string, args ...any) {
	d.output.Lock()
	defer d.output.Unlock()
	if !d.JSON {
		fmt.Fprintf(d.Out, "%s  %s\n", time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
	}
}
