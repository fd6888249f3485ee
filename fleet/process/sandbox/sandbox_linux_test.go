package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// An estate is a host's files, laid out as a new user would: the secrets are in the working folder, which is under the home.
type estate struct {
	home, work string
	hidden     []string
	uid        int
}

func newEstate(t testing.TB, uid int) estate {
	home, err := os.MkdirTemp("", "sandbox")
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(home) })
	e := estate{home: home, work: home + "/game", hidden: []string{home + "/game/fleet.jwt", home + "/game/servers", home + "/game/servers/a"}, uid: uid}
	for name, text := range map[string]string{
		"game/fleet.jwt": "canary", "game/servers/a/own/roster": "mine", "game/servers/a/record": "canary", "game/servers/b/own/roster": "canary",
		"game/servers/a.log": "", "game/maps/dust": "asset", "game/server.cfg": "asset", ".config/game": "asset",
	} {
		path := filepath.Join(home, name)
		check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)))
	}
	check(t, exec.Command("chmod", "-R", "a+rwX", home).Run()) // so that only the sandbox forbids anything
	t.Setenv("HOME", home)
	t.Chdir(e.work)
	return e
}

func (e estate) cell(name string, n int) Cell {
	cell := Cell{Dir: e.work + "/servers/" + name + "/own", Log: e.work + "/servers/" + name + ".log"}
	if e.uid != 0 {
		cell.UID = e.uid + n
	}
	return cell
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func environment() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "TMPDIR=" + os.TempDir()}
}

// Each of the system's features is tried without the others, as a poorer system would have it.
func TestAProgramIsKeptFromAllThatTheReportDoesNotOwnUpTo(t *testing.T) {
	for name, c := range map[string]struct {
		mounts   bool
		landlock int
		uid      int
	}{
		"everything": {true, scopesSignals, 0}, "mounts alone": {true, 0, 0}, "mounts and an old Landlock": {true, 2, 0},
		"Landlock alone": {false, scopesSignals, 0}, "the first Landlock alone": {false, 1, 0},
		"everything and user ids": {true, scopesSignals, 61000}, "mounts and user ids": {true, 0, 61000}, "nothing": {},
	} {
		t.Run(name, func(t *testing.T) {
			if c.uid != 0 && os.Geteuid() != 0 {
				t.Skip("only root can give user ids")
			}
			e := newEstate(t, c.uid)
			s, err := Open(e.hidden, e.cell("a", 0))
			check(t, err)
			if c.mounts && !s.Mounts || c.landlock > s.Landlock {
				t.Skipf("this system offers only %+v", s.means)
			}
			s.Mounts, s.Landlock = c.mounts, c.landlock
			e.probe(t, s)
		})
	}
}

func (e estate) probe(t *testing.T, s Sandbox) {
	sibling := s.Command(t.Context(), e.cell("b", 1), []string{"sh", "-c", "echo; exec sleep 120"}, append(environment(), "SECRET=canary"))
	started, err := sibling.StdoutPipe()
	check(t, errors.Join(err, sibling.Start()))
	defer func() { _ = errors.Join(sibling.Process.Kill(), sibling.Wait()) }()
	_, err = started.Read(make([]byte, 1))
	check(t, err)

	can := func(script string) bool {
		log, err := os.OpenFile(e.cell("a", 0).Log, os.O_WRONLY|os.O_TRUNC, 0)
		check(t, err)
		defer log.Close()
		cmd := s.Command(t.Context(), e.cell("a", 0), []string{"sh", "-ec", script}, environment())
		cmd.Stdout, cmd.Stderr = log, log
		return cmd.Run() == nil
	}
	gaps := s.Report(e.cell("a", 0)).Gaps
	wall := func(gap string, scripts ...string) {
		for _, script := range scripts {
			if got, want := can(script), slices.Contains(gaps, gap); got != want {
				t.Errorf("%s: allowed is %v, but the gaps are %q", script, got, gaps)
			}
		}
	}
	wall(gapFiles, "cat fleet.jwt", "grep canary servers/b/own/roster", "grep canary servers/a/own/../record",
		"ln -s $PWD/fleet.jwt maps/link; grep canary maps/link", "ln fleet.jwt maps/hard; grep canary maps/hard")
	can("ln fleet.jwt alias") // for the next program to find
	wall(gapFiles, "grep canary alias")
	wall(gapMemory, fmt.Sprintf("cat /proc/%d/environ", sibling.Process.Pid), fmt.Sprintf("ls /proc/%d/root/", sibling.Process.Pid))
	wall(gapSignals, fmt.Sprintf("kill -0 %d", sibling.Process.Pid))
	if s.Mounts && s.Landlock > 0 && os.Geteuid() == 0 && can(fmt.Sprintf("cat /proc/%d/cmdline", sibling.Process.Pid)) {
		t.Error("it could read another's command line")
	}
	if s.Mounts || s.Landlock > 0 {
		for _, script := range []string{fmt.Sprintf("cat /proc/%d/environ", os.Getpid()), "umount fleet.jwt", "mv servers moved"} {
			if can(script) {
				t.Errorf("it could: %s", script)
			}
		}
	}

	ordinary := []string{
		"grep mine servers/a/own/roster; touch servers/a/own/ready", "grep asset maps/dust; grep asset server.cfg; grep asset ~/.config/game",
		"echo x > maps/save; mv maps/save maps/saved; grep x maps/saved", "echo x > new.log", `f=$(mktemp); echo x > "$f"; grep x "$f"; rm "$f"`,
		"echo x > /dev/stdout; cat /proc/self/status /proc/cpuinfo > /dev/null", "sleep 60 & kill $!",
	}
	if s.Mounts {
		ordinary = append(ordinary, "mkdir ~/.new; echo x > ~/.new/file; grep x ~/.new/file; mv ~/.new/file .", "f=$(mktemp -p /tmp); cat $f; rm $f")
	}
	for _, script := range ordinary {
		if !can(script) {
			output, _ := os.ReadFile(e.cell("a", 0).Log)
			t.Errorf("it could not: %s\n%s", script, output)
		}
	}
}

func TestTheSameHoldsWithoutPrivileges(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests have none")
	}
	cmd := exec.Command("/proc/self/exe", "-test.run", "KeptFromAll", "-test.v")
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin", "GORACE=atexit_sleep_ms=0"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 61100, Gid: 61100}}
	output, err := cmd.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Error(err)
	}
}

func TestOpenRefusesWhatCouldNotWork(t *testing.T) {
	e := newEstate(t, 0)
	for hidden, want := range map[string]string{e.home: "working folder", e.home + "/typo": "no such file"} {
		if _, err := Open([]string{hidden}, e.cell("a", 0)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("hiding %s gave %v", hidden, err)
		}
	}
	e.uid = 61000
	check(t, os.Chmod(e.home, 0o700))
	if _, err := Open(e.hidden, e.cell("a", 0)); err == nil || !strings.Contains(err.Error(), "user 61000") {
		t.Errorf("a folder that its user cannot reach gave %v", err)
	}
}
