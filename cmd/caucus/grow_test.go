//go:build unix

package main

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

const growingConfig = `
datacenter = [{name = "west"}]
queue = [{name = "ranked", team_size = 1, ratings = true, events = true, lease = "10m", timeout = "1h"}]`

// A trio is the nodes a, b and c, each with a folder of its name.
type trio struct {
	*testing.T
	dir            string
	listen, routes map[string]string
	client         *client.Client
}

func newTrio(t *testing.T) *trio {
	t.Parallel()
	n := &trio{T: t, dir: workspace(t, growingConfig), listen: map[string]string{}, routes: map[string]string{}}
	for _, name := range chaosNodes {
		n.listen[name], n.routes[name] = freeAddress(), freeAddress()
	}
	return n
}

// alone starts a, with no cluster.
func (n *trio) alone() *program {
	return start(n, n.dir, "serve", "--data", "a", "--listen", n.listen["a"], "--http", "")
}

func (n *trio) together(names string, flags ...string) (nodes []*program) {
	for name := range strings.SplitSeq(names, "") {
		nodes = append(nodes, start(n, n.dir, append([]string{
			"serve", "--data", name, "--listen", n.listen[name], "--http", "", "--name", name,
			"--cluster", n.routes[name], "--routes", strings.Join(slices.Collect(maps.Values(n.routes)), ","),
		}, flags...)...))
	}
	return nodes
}

// use returns once the nodes serve, with a client of the first.
func (n *trio) use(nodes ...*program) []*program {
	for _, p := range nodes {
		p.url()
	}
	n.client = registrytest.Client(n, nodes[0].url())
	return nodes
}

func stop(nodes ...*program) {
	for _, p := range nodes {
		p.signal(syscall.SIGTERM)
	}
	for _, p := range nodes {
		p.exitCode()
	}
}

func (n *trio) register(player, version string) api.Ticket {
	return persist(n.T, func(ctx context.Context) (api.Ticket, error) {
		return n.client.Register(ctx, "ranked", api.Registration{Player: player, Ticket: player, Version: version, Pings: map[string]float64{"west": 20}})
	})
}

func (n *trio) report(match string) api.Receipt {
	return persist(n.T, func(ctx context.Context) (api.Receipt, error) {
		return n.client.Report(ctx, "ranked", api.Result{Match: match, Teams: [][]string{{"ada"}, {"bo"}}, Places: []int{1, 2}})
	})
}

// nextAllocation leaves the subscriber before the one that it returns, and past all earlier ones.
func (n *trio) nextAllocation(after string) (match string) {
	ctx, cancel := context.WithTimeout(n.Context(), time.Minute)
	defer cancel()
	_ = n.client.Allocations(ctx, "west", "hosts", func(a api.Allocation) error { // it ends as it is told to
		if a.ID == after {
			return nil
		}
		match = a.ID
		return io.EOF
	})
	return match
}

func (n *trio) awaitReplicas(url string) {
	js := must(jetstream.New(registrytest.Connect(n, url), jetstream.WithDefaultTimeout(time.Second)))
	registrytest.Eventually(n, "every stream has three current replicas", func() bool {
		names, _ := streams.Names(context.Background(), js)
		return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
			stream, err := streams.Current(context.Background(), js, name)
			if err != nil {
				return true
			}
			followers := stream.CachedInfo().Cluster.Replicas
			return len(followers) != 2 || !followers[0].Current || !followers[1].Current
		})
	})
}

func (n *trio) refused(p *program, why string) {
	n.Helper()
	if p.exitCode() != exitFailure || !strings.Contains(p.stderr.String(), why) {
		n.Errorf("the start should be refused with %q:\n%s", why, &p.stderr)
	}
}

func TestOneNodeGrowsIntoThree(t *testing.T) {
	n := newTrio(t)
	lone := n.use(n.alone())
	n.report("first")
	n.register("cy", "1")
	hosted := n.register("di", "1").Match.ID
	n.register("ed", "1")
	unhosted := n.register("fay", "1").Match.ID
	n.register("waits", "2")
	acknowledged := time.Now()
	succeed(t, n.dir, "drain version 0.9 --nats "+lone[0].url())
	n.nextAllocation(hosted)
	stop(lone...)

	// The others are up first, and it is killed as it begins to copy.
	others := n.together("bc")
	interrupted := n.together("a")[0]
	interrupted.await("copying a stream")
	interrupted.kill()
	if _, err := os.Stat(filepath.Join(n.dir, "a", "before-cluster")); err != nil {
		n.refused(n.alone(), "halfway into a cluster")
	}
	grown := n.together("a")[0]
	n.use(others[0], others[1], grown)
	n.awaitReplicas(grown.url())

	// All that follows comes from the others' copies.
	stop(grown)
	n.refused(n.alone(), "belongs to a cluster")
	if age, ticket := time.Since(acknowledged).Seconds(), n.register("waits", "2"); ticket.State != api.Queued || ticket.Waited < age-0.01 {
		t.Errorf("a ticket of %.2f s is %+v", age, ticket)
	}
	if again := n.register("cy", "1"); again.Match == nil || again.Match.ID != hosted {
		t.Errorf("a matched ticket is %+v", again)
	}
	if first, second := n.report("first"), n.report("second"); !first.Repeat || len(second.Ratings) == 0 || second.Ratings[0].Matches != 2 {
		t.Errorf("the results give %+v and %+v", first, second)
	}
	if next := n.nextAllocation(""); next != unhosted {
		t.Errorf("a subscriber goes on from %q, and not %q", next, unhosted)
	}
	status := persist(t, n.client.Status)
	if !slices.Equal(status.Drains, []api.Drain{{Version: "0.9"}}) || slices.ContainsFunc(status.Problems, func(p api.Problem) bool { return p.Kind == "allocations_lost" }) {
		t.Errorf("the drains are %v, and the problems %v", status.Drains, status.Problems)
	}
}

func TestAClusterKeepsItsStreamsWhateverFolderANodeBrings(t *testing.T) {
	n := newTrio(t)
	folder, spare := filepath.Join(n.dir, "a"), filepath.Join(n.dir, "spare")
	lone := n.use(n.alone())
	n.report("alone")
	stop(lone...)
	must(0, os.Rename(folder, spare))

	// Streams that sit on one replica get three, once a node wants that.
	nodes := n.use(n.together("bca", "--replicas", "1")...)
	n.report("together")
	stop(nodes[2])
	a := n.together("a")[0]
	n.awaitReplicas(a.url())
	stop(a)

	must(0, errors.Join(os.RemoveAll(folder), os.Rename(spare, folder)))
	n.refused(n.together("a")[0], "the cluster has its own; both were left untouched")
	lone = n.use(n.alone())
	if !n.report("alone").Repeat {
		t.Error("the folder has lost its ratings")
	}
	stop(lone...)

	must(0, os.RemoveAll(folder))
	n.awaitReplicas(n.use(n.together("a")...)[0].url())
	if !n.report("together").Repeat {
		t.Error("the cluster has lost its ratings")
	}
	registrytest.Eventually(t, "the node whose folder was emptied has the ratings", func() bool {
		return slices.ContainsFunc(blocksOf(folder, "CAUCUS_RATINGS_ranked"), func(path string) bool {
			block, _ := os.ReadFile(path) // it may just have been replaced
			return strings.Contains(string(block), `"ada"`)
		})
	})
}
