package game

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/fleet/gameserver"
	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/registry/api"
)

// A Fleet is a [manager.Provider] that runs each [Host] in this process, on a
// loopback port. Its servers need no time to start, so it always has a few ready.
type Fleet struct {
	Conn     *nats.Conn
	Version  string
	Patience time.Duration

	mu      sync.Mutex
	servers map[string]hosted // by match
	running sync.WaitGroup
}

type hosted struct {
	manager.Server
	stop context.CancelFunc
}

// Servers implements [manager.Provider].
func (f *Fleet) Servers() []api.Servers {
	f.mu.Lock()
	defer f.mu.Unlock()
	return []api.Servers{{Version: f.Version, Ready: 2, Busy: len(f.servers)}}
}

// Scale implements [manager.Provider].
func (f *Fleet) Scale(string, int) {}

// Allocate implements [manager.Provider].
func (f *Fleet) Allocate(_ context.Context, roster join.Roster) (manager.Server, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if h, ok := f.servers[roster.ID]; ok {
		return h.Server, nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return manager.Server{}, err
	}
	roster.Address = listener.Addr().String()
	ctx, stop := context.WithCancel(context.Background())
	if f.servers == nil {
		f.servers = map[string]hosted{}
	}
	f.servers[roster.ID] = hosted{manager.Server{ID: roster.ID, Address: roster.Address, Secret: roster.Secret}, stop}
	f.running.Go(func() {
		defer listener.Close()
		_ = Host(ctx, listener, f.Conn, gameserver.ForMatch(roster), f.Patience) // its players will say if it failed
		_ = f.Release(ctx, roster.ID)
	})
	return f.servers[roster.ID].Server, nil
}

// Release implements [manager.Provider].
func (f *Fleet) Release(_ context.Context, match string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if h, ok := f.servers[match]; ok {
		h.stop()
		delete(f.servers, match)
	}
	return nil
}

// Close stops every server. The fleet's manager must have stopped.
func (f *Fleet) Close() {
	f.mu.Lock()
	for _, h := range f.servers {
		h.stop()
	}
	f.mu.Unlock()
	f.running.Wait()
}
