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

// grow does as the manual says, once the lone node has something of every kind to carry over.
func (c *cluster) grow() {
	time.Sleep(5 * time.Second)
	stop(c.running["a"])
	c.launch(chaosNodes...)
}

// buildRelease needs the commit in the clone's history.
func buildRelease(t *testing.T) (binary string) {
	dir := t.TempDir()
	execute(t, "../..", "git", "archive", "--output", filepath.Join(dir, "source.tar"), *chaosRelease)
	execute(t, dir, "tar", "-xf", "source.tar")
	execute(t, dir, "go", "build", "-trimpath", "-buildvcs=false", "-o", "caucus", "./cmd/caucus")
	return filepath.Join(dir, "caucus")
}

// upgrade replaces the release one process at a time. One shard goes standbys first, as the manual says.
// The other's leader goes second of three, as it may in Kubernetes, and must be followed by the last old process.
func (c *cluster) upgrade() {
	release := c.binaries["fleet"]
	replace := func(name string) {
		c.binaries[name] = ""
		c.restart(name, syscall.SIGTERM)
		c.settle()
	}
	for _, shard := range chaosShards {
		leader := c.leaderOf(shard)
		standbys := slices.DeleteFunc(slices.Clone(serving[shard]), func(name string) bool { return name == leader })
		for _, name := range slices.Insert(standbys, 1, leader) {
			replace(name)
		}
	}
	replace("fleet")

	rolledBack := startBinary(c.t, release, c.dir, "serve", "--name", "z", "--shard", "apart", "--http", "", "--nats", c.urls)
	if code := rolledBack.exitCode(); code != exitFailure || !strings.Contains(rolledBack.stderr.String(), "newer release") {
		c.t.Errorf("the release did not refuse the journal, but exited with %d:\n%s", code, &rolledBack.stderr)
	}
}
