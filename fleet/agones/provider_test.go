package agones_test

import (
	"errors"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caucus/caucus/fleet/agones"
	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/registry/api"
)

func ExampleNew() {
	provider, err := agones.New(agones.Config{
		Allocator: "https://agones-allocator.agones-system",
		Fleets:    map[string]string{"1.4.2": "shooter-142"},
		CertFile:  "client.crt", KeyFile: "client.key", CAFile: "ca.crt",
	})
	if err != nil {
		log.Fatal(err)
	}
	// The FleetAutoscaler calls this. Give the provider to a manager.Manager too.
	http.Handle("POST /scale", provider)
}

func roster(match string) join.Roster {
	return join.Roster{Format: join.Format, Match: api.Match{ID: match, Version: "1", Teams: [][]string{{"ada"}}}}
}

func wantServers(t *testing.T, p *agones.Provider, want ...api.Servers) {
	t.Helper()
	if got := p.Servers(); !slices.Equal(got, want) {
		t.Errorf("reported %+v, want %+v", got, want)
	}
}

func TestTheGameServerGetsARosterThatAdmitsItsPlayers(t *testing.T) {
	c := newCluster(t, "READY", "READY")
	p := must(agones.New(c.config))
	for i, match := range []string{"m-1", "no legal label: " + strings.Repeat("é", 50)} {
		s := must(p.Allocate(t.Context(), roster(match)))
		got := must(join.ParseRoster([]byte(c.annotation(i, agones.RosterAnnotation))))
		if !got.Admits("ada", join.Token(s.Secret, match, "ada")) || s.Address != []string{"192.0.2.7:7000", "192.0.2.7:7001"}[i] {
			t.Errorf("%+v holds %+v", s, got)
		}
	}
}

func TestAMatchKeepsItsServerAndSecretThroughLostRepliesAndRestarts(t *testing.T) {
	c := newCluster(t, "READY", "READY", "READY")
	c.faults = []fault{http.StatusConflict, loseReply, http.StatusServiceUnavailable}
	first := must(must(agones.New(c.config)).Allocate(t.Context(), roster("m")))
	restarted := must(agones.New(c.config))
	if again := must(restarted.Allocate(t.Context(), roster("m"))); again != first || c.count("ALLOCATED") != 1 {
		t.Errorf("%+v became %+v, and %d servers are taken", first, again, c.count("ALLOCATED"))
	}
	if other := must(restarted.Allocate(t.Context(), roster("other"))); other.Secret == first.Secret {
		t.Error("two matches share a secret")
	}
}

func TestAnOrphanIsToldToShutDown(t *testing.T) {
	c := newCluster(t, "READY", "READY")
	c.faults = []fault{loseReply, http.StatusTooManyRequests}
	p := must(agones.New(c.config))
	if _, err := p.Allocate(t.Context(), roster("m")); err == nil || errors.Is(err, manager.ErrFull) {
		t.Fatalf("a call that may have taken a server gave %v", err)
	}
	if err := errors.Join(p.Release(t.Context(), "m"), p.Release(t.Context(), "never allocated")); err != nil {
		t.Fatal(err)
	}
	if c.annotation(0, agones.ReleasedAnnotation) != "m" || c.count("READY") != 1 {
		t.Errorf("the servers are %+v and %+v", c.servers[0], c.servers[1])
	}
}

func TestRetriesAreBoundedAndErrorsNameNoHost(t *testing.T) {
	for status, wantCalls := range map[fault]int{http.StatusInternalServerError: 4, http.StatusForbidden: 1} {
		c := newCluster(t, "READY")
		c.faults = slices.Repeat([]fault{status}, 10)
		_, err := must(agones.New(c.config)).Allocate(t.Context(), roster("m"))
		if err == nil || strings.Contains(err.Error(), "127.0.0.1") || c.calls != wantCalls {
			t.Errorf("status %d gave %v after %d calls", status, err, c.calls)
		}
	}
}

func TestBothEndsOfTheConnectionAreVerified(t *testing.T) {
	c := newCluster(t, "READY")
	stranger, distrustful := c.config, c.config
	_, stranger.CertFile, stranger.KeyFile = newClientCertificate(t)
	distrustful.CAFile = stranger.CertFile
	for _, config := range []agones.Config{stranger, distrustful} {
		if _, err := must(agones.New(config)).Allocate(t.Context(), roster("m")); err == nil || c.count("READY") != 1 {
			t.Errorf("got %v", err)
		}
	}
}

func TestCountsFollowTheWebhookAndTheAllocationsBetween(t *testing.T) {
	c := newCluster(t, "READY", "READY", "ALLOCATED", "RESERVED", "SCHEDULED")
	p := must(agones.New(c.config))
	wantServers(t, p)
	c.autoscale(p)
	wantServers(t, p, api.Servers{Version: "1", Ready: 2, Busy: 2, Starting: 1})
	must(p.Allocate(t.Context(), roster("a")))
	wantServers(t, p, api.Servers{Version: "1", Ready: 1, Busy: 3, Starting: 1})

	c.mu.Lock()
	c.servers[1].state = "UNHEALTHY"
	c.mu.Unlock()
	if _, err := p.Allocate(t.Context(), roster("b")); !errors.Is(err, manager.ErrFull) {
		t.Errorf("with no healthy server: %v", err)
	}
	wantServers(t, p, api.Servers{Version: "1", Busy: 3, Starting: 1})
}

func TestAFleetWhoseAutoscalerFallsSilentIsNotReported(t *testing.T) {
	c := newCluster(t, "READY")
	p := must(agones.New(c.config))
	synctest.Test(t, func(t *testing.T) {
		c.autoscale(p)
		time.Sleep(time.Minute)
		wantServers(t, p, api.Servers{Version: "1", Ready: 1})
		time.Sleep(time.Minute)
		wantServers(t, p)
	})
}

func TestTheWebhookAsksForTheTargetButNeverForFewerThanAreBusy(t *testing.T) {
	c := newCluster(t, "READY", "READY", "ALLOCATED")
	p := must(agones.New(c.config))
	if got := c.autoscale(p); got != 3 {
		t.Errorf("before any signal, the fleet went from 3 to %d", got)
	}
	for desired, want := range map[int]int{9: 9, 0: 1} {
		if p.Scale("1", desired); c.autoscale(p) != want {
			t.Errorf("a target of %d gave %d", desired, c.autoscale(p))
		}
	}
}

func TestTheWebhookRefusesWhatIsNotItsBusiness(t *testing.T) {
	p := must(agones.New(newCluster(t).config))
	for body, want := range map[string]int{
		`{"request": {"name": "racer", "namespace": "games"}}`:                               http.StatusNotFound,
		`{"request": {"name": "shooter", "namespace": "staging"}}`:                           http.StatusNotFound,
		`{"request": {"name": "shooter", "namespace": "games", "status": {"replicas": -1}}}`: http.StatusBadRequest,
		`{"request": "` + strings.Repeat("x", 2<<20):                                         http.StatusBadRequest,
	} {
		reply := httptest.NewRecorder()
		if p.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))); reply.Code != want {
			t.Errorf("%.80s gave %d", body, reply.Code)
		}
	}
	wantServers(t, p)
}

func TestABadConfigSaysWhatIsWrong(t *testing.T) {
	good := newCluster(t).config
	for want, spoil := range map[string]func(*agones.Config){
		"no fleet":           func(c *agones.Config) { c.Fleets = nil },
		"cannot run both":    func(c *agones.Config) { c.Fleets = map[string]string{"1": "a", "2": "a"} },
		"not the name":       func(c *agones.Config) { c.Fleets = map[string]string{"1": "my fleet"} },
		"https://":           func(c *agones.Config) { c.Allocator = "allocator:443" },
		"client certificate": func(c *agones.Config) { c.KeyFile = c.CertFile },
		"no PEM certificate": func(c *agones.Config) { c.CAFile = c.KeyFile },
	} {
		config := good
		spoil(&config)
		if _, err := agones.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
