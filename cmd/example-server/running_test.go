package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"testing"

	"github.com/caucus/caucus/cmd/example-server/game"
	"github.com/caucus/caucus/fleet/gameserver"
	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/process"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

const (
	managed   = "managed = true\n"
	dropIn    = "[[queue]]\nname = 'q'\nmode = 'drop-in'\n"
	openWorld = "[[queue]]\nname = 'q'\nmode = 'open-world'\nteam_size = 4\nworld = {max = [1000, 100], zone_size = 100, deadline = '1m', settle = '%s'}\n"
)

func TestNineShareOneProcessThatExitsWhenTheyLeave(t *testing.T) {
	s := newStage(t, managed+dropIn)
	port := 29_000 + rand.N(3000) // below those that the kernel hands out
	fleet := must(process.Open(process.Config{
		Datacenter: "west", Versions: []string{"1"}, Host: "127.0.0.1", Ports: process.Ports{First: port, Last: port + 7},
		Command: []string{os.Args[0], "-drop-in", "-patience", "500ms", "-nats", s.url},
		Dir:     t.TempDir(), BootTimeout: generous, Log: quiet,
	}))
	s.actors.Go(func() { fleet.Run(s.ctx) })
	s.manage(fleet)

	matches := make([]*client.Match, 9)
	var finding sync.WaitGroup
	for i := range matches {
		finding.Go(func() { matches[i] = s.find(fmt.Sprint("p", i)) })
	}
	finding.Wait()
	var leaves []func()
	for i, m := range matches {
		if m.ID != matches[0].ID {
			t.Fatalf("p%d was sent to %s, and p0 to %s", i, m.ID, matches[0].ID)
		}
		leaves = append(leaves, s.enter(&game.Player{ID: fmt.Sprint("p", i)}, m))
	}
	s.awaitLoad(1, 9, 0)
	for _, leave := range leaves {
		leave()
	}
	s.awaitLoad(0, 0, 0)
	registrytest.Eventually(s.T, "the process has exited", func() bool { return fleet.Servers()[0].Busy == 0 })
}

func TestAReservationOutlivesItsLeader(t *testing.T) {
	s := newStage(t, dropIn)
	s.host(gameserver.Config{ID: "s", Capacity: 2})
	s.awaitLoad(1, 0, 0)
	adas := s.find("ada")
	s.crash()
	s.awaitLoad(1, 0, 1)
	if bo, cy := s.find("bo"), s.find("cy"); bo.ID != "s" || cy.ID == "s" {
		t.Fatalf("bo was sent to %s, and cy to %s", bo.ID, cy.ID)
	}
	s.enter(&game.Player{ID: "ada"}, adas)
}

// fill starts full servers, each with players in the given zones.
func (s *stage) fill(offer func(api.Migration) bool, servers ...[]int) (players []*game.Player, zones []int) {
	for i, columns := range servers {
		s.host(gameserver.Config{ID: fmt.Sprint("s", i), Offer: offer})
		s.awaitLoad(i+1, len(players), 0)
		for _, column := range columns {
			p := &game.Player{ID: fmt.Sprint("p", len(players))}
			s.enter(p, s.find(p.ID))
			players, zones = append(players, p), append(zones, column)
		}
	}
	s.awaitLoad(len(servers), len(players), 0)
	for i, p := range players {
		p.Move(float64(100*zones[i]+50), 50)
	}
	return players, zones
}

func (s *stage) awaitGathering(players []*game.Player, zones []int) {
	s.Helper()
	registrytest.Eventually(s.T, "each zone is on one server", func() bool {
		hosts := map[int]string{}
		for i, p := range players {
			if host, ok := hosts[zones[i]]; ok && host != p.Server() {
				return false
			}
			hosts[zones[i]] = p.Server()
		}
		return true
	})
}

func TestARingOfFullServersTurnsThoughItsLeaderDies(t *testing.T) {
	s := newStage(t, fmt.Sprintf(openWorld, "1s")) // long enough for every server to have told its positions
	var crash sync.Once
	var offers sync.Map
	players, zones := s.fill(func(m api.Migration) bool {
		offers.Store(m.ID, true)
		crash.Do(func() { s.leader.Close(); s.actors.Go(s.crash) })
		return true
	}, []int{0, 0, 1, 1}, []int{1, 1, 2, 2}, []int{2, 2, 0, 0})

	s.awaitGathering(players, zones)
	s.awaitLoad(3, 12, 0)
	migrations := 0
	for range offers.Range {
		migrations++
	}
	if migrations != 1 {
		t.Fatalf("%d migrations were offered, want the one that the first leader began", migrations)
	}
}

func TestACrowdedWorldGetsAnotherServer(t *testing.T) {
	s := newStage(t, managed+fmt.Sprintf(openWorld, "100ms"))
	fleet := &game.Fleet{Conn: s.conn, Version: "1"}
	s.manage(fleet)
	s.actors.Go(func() { <-s.ctx.Done(); fleet.Close() })
	s.awaitGathering(s.fill(nil, []int{0, 1, 1, 1}, []int{0, 2, 2, 2}))
	s.awaitLoad(3, 8, 0)
}

func TestAServerLetsInOnlyThoseWithASeat(t *testing.T) {
	s := newStage(t, dropIn)
	config := gameserver.Config{Queue: "q", Datacenter: "west", Version: "1", Address: "s:1", ID: "s", Secret: "s3cret", Capacity: 2}
	server := gameserver.New(s.conn, config)
	s.actors.Go(func() { _ = server.Run(s.ctx) })
	s.awaitLoad(1, 0, 0)
	expect := func(player, token string, want error) {
		t.Helper()
		if _, err := server.Admit(s.ctx, player, token); !errors.Is(err, want) {
			t.Fatalf("%s: %v, want %v", player, err, want)
		}
	}

	ada, bo := s.find("ada").Tokens["ada"], s.find("bo").Tokens["bo"]
	expect("eve", ada, gameserver.ErrBadToken)
	expect("cy", join.Token("s3cret", "s", "cy"), gameserver.ErrNoSeat)
	expect("ada", ada, nil)
	if err := server.Seat(api.Seat{Player: "guest"}); !errors.Is(err, gameserver.ErrFull) {
		t.Fatalf("a guest got bo's seat: %v", err)
	}
	must(s.client.Cancel(s.ctx, "q", api.Cancellation{Player: "bo"}))
	registrytest.Eventually(s.T, "bo's seat is free", func() bool { return server.Seat(api.Seat{Player: "guest"}) == nil })
	expect("bo", bo, gameserver.ErrNoSeat)
	expect("ada", ada, nil) // back after a lost connection
	s.awaitLoad(1, 2, 0)

	config.Queue = "typo"
	if err := gameserver.New(s.conn, config).Run(s.ctx); !errors.Is(err, api.ErrUnknownQueue) {
		t.Fatalf("a server of an unknown queue: %v", err)
	}
}

func TestAServerThatStopsIsForgottenAtOnce(t *testing.T) {
	s := newStage(t, dropIn+"servers = {heartbeat = '1m'}\n")
	stop := s.host(gameserver.Config{ID: "s"})
	s.awaitLoad(1, 0, 0)
	stop()
	s.awaitLoad(0, 0, 0)
}
