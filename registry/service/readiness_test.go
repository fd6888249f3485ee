package service_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/journal"
	"github.com/caucus/caucus/registry/service"
)

// refuseWrites has a stream take no message, until the function that it returns is called.
func refuseWrites(t *testing.T, url, name string) (mend func()) {
	js, stream := streamOf(t, url, name)
	limit := func(config jetstream.StreamConfig, bytes int32) {
		config.MaxMsgSize = bytes
		must(js.UpdateStream(t.Context(), config))
	}
	limit(stream.CachedInfo().Config, 1)
	return func() { limit(stream.CachedInfo().Config, -1) }
}

func awaitStall(t *testing.T, shard string, all ...*registrytest.Registry) {
	t.Helper()
	for _, r := range all {
		awaitSeries(t, r, fmt.Sprintf(`caucus_ready{shard=%q} 0`, shard))
	}
	for _, r := range all {
		awaitReadiness(t, r)
	}
}

// A node stands for a NATS server whose disk the test can fill.
type node struct{ full atomic.Bool }

func (n *node) DiskError() error {
	if n.full.Load() {
		return errors.New("no space left on device")
	}
	return nil
}
func (*node) Isolated() bool        { return false }
func (*node) Listening(string) bool { return true }
func (*node) Dismiss(time.Duration) {}

// launch runs a service on a NATS server, and waits for nothing.
func launch(t *testing.T, url, toml string, options service.Options) *registrytest.Registry {
	r := &registrytest.Registry{URL: url, Service: must(service.New(registrytest.Connect(t, url), registrytest.Config(t, toml), options))}
	var running sync.WaitGroup
	running.Go(func() {
		if err := r.Run(t.Context()); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
	return r
}

func TestOneShardsFaultLeavesEveryProcessReady(t *testing.T) {
	t.Parallel()
	both := registrytest.Start(t, duelApart)
	refuseWrites(t, both.URL, journal.StreamName("other"))
	awaitStall(t, "other", both)
	register(t, registrytest.Client(t, both.URL), "trio", player("ada"))

	late := launch(t, both.URL, duelApart, service.Options{})
	registrytest.Eventually(t, "one that starts meanwhile is ready", func() bool {
		late.AgeStart()
		code, _ := get(late, "/readyz")
		return code == http.StatusOK
	})
}

func TestAllocationsThatCannotBeStoredLeaveTheirLeaderReady(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, duels)
	refuseWrites(t, r.URL, api.AllocationStream)
	c := registrytest.Client(t, r.URL)
	register(t, c, "duel", player("ada"))
	register(t, c, "duel", player("bo"))
	if why := awaitProblem(t, r, "undeliverable", ""); why != "ok\n" {
		t.Errorf("/readyz says %q", why)
	}
}

func TestAStallThatAllShareLeavesThemReady(t *testing.T) {
	t.Parallel()
	first := registrytest.Start(t, duels)
	second := registrytest.Join(t, first.URL, duels)
	refuseWrites(t, first.URL, journal.StreamName("main"))
	awaitStall(t, "main", first, second)

	// One that hears no other may be the one that is cut off.
	first.Stop()
	awaitUnready(t, second, "the journal is not being written")
}

func TestANodesOwnFaultMakesItUnreadyUntilAllHaveIt(t *testing.T) {
	t.Parallel()
	url, disks := registrytest.NATS(t), make([]node, 3)
	var nodes []*registrytest.Registry
	for i := range disks {
		nodes = append(nodes, launch(t, url, duels, service.Options{Name: fmt.Sprint(i), Node: &disks[i]}))
		awaitReadiness(t, nodes[i])
	}
	registrytest.Join(t, url, duels) // it has no disk, and so no say

	for i := range 2 {
		disks[i].full.Store(true)
		awaitUnready(t, nodes[i], "cannot write to its disk")
	}
	awaitReadiness(t, nodes[2])

	// Another fault, which all have, is no excuse: a rollout would then stop the one sound node.
	mend := refuseWrites(t, url, journal.StreamName("main"))
	awaitStall(t, "main", nodes[2])
	if _, why := get(nodes[0], "/readyz"); !strings.Contains(why, "its disk") {
		t.Errorf("in a stall, a node with a full disk says %q", why)
	}
	mend()

	disks[2].full.Store(true)
	awaitSeries(t, nodes[2], `caucus_problems{kind="disk_full"} 1`)
	for _, n := range nodes {
		awaitReadiness(t, n)
	}
}
