//go:build unix

package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/registry/journal"
	"github.com/caucus/caucus/registry/registrytest"
)

var (
	chaosFaults  = flag.Int("chaos.faults", len(faults), "how many faults TestChaos causes")
	chaosTickets = flag.Int("chaos.tickets", 3000, "the least number of tickets that it audits")
	chaosSeed    = flag.Uint64("chaos.seed", 1, "picks the order of its faults")
)

// Both ways to deploy run at once. Three nodes, each an embedded NATS server
// with a registry, form a cluster and serve the shard "nodes". Two more
// registries use that as an existing cluster, and serve the shard "apart".
const chaosConfig = `
datacenter = [{name = "west"}, {name = "east"}, {name = "managed", managed = true, scaling = {min = 300, boot = "1s"}}]
queue = [{name = "nodes", shard = "nodes", timeout = "1h"}, {name = "apart", shard = "apart", timeout = "1h"}]
`

var chaosShards = []string{"nodes", "apart"}

// A fault returns once it has been undone. Its gap in service is that of the shard it names.
var faults = []struct {
	name, shard string
	cause       func(*cluster)
}{
	{"registry killed", "apart", func(c *cluster) { c.restart(c.leaderOf("apart"), syscall.SIGKILL) }},
	{"registry hands over", "apart", func(c *cluster) { c.restart(c.leaderOf("apart"), syscall.SIGTERM) }},
	{"registry paused", "apart", func(c *cluster) { c.pause(c.leaderOf("apart")) }},
	{"stream's leader killed", "apart", func(c *cluster) { c.restart(c.streamLeaderOf("apart"), syscall.SIGKILL) }},
	{"stream's leader paused", "apart", func(c *cluster) { c.pause(c.streamLeaderOf("apart")) }},
	{"leading node killed", "nodes", func(c *cluster) { c.restart(c.leaderOf("nodes"), syscall.SIGKILL) }},
	{"leading node hands over", "nodes", func(c *cluster) { c.restart(c.leaderOf("nodes"), syscall.SIGTERM) }},
	{"connections cut", "apart", (*cluster).cut},
	{"fleet manager killed", "apart", func(c *cluster) { c.restart("fleet", syscall.SIGKILL) }},
}

// TestChaos harms real processes under load, then audits every ticket. `make chaos` runs its long form.
func TestChaos(t *testing.T) {
	c := startCluster(t)
	crowd := startCrowd(t, c.urls, *chaosTickets, *chaosFaults)
	probes := map[string]*probe{}
	for _, shard := range chaosShards {
		probes[shard] = startProbe(t, c.urls, shard)
	}

	gaps, stalls := map[string][]time.Duration{}, map[string][]time.Duration{}
	rng := rand.New(rand.NewPCG(*chaosSeed, 0))
	var order []int
	for n := range *chaosFaults {
		if len(order) == 0 {
			order = rng.Perm(len(faults))
		}
		fault := faults[order[0]]
		order = order[1:]

		c.settle()
		checkSentinels := crowd.postSentinels(n)
		probes[fault.shard].reset()
		fault.cause(c)
		gap, stall := probes[fault.shard].longest()
		gaps[fault.name], stalls[fault.name] = append(gaps[fault.name], gap), append(stalls[fault.name], stall)
		checkSentinels()
		t.Logf("%3d %-24s gap %6v, of which the stream stalled %6v; %d tickets so far", n+1, fault.name, gap, stall, crowd.issued.Load())
	}
	c.settle()
	crowd.finishAndAudit()

	t.Logf("%-24s %5s %10s %10s %s", "fault", "times", "median gap", "worst gap", "worst gap beyond the stream's own stall")
	for _, name := range slices.Sorted(maps.Keys(gaps)) {
		sorted, beyond := slices.Sorted(slices.Values(gaps[name])), time.Duration(0)
		for i, gap := range gaps[name] {
			beyond = max(beyond, gap-stalls[name][i])
		}
		t.Logf("%-24s %5d %10v %10v %v", name, len(sorted), sorted[len(sorted)/2], sorted[len(sorted)-1], beyond)
	}
}

type cluster struct {
	t       *testing.T
	dir     string
	urls    string // through the relays
	relays  []*relay
	args    map[string][]string
	running map[string]*program
	conn    *nats.Conn
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{t: t, dir: workspace(t, chaosConfig), args: map[string][]string{}, running: map[string]*program{}}
	routes := []string{freeAddress(), freeAddress(), freeAddress()}
	var urls []string
	for i, name := range []string{"a", "b", "c"} {
		listen := freeAddress()
		c.args[name] = []string{
			"serve", "--name", name, "--data", name, "--shard", "nodes", "--http", "",
			"--listen", listen, "--cluster", routes[i], "--routes", strings.Join(routes, ","),
		}
		c.relays = append(c.relays, startRelay(t, listen))
		urls = append(urls, "nats://"+c.relays[i].Addr().String())
	}
	c.urls = strings.Join(urls, ",")
	c.launch("a", "b", "c")
	for _, name := range []string{"x", "y"} {
		c.args[name] = []string{"serve", "--name", name, "--shard", "apart", "--http", "", "--nats", c.urls}
	}
	c.args["fleet"] = []string{"fleet", "simulated", "--datacenter", "managed", "--boot", "100ms", "--match-length", "500ms", "--nats", c.urls}
	c.launch("x", "y", "fleet")
	c.conn = registrytest.Connect(t, c.urls)
	return c
}

// launch returns once the registries among them are ready.
func (c *cluster) launch(names ...string) {
	for _, name := range names {
		c.running[name] = start(c.t, c.dir, c.args[name]...)
	}
	for _, name := range names {
		if name != "fleet" {
			c.running[name].url()
		}
	}
}

// restart leaves a process down for long enough that the others must do without it.
func (c *cluster) restart(name string, signal syscall.Signal) {
	c.running[name].signal(signal)
	if code := c.running[name].exitCode(); signal == syscall.SIGTERM && code != 0 {
		c.t.Errorf("%s exited with %d", name, code)
	}
	for _, shard := range chaosShards {
		c.leaderOf(shard)
	}
	c.launch(name)
}

func (c *cluster) pause(name string) {
	c.running[name].signal(syscall.SIGSTOP)
	time.Sleep(2500 * time.Millisecond) // past the leader's lease
	c.running[name].signal(syscall.SIGCONT)
}

func (c *cluster) cut() {
	for _, r := range c.relays {
		r.cut()
	}
}

func (c *cluster) leaderOf(shard string) (name string) {
	registrytest.Eventually(c.t, "shard "+shard+" has a leader", func() bool {
		if msg, err := c.conn.Request("caucus.status."+shard, nil, 500*time.Millisecond); err == nil {
			_, name, _ = strings.Cut(string(msg.Data), `"leader":"`)
			name, _, _ = strings.Cut(name, "/")
		}
		return name != ""
	})
	return name
}

// streamLeaderOf waits until all three replicas are current, so that the stream can spare one.
func (c *cluster) streamLeaderOf(shard string) string { return c.whole(journal.StreamName(shard)) }

func (c *cluster) whole(name string) (leader string) {
	js, _ := jetstream.New(c.conn) // it fails only on a bad option
	registrytest.Eventually(c.t, fmt.Sprintf("stream %s has three current replicas", name), func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
		defer cancel()
		stream, err := js.Stream(ctx, name)
		if err != nil {
			return false
		}
		info := stream.CachedInfo().Cluster
		leader = info.Leader
		return leader != "" && len(info.Replicas) == 2 && info.Replicas[0].Current && info.Replicas[1].Current
	})
	return leader
}

// settle waits for the cluster to recover. It promises to outlast one fault at a time.
func (c *cluster) settle() {
	for name, p := range c.running {
		if !p.running() {
			c.t.Fatalf("%s has exited:\n%s", name, &p.stderr)
		}
	}
	for _, shard := range chaosShards {
		c.streamLeaderOf(shard)
		c.leaderOf(shard)
	}
	c.whole("CAUCUS_ALLOCATIONS")
	time.Sleep(500 * time.Millisecond) // for the standbys to be following again
}
