//go:build unix

package process

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/registry/api"
)

// Game servers, in shell. Each ends by itself if the test fails to end it.
const (
	becomeReady = `touch "$CAUCUS_READY_FILE"; `
	linger      = `exec sleep 120`
	steady      = becomeReady + linger
)

var nextPorts atomic.Int32

func configFor(t *testing.T, script string) Config {
	first := 21000 + int(nextPorts.Add(20))
	config := Config{
		Datacenter: "oregon", Versions: []string{"1"}, Command: []string{"sh", "-c", script},
		Host: "127.0.0.1", Ports: Ports{first, first + 19}, Dir: t.TempDir(),
		BootTimeout: time.Minute, Log: slog.New(slog.DiscardHandler),
	}
	t.Cleanup(func() {
		for _, s := range running(t, config) {
			signalGroup(s.PID, syscall.SIGKILL)
		}
	})
	return config
}

// running reads the directory as the next manager would.
func running(t *testing.T, config Config) (servers []*server) {
	dirs, _ := filepath.Glob(filepath.Join(config.Dir, "servers", "2*"))
	for _, dir := range dirs {
		s := &server{dir: dir}
		if data, err := os.ReadFile(s.path(recordFile)); err == nil && s.holdsLock() {
			check(t, json.Unmarshal(data, &s.record))
			servers = append(servers, s)
		}
	}
	return servers
}

func logs(config Config) []string {
	files, _ := filepath.Glob(filepath.Join(config.Dir, "logs", "*"))
	return files
}

func run(t *testing.T, config Config) (p *Provider, stop func()) {
	t.Helper()
	// A child that another test is just starting may hold the lock for an instant.
	eventually(t, "the directory is free", func() bool {
		var err error
		p, err = Open(config)
		return err == nil
	})
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() { p.Run(ctx); close(done) }()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return p, stop
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func await(t *testing.T, p *Provider, ready, busy int) {
	t.Helper()
	eventually(t, fmt.Sprintf("%d are ready and %d busy", ready, busy), func() bool {
		got := p.Servers()[0]
		return got == api.Servers{Version: got.Version, Ready: ready, Busy: busy}
	})
}

func roster(match, secret string) join.Roster {
	return join.Roster{Format: join.Format, Match: api.Match{ID: match, Queue: "duel", Version: "1", Teams: [][]string{{"$(reboot); `id`"}}}, Secret: secret}
}

func allocate(t *testing.T, p *Provider, match, secret string) manager.Server {
	t.Helper()
	s, err := p.Allocate(t.Context(), roster(match, secret))
	check(t, err)
	return s
}

func TestAServerGetsItsPortAndRosterAndIsReplacedWhenItExits(t *testing.T) {
	t.Parallel()
	config := configFor(t, becomeReady+`for i in $(seq 1200); do [ -e "$CAUCUS_ROSTER_FILE" ] && break; sleep 0.1; done
		echo {port} "$CAUCUS_PORT" {version} "$CAUCUS_DATACENTER"; cat "$CAUCUS_ROSTER_FILE"`)
	p, _ := run(t, config)
	if _, err := p.Allocate(t.Context(), roster("early", "s")); !errors.Is(err, manager.ErrFull) {
		t.Errorf("with no servers: %v", err)
	}
	p.Scale("1", 1)
	await(t, p, 1, 0)
	s := allocate(t, p, "m", "s3cret")
	await(t, p, 1, 0)

	output, err := os.ReadFile(filepath.Join(config.Dir, "logs", s.ID+".log"))
	check(t, err)
	first, rest, _ := strings.Cut(string(output), "\n")
	if port := strings.TrimPrefix(s.Address, "127.0.0.1:"); first != port+" "+port+" 1 oregon" {
		t.Errorf("the server at %s was told %q", s.Address, first)
	}
	got, err := join.ParseRoster([]byte(rest))
	if err != nil || got.Secret != "s3cret" || got.Address != s.Address || got.Teams[0][0] != roster("", "").Teams[0][0] {
		t.Errorf("its roster was %+v, %v", got, err)
	}
}

func TestScalingToZeroLetsTheMatchFinish(t *testing.T) {
	t.Parallel()
	config := configFor(t, steady)
	p, _ := run(t, config)
	p.Scale("1", 3)
	await(t, p, 3, 0)
	playing := allocate(t, p, "played", "s")
	allocate(t, p, "called off", "s")
	p.Scale("1", 0)
	check(t, p.Release(t.Context(), "called off"))
	eventually(t, "only the match is left", func() bool {
		left := running(t, config)
		return len(left) == 1 && left[0].id() == playing.ID
	})
	await(t, p, 0, 1)
}

func TestTheNextManagerTakesOverRunningServers(t *testing.T) {
	t.Parallel()
	config := configFor(t, steady)
	config.KeepSpares = true
	p, stop := run(t, config)
	p.Scale("1", 2)
	await(t, p, 2, 0)
	before := allocate(t, p, "m", "first")
	if _, err := Open(config); err == nil || !strings.Contains(err.Error(), "another fleet manager") {
		t.Errorf("a second manager got %v", err)
	}
	stop()

	p, stop = run(t, config)
	if got := p.Servers()[0]; got.Ready != 1 || got.Busy != 1 {
		t.Errorf("the first report is %+v", got)
	}
	if again := allocate(t, p, "m", "second"); again != before {
		t.Errorf("%+v became %+v", before, again)
	}
	stop()

	// The version is dropped: its spare goes, and its match goes on.
	config.Versions = []string{"2"}
	run(t, config)
	eventually(t, "only the match is left", func() bool {
		left := running(t, config)
		return len(left) == 1 && left[0].id() == before.ID
	})
	signalGroup(running(t, config)[0].PID, syscall.SIGTERM)
	eventually(t, "its end is noticed", func() bool {
		_, err := os.Stat(filepath.Join(config.Dir, "servers", before.ID))
		return err != nil
	})
}

func TestShuttingDownStopsSparesEvenIfTheyResist(t *testing.T) {
	t.Parallel()
	config := configFor(t, `trap "" TERM; sleep 120 & `+steady)
	p, stop := run(t, config)
	p.Scale("1", 2)
	await(t, p, 2, 0)
	playing := allocate(t, p, "m", "s")
	stop()
	eventually(t, "only the match is left", func() bool {
		left := running(t, config)
		return len(left) == 1 && left[0].id() == playing.ID
	})
}

func TestALateSignalDoesNotUndoAShutdown(t *testing.T) {
	t.Parallel()
	config := configFor(t, steady)
	p, stop := run(t, config)
	stop()
	p.Scale("1", 2)
	if p.round(t.Context()); len(running(t, config)) > 0 {
		t.Error("a server was started after the shutdown began")
	}
}

func TestRunningOutOfPortsPausesNothing(t *testing.T) {
	t.Parallel()
	config := configFor(t, steady)
	config.Ports.Last = config.Ports.First
	p, err := Open(config)
	check(t, err)
	defer p.dirLock.Close()
	began := time.Now()
	p.Scale("1", 4)
	p.round(t.Context())
	if pool := p.pools[0]; len(pool.servers) != 1 || pool.toStart(began) != 3 {
		t.Errorf("%d have started, and %d more may once they have ports", len(pool.servers), pool.toStart(began))
	}
}

func TestUnhealthySparesAreReplacedButAMatchIsNot(t *testing.T) {
	t.Parallel()
	config := configFor(t, steady)
	config.Heartbeat = time.Hour
	p, _ := run(t, config)
	p.Scale("1", 3)
	await(t, p, 3, 0)
	playing := allocate(t, p, "m", "s")

	ill, longAgo := map[string]bool{}, time.Now().Add(-2*time.Hour)
	for _, s := range running(t, config) {
		check(t, os.Chtimes(s.own(readyFile), longAgo, longAgo))
		ill[s.id()] = true
	}
	eventually(t, "two replacements have started", func() bool { return len(logs(config)) == 5 })
	await(t, p, 2, 1)
	for _, match := range []string{"a", "b"} {
		if s := allocate(t, p, match, "s"); ill[s.ID] {
			t.Errorf("match %s went to an unhealthy server", match)
		}
	}
	if allocate(t, p, "m", "s") != playing {
		t.Error("the match lost its server")
	}
}

func TestAFailingCommandIsRetriedEverMoreSlowly(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{"crashes": "exit 1", "hangs": linger, "crashes once ready": becomeReady + "exit 1"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := configFor(t, script)
			config.BootTimeout = 100 * time.Millisecond
			p, _ := run(t, config)
			began := time.Now()
			p.Scale("1", 1)
			eventually(t, "the fourth try", func() bool { return len(logs(config)) >= 4 })
			if took := time.Since(began); took < (1+2+4)*firstPause {
				t.Errorf("four tries took only %v", took)
			}
		})
	}
}

func TestAfterAFailureOneServerTriesTheWay(t *testing.T) {
	now, p := time.Now(), pool{desired: 50}
	for range 10 {
		p.failed(now)
	}
	if during, after := p.toStart(now), p.toStart(now.Add(firstPause)); during != 0 || after != 1 {
		t.Errorf("%d may start during the pause and %d after it", during, after)
	}
	p.servers = append(p.servers, &server{state: starting})
	if n := p.toStart(now.Add(time.Hour)); n != 0 {
		t.Errorf("%d may start while one is trying", n)
	}
}

func TestOpenClearsAwayOnlyWhatIsDeadAndItsOwn(t *testing.T) {
	config := configFor(t, steady)
	// The process id is a live stranger's, as after a reboot.
	dead := &server{dir: filepath.Join(config.Dir, "servers", "20200101-000000.000-7000"), record: record{Format: recordFormat, PID: os.Getpid()}}
	foreign := filepath.Join(config.Dir, "servers", "saves")
	check(t, errors.Join(os.MkdirAll(dead.dir, 0o700), dead.save(), os.Mkdir(foreign, 0o700)))
	_, stop := run(t, config)
	stop()
	if left, _ := filepath.Glob(filepath.Join(config.Dir, "servers", "*")); len(left) != 1 || left[0] != foreign {
		t.Errorf("left %v", left)
	}

	check(t, errors.Join(os.Mkdir(dead.dir, 0o700), dead.writeJSON(dead.path(recordFile), record{Format: recordFormat + 1})))
	held, err := lock(dead.path(lockFile))
	check(t, err)
	defer held.Close()
	if _, err := Open(config); err == nil || !strings.Contains(err.Error(), "format 3") {
		t.Errorf("a live server of a newer format gave %v", err)
	}
}

func TestOnlyTheNewestLogsOfExitedServersAreKept(t *testing.T) {
	config := configFor(t, steady)
	p, stop := run(t, config)
	stop()
	id := func(n int) string { return "20200101-000000.000-" + strconv.Itoa(7000+n) }
	for n := range logsKept + 10 {
		check(t, os.WriteFile(filepath.Join(p.logsDir(), id(n)+".log"), nil, 0o600))
	}
	check(t, os.Mkdir(filepath.Join(p.serversDir(), id(0)), 0o700))
	p.pruneLogs()
	if left := logs(config); len(left) != logsKept+1 || !strings.Contains(left[0], id(0)) || !strings.Contains(left[1], id(10)) {
		t.Errorf("%d are left, beginning with %v", len(left), left[:2])
	}
}

func TestALongLivedServersLogOutlastsThoseThatExitedBeforeIt(t *testing.T) {
	config := configFor(t, steady)
	p, stop := run(t, config)
	stop()
	now, veteran := time.Now(), &server{dir: filepath.Join(p.serversDir(), "20190101-000000.000-7000"), state: busy, filling: filling{match: "m"}}
	write := func(path string, ago time.Duration) {
		check(t, errors.Join(os.WriteFile(path, nil, 0o600), os.Chtimes(path, now.Add(-ago), now.Add(-ago))))
	}
	write(p.logFile(veteran), time.Hour)
	for n := range logsKept {
		write(filepath.Join(p.logsDir(), fmt.Sprintf("20200101-000000.000-%d.log", 7000+n)), time.Minute)
	}
	p.reap(now, p.pools[0], veteran, exit{})
	p.pruneLogs()
	if left := logs(config); len(left) != logsKept || left[0] != p.logFile(veteran) {
		t.Errorf("%d are left, beginning with %s", len(left), left[0])
	}
}

func TestAConfigIsCheckedBeforeAnythingRuns(t *testing.T) {
	if _, err := Open(Config{}); err == nil || strings.Count(err.Error(), "\n") != 5 {
		t.Errorf("an empty config gave %v", err)
	}
	config := configFor(t, "")
	config.Command = []string{"./builds/{version}/missing"}
	if _, err := Open(config); err == nil || !strings.Contains(err.Error(), "builds/1/missing") {
		t.Errorf("a missing program gave %v", err)
	}
}
