package agones_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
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
		CertFile:  "client.crt", KeyFile: "client.key", PinFile: "allocator.crt",
	})
	if err != nil {
		log.Fatal(err)
	}
	// The FleetAutoscaler calls this. Give the provider to a manager.Manager too.
	http.Handle("POST /scale", provider.Webhook(os.Getenv("WEBHOOK_TOKEN")))
	go provider.Run(context.Background())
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

func TestAMatchKeepsItsServerAndSecretThroughLostRepliesRestartsAndNewKeys(t *testing.T) {
	c := newCluster(t, "READY", "READY", "READY")
	c.faults = []fault{none, http.StatusConflict, loseReply, http.StatusServiceUnavailable}
	first := must(must(agones.New(c.config)).Allocate(t.Context(), roster("m")))
	c.listen() // the keys are rotated meanwhile
	restarted := must(agones.New(c.config))
	if again := must(restarted.Allocate(t.Context(), roster("m"))); again != first || c.count("ALLOCATED") != 1 {
		t.Errorf("%+v became %+v, and %d servers are taken", first, again, c.count("ALLOCATED"))
	}
	if held := must(join.ParseRoster([]byte(c.annotation(0, agones.RosterAnnotation)))); held.Secret != first.Secret {
		t.Error("the server's secret changed")
	}
	if other := must(restarted.Allocate(t.Context(), roster("other"))); other.Secret == first.Secret {
		t.Error("two matches share a secret")
	}
}

func TestAnOrphanIsToldToShutDown(t *testing.T) {
	c := newCluster(t, "READY", "READY")
	c.faults = []fault{none, loseReply, http.StatusTooManyRequests}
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

func TestOfTwoServersWithOneMatchOnlyTheEmptyOneIsReleased(t *testing.T) {
	c := newCluster(t, "READY", "READY")
	c.faults = []fault{none, overtaken}
	playing := must(must(agones.New(c.config)).Allocate(t.Context(), roster("m")))
	c.late()

	restarted := must(agones.New(c.config))
	twin := must(restarted.Allocate(t.Context(), roster("m")))
	if playing.ID != "shooter-1" || twin.ID != "shooter-0" {
		t.Fatalf("the match went to %s and then to %s", playing.ID, twin.ID)
	}
	// The registry confirmed the other, so its verdict is to release this one.
	slices.Reverse(c.servers) // and Agones promises no order
	if err := restarted.Release(t.Context(), "m"); err != nil {
		t.Fatal(err)
	}
	for _, s := range c.servers {
		if released := s.annotations[agones.ReleasedAnnotation] != ""; released != (s.name == twin.ID) {
			t.Errorf("%s is released: %t", s.name, released)
		}
	}
}

func TestBothEndsOfTheConnectionAreCheckedAtTheStart(t *testing.T) {
	c := newCluster(t, "READY")
	nameless := c.config
	c.listen("allocator.example.com")
	_, otherCert, otherKey := newCertificate(t, "allocator.example.com")
	for name, test := range map[string]struct {
		config agones.Config
		change func(*agones.Config)
		good   bool
	}{
		"pinned":         {nameless, func(*agones.Config) {}, true},
		"another pin":    {nameless, func(c *agones.Config) { c.PinFile = otherCert }, false},
		"no name":        {nameless, func(c *agones.Config) { c.PinFile, c.CAFile = "", c.PinFile }, false},
		"unknown client": {nameless, func(c *agones.Config) { c.CertFile, c.KeyFile = otherCert, otherKey }, false},
		"another path":   {nameless, func(c *agones.Config) { c.Allocator += "/v1" }, false},
		"another status": {nameless, func(c *agones.Config) { c.FullStatus = http.StatusServiceUnavailable }, false},
		"named":          {c.config, func(c *agones.Config) { c.PinFile, c.CAFile, c.ServerName = "", c.PinFile, "allocator.example.com" }, true},
		"another name":   {c.config, func(c *agones.Config) { c.PinFile, c.CAFile, c.ServerName = "", c.PinFile, "other.example.com" }, false},
		"another signer": {c.config, func(c *agones.Config) { c.PinFile, c.CAFile, c.ServerName = "", otherCert, "allocator.example.com" }, false},
	} {
		test.change(&test.config)
		if err := must(agones.New(test.config)).Check(t.Context()); (err == nil) != test.good || c.count("READY") != 1 {
			t.Errorf("%s: got %v, with %d ready", name, err, c.count("READY"))
		}
	}
}

func TestAnAllocatorThatIsDownDoesNotFailTheCheck(t *testing.T) {
	c := newCluster(t)
	c.faults = []fault{http.StatusServiceUnavailable}
	gone := httptest.NewTLSServer(nil)
	gone.Close()
	for _, url := range []string{c.config.Allocator, gone.URL} {
		c.config.Allocator = url
		if err := must(agones.New(c.config)).Check(t.Context()); err != nil {
			t.Error(err)
		}
	}
}

func TestAKeyedServersSecretIsNowhereInAgones(t *testing.T) {
	c := newCluster(t, "READY", "READY", "READY")
	c.config.RosterKeys = t.TempDir()
	p := must(agones.New(c.config))
	// A fleet in the midst of two rolling updates.
	for i, name := range []string{"", "old", "new"} {
		key := name + "-0123456789abcdef"
		if name != "" {
			c.servers[i].labels[agones.KeyLabel] = name
			if err := os.WriteFile(filepath.Join(c.config.RosterKeys, name), []byte(key+"\r\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		match := fmt.Sprint("m-", i)
		s := must(p.Allocate(t.Context(), roster(match)))
		token := join.Token(s.Secret, match, "ada")
		read := must(join.ParseRoster([]byte(c.annotation(i, agones.RosterAnnotation))))
		if logged := strings.Contains(strings.Join(c.log, ""), s.Secret); logged != (name == "") || read.Admits("ada", token) != logged {
			t.Errorf("key %q: the secret is in the log: %t", name, logged)
		}
		if name != "" && !read.WithKey([]byte(key)).Admits("ada", token) {
			t.Errorf("key %q: the server refuses its player", name)
		}
	}
}

func TestPlayersAreGivenTheRightAddressAndPort(t *testing.T) {
	const node = `"address": "10.0.0.7", "addresses": [{"type": "InternalIP", "address": "10.0.0.7"}, {"type": "ExternalIP", "address": "2001:db8::7"}]`
	for want, change := range map[string]func(*cluster){
		"192.0.2.7:9000":     func(c *cluster) { c.config.Port = "" },
		"192.0.2.7:7000":     func(c *cluster) { c.ports = []string{"metrics", "game-tcp", "game-udp"} },
		"[2001:db8::7]:7000": func(c *cluster) { c.node = node },
		"10.0.0.7:7000":      func(c *cluster) { c.node, c.config.AddressType = node, "InternalIP" },
		"n.example.com:7000": func(c *cluster) {
			c.node = `"address": "n.example.com", "addresses": [{"type": "ExternalIP", "address": "192.0.2.7"}, {"type": "ExternalDNS", "address": "n.example.com"}]`
		},
	} {
		c := newCluster(t, "READY")
		change(c)
		if s, err := must(agones.New(c.config)).Allocate(t.Context(), roster("m")); s.Address != want {
			t.Errorf("got %q and %v, want %s", s.Address, err, want)
		}
	}
}

func TestSettingsThatDoNotFitAFleetCostItOneServer(t *testing.T) {
	for want, spoil := range map[string]func(*cluster){
		`no port named \"gane\", only [{metrics`: func(c *cluster) { c.config.Port = "gane" },
		"no address of type ExternalDNS":         func(c *cluster) { c.config.AddressType = "ExternalDNS" },
		"the manager was not given":              func(c *cluster) { c.servers[0].labels[agones.KeyLabel] = "k" },
		"absent":                                 func(c *cluster) { c.servers[0].labels[agones.KeyLabel], c.config.RosterKeys = "absent", t.TempDir() },
	} {
		c := newCluster(t, slices.Repeat([]string{"READY"}, 8)...)
		var logged strings.Builder
		c.config.Log = slog.New(slog.NewTextHandler(&logged, nil))
		spoil(c)
		p := must(agones.New(c.config))
		var burst sync.WaitGroup
		for i := range 8 {
			burst.Go(func() {
				if s, err := p.Allocate(t.Context(), roster(fmt.Sprint("m-", i))); err == nil {
					t.Errorf("%s: got %+v", want, s)
				}
			})
		}
		burst.Wait()
		if c.count("READY") != 7 || !strings.Contains(logged.String(), want) {
			t.Errorf("%d are ready, and the log lacks %q:\n%s", c.count("READY"), want, &logged)
		}
		c.autoscale(p)
		wantServers(t, p, api.Servers{Version: "1", Busy: 1, Starting: 7})
		if !strings.Contains(p.Problem(), "do not fit") {
			t.Errorf("the problem is %q", p.Problem())
		}
	}
}

func TestNoFailureOfTheWebhookPutsItsTokenInAnEvent(t *testing.T) {
	c := newCluster(t, "READY")
	server := httptest.NewServer(must(agones.New(c.config)).Webhook("t0ken"))
	defer server.Close()
	with := func(password string) string { return strings.Replace(server.URL, "//", "//agones:"+password+"@", 1) }
	for _, url := range []string{with("t0ken") + "/scale", server.URL + "/scale/t0ken"} {
		if size, event := c.autoscaleBy(url, "shooter"); size != 1 {
			t.Errorf("%s: %s", url, event)
		}
	}
	wantFailure := func(url, fleet string) {
		t.Helper()
		if _, event := c.autoscaleBy(url, fleet); event == "" || strings.Contains(event, "t0ken") {
			t.Errorf("%s for %s gave the event %q", url, fleet, event)
		}
	}
	wantFailure(server.URL+"/scale", "shooter")
	wantFailure(with("t0ken2")+"/scale", "shooter")
	wantFailure(with("t0ken")+"/skale", "shooter")
	wantFailure(with("t0ken")+"/scale", "racer")
	server.Close()
	wantFailure(with("t0ken")+"/scale", "shooter")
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
	synctest.Test(t, func(t *testing.T) {
		p := must(agones.New(c.config))
		c.autoscale(p)
		time.Sleep(time.Minute)
		wantServers(t, p, api.Servers{Version: "1", Ready: 1})
		before := p.Problem()
		time.Sleep(time.Minute)
		wantServers(t, p)
		if before != "" || !strings.Contains(p.Problem(), "does not call") {
			t.Errorf("the problem was %q, and is %q", before, p.Problem())
		}
	})
}

func TestALabelledFleetIsAdoptedWhileItsAutoscalerCalls(t *testing.T) {
	c := newCluster(t, "READY")
	c.config.Fleets, c.config.Adopt = nil, true
	p := must(agones.New(c.config))
	adopts := func(name, version string) bool {
		review := fmt.Sprintf(`{"request": {"name": %q, "namespace": "games", "labels": {"caucus/version": %q}}}`, name, version)
		reply := httptest.NewRecorder()
		p.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(review)))
		return reply.Code == http.StatusOK
	}
	synctest.Test(t, func(t *testing.T) {
		if !adopts("next", "2") || !adopts("old", "1") || !adopts("old", "1") || adopts("shooter", "1") || adopts("old", "3") || adopts("bare", "") {
			t.Error("a version must have one fleet, and a fleet one version")
		}
		wantServers(t, p, api.Servers{Version: "1"}, api.Servers{Version: "2"})
		time.Sleep(2 * time.Minute)
		if !adopts("shooter", "1") {
			t.Error("a fleet that has gone keeps its version")
		}
	})
	adopts("shooter", "1") // again, by the real clock
	if s := must(p.Allocate(t.Context(), roster("m"))); s.ID != "shooter-0" {
		t.Errorf("the match went to %+v", s)
	}
}

func TestTheWebhookAsksForTheTargetButNeverForFewerThanAreBusy(t *testing.T) {
	c := newCluster(t, "READY", "READY", "ALLOCATED")
	p := must(agones.New(c.config))
	if got := c.autoscale(p); got != 3 {
		t.Errorf("before any signal, the fleet went from 3 to %d", got)
	}
	c.servers = c.servers[1:]
	if got := c.autoscale(p); got != 3 {
		t.Errorf("before any signal, a server that exited is not replaced: the size is %d", got)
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
		"no PEM certificate": func(c *agones.Config) { c.PinFile = c.KeyFile },
		"needs neither":      func(c *agones.Config) { c.CAFile = c.PinFile },
		"ExternalIP, ":       func(c *agones.Config) { c.AddressType = "public" },
		"roster keys":        func(c *agones.Config) { c.RosterKeys = c.KeyFile },
	} {
		config := good
		spoil(&config)
		if _, err := agones.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
