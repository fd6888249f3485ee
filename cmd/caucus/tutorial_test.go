//go:build unix

package main

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/caucus/caucus/internal/registrytest"
)

// install returns a folder with the two programs that the tutorial has its reader install.
func install(t *testing.T) string {
	bin := t.TempDir()
	build := []string{"build", "-o", bin}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		build = append(build, "-race") // to reuse what the tests compiled
	}
	if out, err := exec.CommandContext(t.Context(), "go", append(build, "../example-server")...).CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(self, filepath.Join(bin, "caucus")); err != nil {
		t.Fatal(err)
	}
	return bin
}

func TestTheTutorialLeadsToARealServerOpenAndSecured(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"bash", "curl", "jq"} {
		registrytest.Tool(t, tool)
	}
	script := strings.ReplaceAll(strings.Join(codeBlocks(t, "tutorial.md", "sh"), ""), "127.0.0.1:4200", freeAddress())
	registry := freeAddress()
	_, port, _ := net.SplitHostPort(freeAddress())
	path := install(t) + ":" + os.Getenv("PATH")

	ctx, stop := context.WithTimeout(t.Context(), 3*time.Minute)
	defer stop()
	shell := exec.CommandContext(ctx, "bash", "-c", script)
	shell.Dir, shell.WaitDelay = t.TempDir(), time.Second
	shell.Env = []string{
		beCaucus + "=1", "GORACE=atexit_sleep_ms=0", "PATH=" + path,
		"CAUCUS_LISTEN=" + registry, "CAUCUS_NATS=" + registry, "CAUCUS_HTTP=127.0.0.1:0", "CAUCUS_FLEET_PORTS=" + port + "-" + port,
	}
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGTERM) }
	out, err := shell.CombinedOutput()
	if err != nil {
		t.Error(err)
	}
	for printed, want := range map[string]int{
		`caucus.toml is valid`:        1,
		`"state":"queued"`:            1,
		`"state":"matched"`:           5, // two searches, a rejoin, and two more searches
		`"event":"welcome"`:           4,
		`"attributes":{"map":"nuke"}`: 5,
		`"attributes":{"map":"dust"}`: 4,
		`"error"`:                     0,
		`caucus: `:                    0,
	} {
		if got := strings.Count(string(out), printed); got != want {
			t.Errorf("%s was printed %d times, want %d", printed, got, want)
		}
	}
	if t.Failed() {
		t.Logf("%s\n%s%s", out, contents(t, shell.Dir, "registry.log"), contents(t, shell.Dir, "fleet.log"))
	}
}
