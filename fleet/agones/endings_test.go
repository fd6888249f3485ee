package agones_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet/agones"
	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/registry/api"
)

// An apiServer stands in for that of Kubernetes, and lists one server to a page.
type apiServer struct {
	*cluster
	changes   []change // each one's version is its place, from 1
	forgotten int      // no watch can resume from an earlier version
	down      bool
	mayDelete bool
}

type change struct {
	kind string
	gameServer
}

func newAPIServer(c *cluster) *apiServer {
	a := &apiServer{cluster: c, mayDelete: true}
	const servers = "/apis/agones.dev/v1/namespaces/games/gameservers"
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+servers, a.get)
	routes.HandleFunc("DELETE "+servers+"/{name}", a.remove)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer t0ken" {
			c.t.Errorf("%s came without the token", r.URL)
		}
		routes.ServeHTTP(w, r)
	}))
	c.t.Cleanup(server.Close)
	account := c.t.TempDir()
	must(0, os.Rename(writePEM(c.t, "CERTIFICATE", server.Certificate().Raw), filepath.Join(account, "ca.crt")))
	must(0, os.WriteFile(filepath.Join(account, "token"), []byte("t0ken\n"), 0o600))
	c.config.Kubernetes, c.config.ServiceAccount, c.config.Manager = server.URL, account, "oregon.agones"
	c.changed = func(s *gameServer) { a.note("MODIFIED", s) }
	return a
}

func (a *apiServer) note(kind string, s *gameServer) {
	a.changes = append(a.changes, change{kind, gameServer{s.name, s.state, maps.Clone(s.labels), maps.Clone(s.annotations)}})
}

func (s gameServer) object(version int) string {
	state := s.state[:1] + strings.ToLower(s.state[1:])
	return fmt.Sprintf(`{"metadata": {"name": %q, "resourceVersion": "%d", "annotations": %s}, "status": {"state": %q}}`, s.name, version, must(json.Marshal(s.annotations)), state)
}

// get ends each watch as soon as it has nothing more to say.
func (a *apiServer) get(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	label, value, _ := strings.Cut(r.FormValue("labelSelector"), "=")
	switch from, _ := strconv.Atoi(r.FormValue("resourceVersion") + r.FormValue("continue")); {
	case a.down:
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.FormValue("watch") == "":
		var item, next string
		if from < len(a.servers) {
			if next = strconv.Itoa(from + 1); a.servers[from].labels[label] == value {
				item = a.servers[from].object(0)
			}
		}
		fmt.Fprintf(w, `{"metadata": {"resourceVersion": "%d", "continue": %q}, "items": [%s]}`, a.forgotten, next, item)
	case from < a.forgotten:
		fmt.Fprint(w, `{"type": "ERROR", "object": {"kind": "Status", "status": "Failure", "code": 410, "message": "too old resource version"}}`)
	default:
		for i, c := range a.changes[from:] {
			if c.labels[label] == value {
				fmt.Fprintf(w, `{"type": %q, "object": %s}`+"\n", c.kind, c.object(from+i+1))
			}
		}
		fmt.Fprintf(w, `{"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "%d"}}}`, len(a.changes))
	}
}

func (a *apiServer) remove(w http.ResponseWriter, r *http.Request) {
	var status int
	a.do(func() {
		if status = http.StatusOK; a.down {
			status = http.StatusServiceUnavailable
		} else if !a.mayDelete {
			status = http.StatusForbidden
		}
	})
	if w.WriteHeader(status); status == http.StatusOK {
		a.become(r.PathValue("name"), "gone")
	}
}

func (a *apiServer) do(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f()
}

// become takes a server through some states, of which "gone" deletes it.
func (a *apiServer) become(name string, states ...string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(a.servers, func(s *gameServer) bool { return s.name == name })
	for _, state := range states {
		if state == "gone" {
			a.note("DELETED", a.servers[i])
			a.servers = slices.Delete(a.servers, i, i+1)
		} else {
			a.servers[i].state = state
			a.note("MODIFIED", a.servers[i])
		}
	}
}

func (a *apiServer) forgetHistory() { a.do(func() { a.forgotten = len(a.changes) }) }

// manage runs a provider that keeps its endings in a folder.
func (a *apiServer) manage(dir string) (p *agones.Provider, stop func()) {
	config := a.config
	config.Outbox = must(manager.OpenOutbox(dir))
	p = must(agones.New(config))
	ctx, cancel := context.WithCancel(a.t.Context())
	var running sync.WaitGroup
	running.Go(func() { p.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	a.t.Cleanup(stop)
	return p, stop
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// host returns the servers of some matches, once the folder has so many on record.
func host(t *testing.T, p *agones.Provider, dir string, onRecord int, matches ...string) map[string]string {
	servers := map[string]string{}
	for _, match := range matches {
		r := roster(match)
		r.Queue = "duel"
		servers[match] = must(p.Allocate(t.Context(), r)).ID
	}
	until(t, "the matches are followed", func() bool { return len(must(filepath.Glob(dir+"/*.json"))) == onRecord })
	return servers
}

func wantEndings(t *testing.T, p *agones.Provider, want map[string]api.How) {
	t.Helper()
	until(t, fmt.Sprint("the endings are ", want), func() bool { return len(p.Outbox().Waiting()) >= len(want) })
	got := map[string]api.How{}
	for _, e := range p.Outbox().Waiting() {
		if got[e.Match] = e.How; e.Queue != "duel" {
			t.Errorf("%+v has lost its queue", e)
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the endings are %v, want %v", got, want)
	}
}

func ready(n int) []string { return slices.Repeat([]string{"READY"}, n) }

func TestAMatchEndsAsItsGameServerDoes(t *testing.T) {
	t.Parallel()
	a, dir := newAPIServer(newCluster(t, ready(7)...)), t.TempDir()
	p, _ := a.manage(dir)
	on := host(t, p, dir, 6, "goes on", "clean", "crash", "evicted", "reused", "released")

	other := a.config
	other.Manager = "ohio.agones"
	a.become(must(must(agones.New(other)).Allocate(t.Context(), roster("another manager's"))).ID, "UNHEALTHY")
	must(0, p.Release(t.Context(), "released"))
	a.become(on["clean"], "SHUTDOWN", "gone")
	a.become(on["crash"], "UNHEALTHY", "SHUTDOWN", "gone")
	a.become(on["evicted"], "gone")
	a.become(on["reused"], "READY")
	a.become(host(t, p, dir, 6, "next")["next"], "UNHEALTHY")

	wantEndings(t, p, map[string]api.How{"clean": api.Finished, "crash": api.Crashed, "evicted": api.Terminated, "reused": api.Finished, "next": api.Crashed})
	if _, err := p.Allocate(t.Context(), roster("crash")); !errors.Is(err, manager.ErrEnded) {
		t.Errorf("a match that has ended was allocated again: %v", err)
	}
}

func TestNoEndingIsLostOrMadeUpWhileNobodyWatches(t *testing.T) {
	t.Parallel()
	a, dir := newAPIServer(newCluster(t, ready(6)...)), t.TempDir()
	p, stop := a.manage(dir)
	on := host(t, p, dir, 6, "goes on", "brief outage", "long outage", "gone in a restart", "crashed in a restart", "later")
	want := map[string]api.How{}

	a.do(func() { a.down = true })
	a.become(on["brief outage"], "UNHEALTHY", "gone")
	a.do(func() { a.down = false })
	want["brief outage"] = api.Crashed
	wantEndings(t, p, want)

	a.do(func() { a.down = true })
	a.become(on["long outage"], "UNHEALTHY", "gone")
	a.forgetHistory()
	a.do(func() { a.down = false })
	want["long outage"] = api.Finished
	wantEndings(t, p, want)

	stop()
	a.become(on["gone in a restart"], "SHUTDOWN", "gone")
	a.become(on["crashed in a restart"], "UNHEALTHY")
	a.forgetHistory()
	a.do(func() { a.down = true })
	p, _ = a.manage(dir)
	wantEndings(t, p, map[string]api.How{"brief outage": api.Crashed})
	a.do(func() { a.down = false })
	want["gone in a restart"], want["crashed in a restart"] = api.Finished, api.Crashed
	wantEndings(t, p, want)

	a.become(on["later"], "UNHEALTHY")
	want["later"] = api.Crashed
	wantEndings(t, p, want)
}

func TestTheExitOfAnEmptyTwinDoesNotEndTheMatch(t *testing.T) {
	t.Parallel()
	a, dir := newAPIServer(newCluster(t, ready(3)...)), t.TempDir()
	a.faults = []fault{none, overtaken}
	playing := must(must(agones.New(a.config)).Allocate(t.Context(), join.Roster{Format: join.Format, Match: api.Match{ID: "m", Queue: "duel", Version: "1"}}))
	a.do(a.late)
	p, _ := a.manage(dir)
	marker := host(t, p, dir, 2, "marker")["marker"]

	a.become("shooter-0", "SHUTDOWN", "gone")
	a.become(marker, "SHUTDOWN")
	wantEndings(t, p, map[string]api.How{"marker": api.Finished})
	a.become(playing.ID, "UNHEALTHY")
	wantEndings(t, p, map[string]api.How{"marker": api.Finished, "m": api.Crashed})
}

func TestAReleasedServerIsDeletedOrElseAskedToStop(t *testing.T) {
	t.Parallel()
	a := newAPIServer(newCluster(t, ready(2)...))
	p := must(agones.New(a.config))
	must(p.Allocate(t.Context(), roster("deleted")))
	must(p.Allocate(t.Context(), roster("asked")))

	a.do(func() { a.down = true })
	if p.Release(t.Context(), "deleted") == nil {
		t.Error("a server that still runs was said to be released")
	}
	a.do(func() { a.down = false })
	must(0, p.Release(t.Context(), "deleted"))
	a.do(func() { a.mayDelete = false })
	must(0, p.Release(t.Context(), "asked"))
	if a.count("ALLOCATED") != 1 || a.annotation(0, agones.ReleasedAnnotation) != "asked" {
		t.Errorf("the servers are %+v", a.servers)
	}
}

func TestTheGameServerFindsItsTokenInItsRoster(t *testing.T) {
	c, r := newCluster(t, "READY"), roster("m")
	r.Token = "its own"
	must(must(agones.New(c.config)).Allocate(t.Context(), r))
	if got := must(join.ParseRoster([]byte(c.annotation(0, agones.RosterAnnotation)))); got.Token != r.Token {
		t.Errorf("its roster is %+v", got)
	}
}
