package main

import (
	"context"
	"log/slog"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/cmd/example-server/game"
	"github.com/caucus/caucus/fleet/gameserver"
	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/service"
)

// The test binary is the example server when a fleet starts it. It then ends by itself, even if its test has failed.
func TestMain(m *testing.M) {
	if os.Getenv(join.EnvServer) != "" {
		time.AfterFunc(2*generous, func() { os.Exit(1) })
		main()
		return
	}
	os.Exit(m.Run())
}

const generous = time.Minute

var quiet = slog.New(slog.DiscardHandler)

// A stage is a real NATS server and registry, with one queue "q" in datacenter "west".
type stage struct {
	*testing.T
	ctx    context.Context
	url    string
	config *model.Config
	conn   *nats.Conn
	client *client.Client
	leader *nats.Conn
	actors sync.WaitGroup
}

func newStage(t *testing.T, toml string) *stage {
	t.Parallel()
	ctx, stop := context.WithTimeout(context.Background(), 2*generous)
	s := &stage{T: t, ctx: ctx}
	s.url, s.config = registrytest.NATS(t), must(config.Parse("test.toml", []byte("[[datacenter]]\nname = 'west'\n"+toml)))
	s.conn, s.client = registrytest.Connect(t, s.url), registrytest.Client(t, s.url)
	t.Cleanup(func() { stop(); s.actors.Wait() })
	s.serve(true)
	return s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *stage) serve(alone bool) {
	conn := must(nats.Connect(s.url))
	registry := must(service.New(conn, s.config, service.Options{Alone: alone}))
	s.leader = conn
	s.actors.Go(func() { defer conn.Close(); _ = registry.Run(s.ctx) })
	if err := registry.AwaitReady(s.ctx); err != nil {
		s.Error(err)
	}
}

// crash cuts the leader off without a word, and starts another registry.
func (s *stage) crash() {
	s.leader.Close()
	s.serve(false)
}

func (s *stage) manage(provider manager.Provider) {
	s.actors.Go(func() { _ = manager.Manager{Datacenter: "west", Provider: provider, Log: quiet}.Run(s.ctx, s.conn) })
}

// host starts a server with no fleet, and returns what stops it.
func (s *stage) host(config gameserver.Config) context.CancelFunc {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	config.Queue, config.Datacenter, config.Version, config.Address = "q", "west", "1", listener.Addr().String()
	config.Secret = "secret of " + config.ID
	ctx, stop := context.WithCancel(s.ctx)
	s.actors.Go(func() {
		defer listener.Close()
		if err := game.Host(ctx, listener, s.conn, config, 0); err != nil {
			s.Error(err)
		}
	})
	return stop
}

func (s *stage) find(player string) *client.Match {
	return must(s.client.Find(s.ctx, "q", api.Registration{Player: player, Version: "1", Pings: map[string]float64{"west": 20}}))
}

// enter has a player take the seat that they were given, and returns how they leave.
func (s *stage) enter(p *game.Player, m *client.Match) context.CancelFunc {
	s.Helper()
	ctx, leave := context.WithCancel(s.ctx)
	s.actors.Go(func() {
		if err := p.Play(ctx, m.Address, m.Tokens[p.ID]); ctx.Err() == nil && s.ctx.Err() == nil {
			s.Errorf("%s: %v", p.ID, err)
		}
	})
	registrytest.Eventually(s.T, p.ID+" is in", func() bool { return p.Server() != "" })
	return leave
}

func (s *stage) awaitLoad(servers, players, reserved int) {
	s.Helper()
	registrytest.Eventually(s.T, "the load is as expected", func() bool {
		status, err := s.client.Status(s.ctx)
		if err != nil || len(status.Queues) == 0 || status.Queues[0].Running == nil {
			return false
		}
		running := status.Queues[0].Running
		return running.Servers == servers && running.Players == players && running.Reserved == reserved
	})
}
