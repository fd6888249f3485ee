package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/caucus/caucus/bench/load"
	"github.com/caucus/caucus/internal/registrytest"
)

// These check that the benchmark works and that its audits pass, and nothing about speed.

func auditedRows(p *program) (audited int) {
	p.t.Helper()
	if p.exitCode() != 0 {
		p.t.Fatalf("caucus %q failed:\n%s", p.Args[1:], &p.stderr)
	}
	for line := range strings.Lines(p.stdout.String()) {
		var row load.Row
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			p.t.Fatalf("%v in %s", err, line)
		}
		if row.Audited > 0 {
			audited++
		}
	}
	return audited
}

func TestBenchAuditsEveryPart(t *testing.T) {
	for parts, want := range map[string]int{"plain,latency,replicas": 3, "ranked,connections,http,https": 7, "game,batches,secured": 5, "stall": 2} {
		p := start(t, t.TempDir(), "bench", "--json", "--only", parts, "--duration", "500ms", "--in-flight", "400", "--crowd", "60")
		if got := auditedRows(p); got != want {
			t.Errorf("%d rows were audited, not %d:\n%s", got, want, &p.stdout)
		}
	}
}

func TestBenchCleansUpWhenNobodyReadsIt(t *testing.T) {
	t.Parallel()
	unread, output, err := os.Pipe()
	if err != nil || unread.Close() != nil {
		t.Fatal(err)
	}
	defer output.Close()
	temporary := t.TempDir()
	bench := exec.CommandContext(t.Context(), must(os.Executable()), "bench", "--soak", "1s", "--rate", "50")
	bench.Stdout, bench.Env = output, []string{beCaucus + "=1", "TMPDIR=" + temporary}
	err = bench.Run()
	if left, _ := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("it ended with %v, and left %v", err, left)
	}
}

func TestBenchSoaksAndLoadsADeployedRegistry(t *testing.T) {
	t.Parallel()
	dir, url := t.TempDir(), registrytest.Start(t, `datacenter = [{name = "west"}, {name = "east"}]
queue = [{name = "casual"}]`).URL
	soak := start(t, dir, "bench", "--json", "--soak", "1s", "--rate", "200")
	deployed := start(t, dir, "bench", "--json", "--nats", url, "--duration", "500ms", "--rate", "200")
	if auditedRows(soak) != 1 || auditedRows(deployed) != 1 || !strings.Contains(soak.stdout.String(), "goroutines by 1s") {
		t.Errorf("got:\n%s%s", &soak.stdout, &deployed.stdout)
	}
	if p := finish(t, dir, "bench", "--nats", url, "--queue", "chess", "--duration", "100ms", "--rate", "50"); p.exitCode() != exitFailure || !strings.Contains(p.stderr.String(), "unknown_queue") {
		t.Errorf("with a queue that is not there: %s", &p.stderr)
	}
}
