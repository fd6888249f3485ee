//go:build unix

package main

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/caucus/caucus/internal/registrytest"
)

func execute(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
}

// fillDisk makes a node's writes to files fail for a while, by a limit on their
// size. That needs no root, and fills no real disk.
func (c *cluster) fillDisk(name string) {
	limit := func(bytes string) {
		execute(c.t, c.dir, "prlimit", "--pid", strconv.Itoa(c.running[name].Process.Pid), "--fsize="+bytes+":")
	}
	limit("0")
	c.expectProblem("disk_full")
	time.Sleep(2 * time.Second)
	limit("unlimited")
}

// intrude runs a further registry for a while, with one change to its config.
func (c *cluster) intrude(from, to, shard string) {
	write(c.t, c.dir, "other.toml", strings.Replace(chaosConfig, from, to, 1))
	web := freeAddress()
	intruder := start(c.t, c.dir, "serve", "--name", "z", "--config", "other.toml", "--shard", shard, "--http", web, "--nats", c.urls)
	c.expectProblem("config_differs")
	if isReady(web) {
		c.t.Error("a process whose config differs is ready")
	}
	// The leader goes, so that the intruder has its chance to take over.
	c.restart(c.leaderOf("apart"), syscall.SIGTERM)
	time.Sleep(2 * time.Second)
	intruder.signal(syscall.SIGTERM)
	intruder.exitCode()
}

// buildRelease needs the commit in the clone's history.
func buildRelease(t *testing.T) (binary string) {
	dir := t.TempDir()
	execute(t, "../..", "git", "archive", "--output", filepath.Join(dir, "source.tar"), *chaosRelease)
	execute(t, dir, "tar", "-xf", "source.tar")
	execute(t, dir, "go", "build", "-trimpath", "-buildvcs=false", "-o", "caucus", "./cmd/caucus")
	return filepath.Join(dir, "caucus")
}

// upgrade replaces the release one process at a time. While a shard has processes
// of both kinds, its lead passes from the old to the new and back.
func (c *cluster) upgrade() {
	replace := func(name string) {
		c.binaries[name] = ""
		c.restart(name, syscall.SIGTERM)
		c.settle()
	}
	for _, shard := range chaosShards {
		names := slices.Clone(serving[shard])
		leader := slices.Index(names, c.leaderOf(shard))
		for _, standby := range slices.Delete(slices.Clone(names), leader, leader+1) {
			replace(standby)
		}
		old := names[leader]
		c.passLead(shard, func(name string) bool { return name != old })
		c.passLead(shard, func(name string) bool { return name == old })
		replace(old)
	}
	replace("fleet")
}

// passLead has a shard's leaders hand over until it has one that is wanted, and lets that one work.
func (c *cluster) passLead(shard string, wanted func(name string) bool) {
	for tries := 0; !wanted(c.leaderOf(shard)); tries++ {
		if tries == 20 {
			c.t.Fatalf("the lead of shard %s does not pass on from %s", shard, c.leaderOf(shard))
		}
		c.restart(c.leaderOf(shard), syscall.SIGTERM)
		c.settle()
	}
	registrytest.Eventually(c.t, "the leader is ready", func() bool { return isReady(c.web[c.leaderOf(shard)]) })
	time.Sleep(2 * time.Second)
}
