//go:build unix

package process

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/registry/api"
)

const awaitRoster = becomeReady + `for i in $(seq 2400); do [ -e "$CAUCUS_ROSTER_FILE" ] && break; sleep 0.05; done; `

// hosting returns a provider whose one server has the match "m".
func hosting(t *testing.T, config Config) (p *Provider, stop func()) {
	p, stop = run(t, config)
	p.Scale("1", 1)
	await(t, p, 1, 0)
	allocate(t, p, "m", "s")
	p.Scale("1", 0)
	return p, stop
}

func TestAMatchEndsAsItsServerDoesAndARestartDoesNotLoseThat(t *testing.T) {
	t.Parallel()
	for script, how := range map[string]api.How{"exit 0": api.Finished, "exit 3": api.Crashed, "kill -KILL $$": api.Crashed, linger: api.Overran} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			config := configFor(t, awaitRoster+script)
			if how == api.Overran {
				config.StopAfter = time.Millisecond
			}
			p, stop := hosting(t, config)
			wantEnding(t, p, how)
			stop()
			p, _ = run(t, config)
			wantEnding(t, p, how)
			if _, err := p.Allocate(t.Context(), roster("m", "s")); !errors.Is(err, manager.ErrEnded) {
				t.Errorf("allocating it again gave %v", err)
			}
		})
	}
}

func TestAServerThatExitedWithNoManagerEndsItsMatch(t *testing.T) {
	t.Parallel()
	config := configFor(t, steady)
	_, stop := hosting(t, config)
	stop()
	signalGroup(running(t, config)[0].PID, syscall.SIGKILL)
	eventually(t, "it has gone", func() bool { return len(running(t, config)) == 0 })
	p, _ := run(t, config)
	wantEnding(t, p, api.Finished)
}

func TestAReleasedServerHasGoneAndHasNoEnding(t *testing.T) {
	t.Parallel()
	config := configFor(t, steady)
	p, _ := hosting(t, config)
	check(t, p.Release(t.Context(), "m"))
	if left, _ := filepath.Glob(filepath.Join(p.serversDir(), "*")); len(left) > 0 || p.Outbox().Has("m") {
		t.Errorf("it left %v and %v", left, p.Outbox().Waiting())
	}
}

func TestSparesAreReplacedOnceAHiddenFileIsUnlessItsFolderIsHidden(t *testing.T) {
	t.Parallel()
	for _, folderToo := range []bool{false, true} {
		config, dir := configFor(t, steady), t.TempDir()
		renew := func() {
			check(t, errors.Join(os.WriteFile(dir+"/draft", nil, 0o600), os.Rename(dir+"/draft", dir+"/fleet.jwt")))
		}
		renew()
		if config.Hide = []string{dir + "/fleet.jwt"}; folderToo {
			config.Hide = append(config.Hide, dir)
		}
		p, _ := run(t, config)
		if !p.sandbox.Mounts {
			t.Skip("this system offers no mount namespace")
		}
		p.Scale("1", 1)
		await(t, p, 1, 0)
		before := running(t, config)[0].id()
		renew()
		someRounds(t, p)
		await(t, p, 1, 0)
		if kept := allocate(t, p, "m", "s").ID == before; kept != folderToo {
			t.Errorf("with %v hidden, the spare was kept: %t", config.Hide, kept)
		}
	}
}

func TestIdleSparesGiveTheirPortsToAVersionThatPlayersWaitFor(t *testing.T) {
	t.Parallel()
	config := configFor(t, steady)
	config.Versions, config.Ports.Last = []string{"1", "2"}, config.Ports.First+1
	p, _ := run(t, config)
	p.Scale("1", 3)
	await(t, p, 2, 0)
	playing := allocate(t, p, "m", "s")
	p.Scale("2", 3)
	someRounds(t, p)
	await(t, p, 1, 1) // while nobody waits, the last spare stays

	p.Awaited("2", true)
	eventually(t, "the new version has the port", func() bool {
		return slices.Equal(p.Servers(), []api.Servers{{Version: "1", Busy: 1}, {Version: "2", Ready: 1}})
	})
	if someRounds(t, p); allocate(t, p, "m", "s") != playing || len(logs(config)) != 3 {
		t.Errorf("the servers were %s", strings.Join(logs(config), " "))
	}

	check(t, p.SetVersions([]string{"2"}))
	if p.Limit() != 1 {
		t.Errorf("beside a match of a version that is not reported, there is room for %d", p.Limit())
	}
}
