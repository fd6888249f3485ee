package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/view/vitals"
)

// readingOf has n datacenters with fleets, of which the last is silent.
func readingOf(n int) reading {
	s := api.Status{Queues: []api.QueueStatus{{Name: "duel"}}, Shards: []api.ShardStatus{{Name: "main", Leader: "a"}}}
	for i := range n {
		fleet := []api.FleetStatus{{Servers: api.Servers{Version: "\x1b[2J\n"}, Reason: strings.Repeat("é", 200)}}
		s.Datacenters = append(s.Datacenters, api.DatacenterStatus{Name: fmt.Sprint("dc", i), Health: api.Open, Fleet: fleet})
	}
	s.Datacenters[n-1].Health, s.Drains = api.Silent, []api.Drain{{Version: "\x1b[2J\n"}}
	return reading{Report: new(vitals.Monitor).Read(s, time.Now()), at: time.Now()}
}

func TestTopFitsAnyWindow(t *testing.T) {
	for _, n := range []int{1, 32, 1000} {
		r := readingOf(n)
		for _, s := range []screen{{width: 80, height: 24}, {width: 200, height: 70}, {width: 20, height: 5}, {width: 1, height: 1}} {
			for _, key := range []string{"", "\x1b[Z", "k", "\x1b[Z", " ", "\x1b[D", "j"} {
				s.press(key)
				lines := s.draw(r, r.at)
				if len(lines) != s.height {
					t.Fatalf("%+v has %d lines", s, len(lines))
				}
				for _, l := range lines {
					if utf8.RuneCountInString(l) > s.width || strings.ContainsAny(l, "\x1b\n") {
						t.Fatalf("%+v has the line %q", s, l)
					}
				}
			}
		}
	}
}

func TestADatacenterAtZeroIsShownAsIdle(t *testing.T) {
	s := api.Status{Datacenters: []api.DatacenterStatus{{Name: "west", Health: api.Full, Fleet: []api.FleetStatus{{}}}}}
	var status strings.Builder
	if err := printStatus(&status, s); err != nil {
		t.Fatal(err)
	}
	top := plainReport(reading{Report: new(vitals.Monitor).Read(s, time.Now())}, time.Now())
	if idle := regexp.MustCompile(`west +idle`); !idle.MatchString(status.String()) || !idle.MatchString(top) {
		t.Errorf("status shows:\n%s\ntop shows:\n%s", &status, top)
	}
}

func TestStatusAndTopShowHostsAndKinds(t *testing.T) {
	s := api.Status{Drains: []api.Drain{api.DrainHost("west", "c")}, Datacenters: []api.DatacenterStatus{{
		Name: "west", Health: api.Open, Fleet: []api.FleetStatus{{Kind: "large", Servers: api.Servers{Version: "7", Ready: 3}}},
		Hosts: []api.HostStatus{
			{Name: "a", Kind: "large", Health: api.Open, Ready: 3, Wanted: 3, Limit: 50, Versions: []string{"7", "8"}},
			{Name: "b", Health: api.Open, Duplicate: true},
		},
	}}}
	var status strings.Builder
	if err := printStatus(&status, s); err != nil {
		t.Fatal(err)
	}
	top := plainReport(reading{Report: new(vitals.Monitor).Read(s, time.Now())}, time.Now())
	for _, pattern := range []string{`west \(large\) +7 +3 `, `west/a \(large\) +open +3 +0 +0 +3 +50 +7, 8`, `west/b +duplicate`, `drained: host west/c`} {
		if found := regexp.MustCompile(pattern); !found.MatchString(status.String()) || !found.MatchString(top) {
			t.Errorf("no %s. status shows:\n%s\ntop shows:\n%s", pattern, &status, top)
		}
	}
}

func TestTopShowsTroubleFirstAndScrollsToTheRest(t *testing.T) {
	r, s := readingOf(1000), screen{width: 80, height: 24}
	expect := func(pattern string) {
		t.Helper()
		if frame := strings.Join(s.draw(r, r.at.Add(7*time.Second)), "\n"); !regexp.MustCompile(pattern).MatchString(frame) {
			t.Errorf("no %s in:\n%s", pattern, frame)
		}
	}
	expect(`(?s)WARNING +no word from the fleet manager in dc999.*duel.*RUNOFF\ndc999 +silent.*\.\.\. 99\d more.*WHY\ndc999.*main +a`)
	for _, key := range keyPattern.FindAllString("\t\t"+strings.Repeat("\x1b[6~", 100), -1) {
		s.press(key)
	}
	expect(`\ndc998 .*\n+tab: .*\[datacenters\]`)
	r.err = errors.New("no registry answers")
	expect(`CRITICAL +no reading for 7s: no registry answers`)
}

const topConfig = "datacenter = [{name = 'west'}, {name = 'east', managed = true}]\nqueue = [{name = 'duel', team_size = 1}]"

func TestTopIsPlainWhenPiped(t *testing.T) {
	t.Parallel()
	p := finish(t, t.TempDir(), "top", "--interval", "100ms", "--count", "2", "--nats", registrytest.Start(t, topConfig).URL)
	if out := p.stdout.String(); p.exitCode() != 0 || strings.Contains(out, "\x1b") || strings.Count(out, "WARNING   no word from the fleet manager in east\n") != 2 {
		t.Errorf("exit %d:\n%s%s", p.exitCode(), out, &p.stderr)
	}
}

func TestTopOnATerminalOutlastsItsRegistry(t *testing.T) {
	t.Parallel()
	path, first := registrytest.Tool(t, "tmux"), registrytest.Start(t, topConfig)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	socket := filepath.Join(t.TempDir(), "s")
	tmux := func(args ...string) string {
		t.Helper()
		out, err := exec.Command(path, append([]string{"-f", os.DevNull, "-S", socket}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("tmux %q: %v\n%s", args, err, out)
		}
		return string(out)
	}
	await := func(pattern string) {
		t.Helper()
		registrytest.Eventually(t, "the terminal shows "+pattern, func() bool {
			time.Sleep(100 * time.Millisecond)
			return regexp.MustCompile(pattern).MatchString(tmux("capture-pane", "-p"))
		})
	}
	tmux("new-session", "-d", "-x", "80", "-y", "24", "env", beCaucus+"=1",
		"sh", "-c", `echo before; "$0" top --interval 100ms --nats "$1"; echo "exit $?"; read line`, self, first.URL)
	defer tmux("kill-server")

	await(`(?s)^\d{4}-.*east +silent.*serving.*\[overview\]`)
	tmux("send-keys", "Tab", "Right", ";", "resize-window", "-x", "60", "-y", "10")
	await(`^\d{4}-(.*\n){9}tab: .*\[datacenters\]`)
	first.Stop()
	await(`WARNING +no reading`)
	registrytest.Join(t, first.URL, topConfig)
	await(`NOTICE +a new leader took over shard main`)
	tmux("send-keys", "q")
	await(`^before\nexit 0\n`)
}

func TestStatusAndTopSayWhatKeepsPlayersFromPlaying(t *testing.T) {
	s := api.Status{
		Shards: []api.ShardStatus{{Name: "main", Leader: "a"}},
		Queues: []api.QueueStatus{{Name: "duel", Shard: "main"}},
		Datacenters: []api.DatacenterStatus{
			{Name: "west", Health: api.Drained, Host: "east"}, {Name: "east", Health: api.Open, Standing: true}, {Name: "south", Health: api.Open, Undecided: true},
		},
		Drains:   []api.Drain{{Datacenter: "west"}, {Queue: "duel"}, {Version: "v7"}},
		Offers:   []api.Offer{{Queue: "duel", Standing: 3, Among: []string{"east"}}, {Queue: "duel", Attribute: "map", Value: "dust", Wanted: 0.25, Undecided: true}},
		Problems: []api.Problem{{Where: "node b", Text: "the disk is full", Critical: true}},
	}
	var status strings.Builder
	if err := printStatus(&status, s); err != nil {
		t.Fatal(err)
	}
	top := plainReport(reading{Report: new(vitals.Monitor).Read(s, time.Now())}, time.Now())
	for _, pattern := range []string{`CRITICAL  node b: the disk is full`, `\nduel .*drained`, `\nduel .* - `, `west .*off the ballot -> east`, `south .*no verdict`, `v7`,
		`duel +any .*east and 2 more`, `duel +map dust +25% +0% +no verdict`} {
		if found := regexp.MustCompile(pattern); !found.MatchString(status.String()) || !found.MatchString(top) {
			t.Errorf("no %s. status shows:\n%s\ntop shows:\n%s", pattern, &status, top)
		}
	}
}

func TestTopSaysThatItsCredentialsWereRevoked(t *testing.T) {
	t.Parallel()
	dir, address := t.TempDir(), freeAddress()
	succeed(t, dir, "keys init")
	succeed(t, dir, "keys creds --role viewer --out viewer.jwt")
	serve := func() *program {
		return start(t, dir, "serve", "--keys", "caucus-keys", "--listen", address, "--http=")
	}
	node := serve()
	top := start(t, dir, "top", "--nats", node.url(), "--ca", "caucus-keys/ca.pem", "--creds", "viewer.jwt", "--interval", "100ms", "--count", "0")
	top.await(`OK  `)
	write(t, dir, "caucus-keys/node/revoked", contents(t, dir, "viewer.jwt"))
	node.kill()
	top.await(`WARNING +no reading for \w+: the connection to NATS is down; it may be restarting`)
	serve()
	top.await(`no reading for \w+: these credentials are no longer accepted`)
}
