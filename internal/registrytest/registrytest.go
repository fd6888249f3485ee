// Package registrytest runs a real registry on a real NATS server inside a test,
// on loopback. Everything stops when the test ends.
package registrytest

import (
	"cmp"
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/broker"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/node"
	"github.com/caucus/caucus/registry/service"
)

// patience is generous, because only a failing test waits it out.
const patience = time.Minute

// A Registry is one service, leader or standby.
type Registry struct {
	*service.Service
	Node *node.Node
	URL  string
	// Stop shuts the service down cleanly, and leaves its NATS server running.
	Stop func()
}

// Start runs a registry with this caucus.toml on a NATS server of its own.
func Start(t testing.TB, toml string) *Registry {
	t.Helper()
	return Join(t, NATS(t), toml)
}

// NATS runs a server with JetStream, and returns its URL.
func NATS(t testing.TB) string {
	t.Helper()
	b, err := broker.Start(t.Context(), broker.Options{Listen: "127.0.0.1:0", Data: t.TempDir(), NoFlush: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b.URL()
}

// Join runs a registry on the NATS server at url, and returns once it is ready.
func Join(t testing.TB, url, toml string, options ...nats.Option) *Registry {
	t.Helper()
	return Run(t, node.Options{Config: Config(t, toml), URL: url, Dial: append(patient(), options...)})
}

// Config parses a caucus.toml.
func Config(t testing.TB, toml string) *model.Config {
	t.Helper()
	parsed, err := config.Parse("caucus.toml", []byte(toml))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// Run runs any node, and returns once it is ready.
func Run(t testing.TB, o node.Options) *Registry {
	t.Helper()
	o.Log = cmp.Or(o.Log, slog.New(slog.NewTextHandler(t.Output(), nil)))
	ctx, cancel := context.WithCancel(context.Background())
	ready, stopped := make(chan *node.Node, 1), make(chan struct{})
	go func() {
		defer close(stopped)
		if err := node.Run(ctx, o, func(ctx context.Context, n *node.Node) error { ready <- n; <-ctx.Done(); return nil }); err != nil {
			t.Errorf("the registry failed: %v", err)
		}
	}()
	stop := func() { cancel(); <-stopped }
	t.Cleanup(stop)
	select {
	case n := <-ready:
		return &Registry{Service: n.Registry, Node: n, URL: n.URL, Stop: stop}
	case <-stopped:
	case <-time.After(patience):
	}
	t.Fatal("the registry did not become ready")
	return nil
}

// patient suits a machine that is short of time.
func patient() []nats.Option {
	return []nats.Option{
		nats.MaxReconnects(-1), nats.ReconnectWait(50 * time.Millisecond), nats.Timeout(patience),
		nats.PingInterval(nats.DefaultPingInterval), nats.ReconnectBufSize(nats.DefaultReconnectBufSize),
	}
}

// Connect returns a connection that is restored for as long as the test runs.
func Connect(t testing.TB, url string, options ...nats.Option) *nats.Conn {
	t.Helper()
	conn, err := nats.Connect(url, append(patient(), options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// Client returns a client with a connection of its own.
func Client(t testing.TB, url string) *client.Client {
	t.Helper()
	c, err := client.New(Connect(t, url))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// Eventually fails the test unless holds becomes true.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
