package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/internal/registrytest"
)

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
