//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/fleet/gameserver"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

// games are the load beside the crowd's, in each shard: rivals who play rated
// duels, and visitors who come and go on running servers.
type games struct {
	t       *testing.T
	client  *client.Client
	servers map[string]*gameserver.Server // by id

	over                    atomic.Bool
	playing                 sync.WaitGroup
	duels, visits, expected atomic.Int64
}

func startGames(t *testing.T, urls string) *games {
	conn := registrytest.Connect(t, urls, throughRelays...)
	g := &games{t: t, servers: map[string]*gameserver.Server{}}
	var err error
	if g.client, err = client.New(conn); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.client.Close)

	// There are more visitors than seats, so that a seat given out twice cannot be honoured.
	const servers, seats, visitors, rivalries = 2, 3, 8, 2
	var hosting sync.WaitGroup
	conn = registrytest.Connect(t, urls, append(slices.Clone(throughRelays), nats.CustomInboxPrefix("_INBOX.servers"))...)
	g.watchOrders(conn, "_INBOX.servers.>")
	t.Cleanup(hosting.Wait)
	for _, shard := range chaosShards {
		for range servers {
			server := gameserver.New(conn, gameserver.Config{
				Queue: shard + "-plaza", Datacenter: "island", Version: "1", Address: "127.0.0.1:1", Capacity: seats, Log: slog.New(slog.DiscardHandler),
			})
			g.servers[server.ID()] = server
			hosting.Go(func() {
				if err := server.Run(t.Context()); t.Context().Err() == nil {
					t.Errorf("a game server stopped: %v", err)
				}
			})
		}
	}
	t.Cleanup(g.playing.Wait)
	for _, shard := range chaosShards {
		for range visitors {
			g.playing.Go(func() {
				for g.goesOn() {
					g.visit(shard + "-plaza")
				}
			})
		}
		for n := range rivalries {
			g.playing.Go(func() { g.rivalry(shard+"-ranked", fmt.Sprint("rivals-", n)) })
		}
	}
	return g
}

// watchOrders checks that no two servers are told to expect one visitor.
func (g *games) watchOrders(conn *nats.Conn, inboxes string) {
	expectedAt := map[string]string{}
	_, err := conn.Subscribe(inboxes, func(msg *nats.Msg) {
		var orders api.Orders
		_ = json.Unmarshal(msg.Data, &orders) // "no responders" has no body
		for _, seat := range orders.Expect {
			if inbox, known := expectedAt[seat.Player]; !known {
				g.expected.Add(1)
			} else if inbox != msg.Subject {
				g.fail("two servers expect %s", seat.Player)
			}
			expectedAt[seat.Player] = msg.Subject
		}
	})
	if err != nil {
		g.t.Fatal(err)
	}
}

func (g *games) goesOn() bool { return !g.over.Load() && g.t.Context().Err() == nil }

// fail passes over what follows from the test's having ended.
func (g *games) fail(format string, args ...any) {
	if g.t.Context().Err() == nil {
		g.t.Errorf(format, args...)
	}
	g.over.Store(true)
}

// visit checks that a seat which a player was told of is kept for them.
func (g *games) visit(queue string) {
	player := fmt.Sprint("visitor-", g.visits.Add(1))
	match, err := g.client.Find(g.t.Context(), queue, api.Registration{Player: player, Version: "1", Pings: map[string]float64{"island": 20}})
	if err != nil || g.servers[match.ID] == nil {
		g.fail("%s in %s: %+v, %v", player, queue, match, err)
		return
	}
	server := g.servers[match.ID]
	if _, err := server.Admit(g.t.Context(), player, match.Tokens[player]); err != nil {
		g.fail("%s was sent to a server of %s, which says: %v", player, queue, err)
		return
	}
	time.Sleep(200*time.Millisecond + rand.N(600*time.Millisecond))
	server.Leave(player)
	// If they came and went within an outage, the registry never heard, and would hold their seat.
	persist(g.t, func(ctx context.Context) (api.Ticket, error) {
		return g.client.Cancel(ctx, queue, api.Cancellation{Ticket: match.Ticket})
	})
}

// rivalry has two players meet again and again. Each result is sent twice, the second time
// a match later, and every receipt must show that each so far has counted exactly once.
func (g *games) rivalry(queue, name string) {
	report := func(r api.Result) api.Receipt {
		return persist(g.t, func(ctx context.Context) (api.Receipt, error) { return g.client.Report(ctx, queue, r) })
	}
	var last api.Result
	for played := 1; g.goesOn(); played++ {
		var matches [2]*client.Match
		var searching sync.WaitGroup
		for i := range matches {
			searching.Go(func() {
				var err error
				r := api.Registration{Player: fmt.Sprint(name, "-", i), Version: name, Pings: map[string]float64{"west": 20}}
				if matches[i], err = g.client.Find(g.t.Context(), queue, r); err != nil {
					g.fail("%s in %s: %v", r.Player, queue, err)
				}
			})
		}
		if searching.Wait(); matches[0] == nil || matches[1] == nil {
			return
		}
		result := api.Result{Match: matches[0].ID, Teams: matches[0].Teams, Places: []int{1, 2}}
		receipt := report(result)
		if matches[0].ID != matches[1].ID || len(receipt.Ratings) != 2 || receipt.Ratings[0].Matches != played || receipt.Ratings[1].Matches != played {
			g.fail("after %d duels of %s in %s, the last being %s and %s: %+v", played, name, queue, matches[0].ID, matches[1].ID, receipt)
		}
		if played > 1 && !report(last).Repeat {
			g.fail("%s counted twice in %s", last.Match, queue)
		}
		last = result
		g.duels.Add(1)
		time.Sleep(200 * time.Millisecond)
	}
}

// finishAndAudit checks that nobody is left waiting, and no seat left reserved.
func (g *games) finishAndAudit() {
	g.over.Store(true)
	finished := make(chan struct{})
	go func() {
		g.playing.Wait()
		close(finished)
	}()
	select {
	case <-finished:
	case <-time.After(time.Minute):
		g.t.Fatal("some rivals or visitors are still waiting")
	}
	for id, server := range g.servers {
		server.SetClosing(true)
		registrytest.Eventually(g.t, "server "+id+" expects nobody", func() bool {
			_, finished := server.Empty()
			return finished
		})
	}
	if g.duels.Load() == 0 || g.expected.Load() == 0 {
		g.t.Error("no duel was played, or no server visited")
	}
	g.t.Logf("audited %d rated duels, and %d visits to running servers", g.duels.Load(), g.visits.Load())
}
