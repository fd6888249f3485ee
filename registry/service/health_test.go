package service_test

import (
	"bytes"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/service"
)

// A fullPipe blocks whoever logs a drain, which the matching loop does.
type fullPipe struct{ entered, emptied chan struct{} }

func (p fullPipe) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("msg=drain")) {
		close(p.entered)
		<-p.emptied
	}
	return len(line), nil
}

// startWith runs a service that leads, with options of the test's own.
func startWith(t *testing.T, toml string, options service.Options) *registrytest.Registry {
	t.Helper()
	r := launch(t, registrytest.NATS(t), toml, options)
	awaitReadiness(t, r)
	return r
}

func TestHealthFailsWhileTheMatchingLoopIsStuck(t *testing.T) {
	t.Parallel()
	pipe := fullPipe{make(chan struct{}), make(chan struct{})}
	empty := sync.OnceFunc(func() { close(pipe.emptied) })
	defer empty()
	r := startWith(t, duels, service.Options{Log: slog.New(slog.NewTextHandler(pipe, nil))})
	conn := registrytest.Connect(t, r.URL)
	await := func(route string, status int) {
		t.Helper()
		registrytest.Eventually(t, route+" is "+http.StatusText(status), func() bool { got, _ := get(r, route); return got == status })
	}

	r.AgeLoops()
	await("/healthz", http.StatusOK) // an idle loop still turns

	if err := conn.PublishRequest(api.DrainSubject, conn.NewInbox(), []byte(`{"datacenter": "east"}`)); err != nil {
		t.Fatal(err)
	}
	<-pipe.entered
	r.AgeLoops()
	await("/readyz", http.StatusServiceUnavailable)
	if status, why := get(r, "/healthz"); status != http.StatusServiceUnavailable || !strings.Contains(why, "shard main: the matching loop is stuck") {
		t.Errorf("/healthz is %d: %s", status, why)
	}
	awaitSeries(t, r, `caucus_loop_stuck{shard="main"} 1`)

	empty()
	await("/healthz", http.StatusOK)
	await("/readyz", http.StatusOK)
}
