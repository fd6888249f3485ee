package manager_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/registry/api"
)

const (
	place    = "Oregon"
	patience = 30 * time.Second
)

// A registry is a real NATS server on which the test plays the registry's part.
type registry struct {
	t             testing.TB
	server        *server.Server
	port          int
	conn          *nats.Conn
	stream        jetstream.Stream
	reports       *nats.Subscription
	confirmations *nats.Subscription
	endings       *nats.Subscription
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func newRegistry(t testing.TB) *registry {
	r := &registry{t: t, port: server.RANDOM_PORT}
	r.start()
	return r
}

// start always begins with an empty disk.
func (r *registry) start() {
	r.server = must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: r.port, JetStream: true, StoreDir: r.t.TempDir(), NoSigs: true}))
	r.server.Start()
	r.t.Cleanup(r.stop)
	if !r.server.ReadyForConnections(patience) {
		r.t.Fatal("NATS did not start")
	}
	r.port = r.server.Addr().(*net.TCPAddr).Port
	r.conn = r.connect()
	r.reports = must(r.conn.SubscribeSync(api.Capacities.For(place)))
	r.confirmations = must(r.conn.SubscribeSync(api.Confirmations(place).For("main")))
	r.endings = must(r.conn.SubscribeSync(api.Endings(place).For("duel")))
	r.stream = must(must(jetstream.New(r.conn)).CreateStream(r.t.Context(), jetstream.StreamConfig{
		Name: api.AllocationStream, Subjects: []string{api.Allocations.For("*")},
	}))
}

func (r *registry) stop() {
	r.conn.Close()
	r.server.Shutdown()
	r.server.WaitForShutdown()
}

func (r *registry) connect() *nats.Conn {
	conn := must(nats.Connect(r.server.ClientURL(), nats.Timeout(patience), nats.MaxReconnects(-1), nats.ReconnectWait(20*time.Millisecond)))
	r.t.Cleanup(conn.Close)
	return conn
}

// manage runs a manager until the returned function is called, or the test ends.
func manage(t testing.TB, provider manager.Provider, registries ...*registry) (stop func()) {
	return manageAs(t, "", provider, registries...)
}

func manageAs(t testing.TB, host string, provider manager.Provider, registries ...*registry) (stop func()) {
	var conns []*nats.Conn
	for _, r := range registries {
		conns = append(conns, r.connect())
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		m := manager.Manager{Datacenter: place, Host: host, Provider: provider, Log: slog.New(slog.DiscardHandler)}
		if err := m.Run(ctx, conns...); err != nil {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	for _, r := range registries {
		must(r.reports.NextMsg(patience))
	}
	return stop
}

func (r *registry) publish(subject string, message any) {
	check(r.t, r.conn.Publish(subject, must(json.Marshal(message))))
}

func allocation(match string) api.Allocation {
	return api.Allocation{
		Match:   api.Match{ID: match, Queue: "duel", Version: "1", Teams: [][]string{{"ada"}, {"bo"}}},
		Confirm: api.Confirmations(place).For("main"), ConfirmWithin: patience.Seconds(),
	}
}

func (r *registry) allocate(a api.Allocation) { r.publish(api.Allocations.For(place), a) }

func (r *registry) scale(shard string, desired int) {
	r.publish(api.Scaling.For(place), api.Scale{Version: "1", Shard: shard, Desired: desired})
}

// answer replies to the next confirmation, and returns it.
func (r *registry) answer(reply func(api.Confirmation) any) (c api.Confirmation) {
	msg := must(r.confirmations.NextMsg(patience))
	check(r.t, json.Unmarshal(msg.Data, &c))
	if message := reply(c); message != nil {
		r.publish(msg.Reply, message)
	}
	return c
}

func keep(c api.Confirmation) any    { return api.Verdict{Match: c.Match, Keep: true} }
func release(c api.Confirmation) any { return api.Verdict{Match: c.Match} }
func silence(api.Confirmation) any   { return nil }

func (r *registry) awaitReport(ready, busy int) {
	r.t.Helper()
	eventually(r.t, "the report is right", func() bool {
		var report api.Capacity
		check(r.t, json.Unmarshal(must(r.reports.NextMsg(patience)).Data, &report))
		return report.Versions[0] == api.Servers{Version: "1", Ready: ready, Busy: busy}
	})
}

func (r *registry) awaitAcknowledged(allocations uint64) {
	r.t.Helper()
	eventually(r.t, "the allocations are acknowledged", func() bool {
		return must(r.stream.Consumer(r.t.Context(), "fleet-oregon")).CachedInfo().AckFloor.Stream == allocations
	})
}
