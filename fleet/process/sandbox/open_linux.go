package sandbox

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// scopesSignals is the version of Landlock, in Linux 6.12, that keeps signals within a sandbox.
const scopesSignals = 6

// Open returns the best sandbox that the system offers, which it learns by trying each
// on a cell. It fails if the hidden paths or the cell are such that nothing could run.
func Open(hidden []string, trial Cell) (Sandbox, error) {
	landlock, err := ll.LandlockGetABIVersion()
	if err != nil {
		landlock = 0
	}
	for _, path := range hidden {
		if _, err := os.Stat(path); err != nil {
			return Sandbox{}, err
		}
	}
	if cwd, err := os.Getwd(); err == nil && hides(resolve(hidden), cwd) {
		return Sandbox{}, fmt.Errorf("the servers' working folder, %s, would be hidden from them", cwd)
	}
	s := Sandbox{hidden, means{Enters: true, Mounts: true, Landlock: landlock}}
	if s.try(trial) == nil {
		return s, nil
	}
	s.Mounts = false
	return s, s.try(trial)
}

// try enters a cell, and runs nothing there.
func (s Sandbox) try(cell Cell) error {
	cmd := &exec.Cmd{Env: []string{}, SysProcAttr: detached()}
	s.confine(cmd, cell)
	output, err := cmd.CombinedOutput()
	if err != nil && len(output) > 0 {
		return fmt.Errorf("%s", bytes.TrimSpace(output))
	}
	return err
}

// confine has a command start as this program, which carries out a plan.
func (s Sandbox) confine(cmd *exec.Cmd, cell Cell) {
	text, _ := json.Marshal(plan{s.means, resolve(s.Hidden), cell, cmd.Path}) // it holds only strings and numbers
	cmd.Path, cmd.Args = "/proc/self/exe", append([]string{entry, string(text)}, cmd.Args...)
	if s.Mounts {
		cmd.SysProcAttr.Cloneflags = unix.CLONE_NEWNS
	}
	if s.ownUserNamespace(cell) {
		same := func(id int) []syscall.SysProcIDMap {
			return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
		}
		attr := cmd.SysProcAttr
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings, attr.GidMappings, attr.AmbientCaps = same(os.Geteuid()), same(os.Getegid()), []uintptr{unix.CAP_SYS_ADMIN}
	}
}

// ownUserNamespace reports whether the program needs one in which to mount. From there it can look into no other process.
func (m means) ownUserNamespace(cell Cell) bool {
	return m.Mounts && cell.UID == 0 && os.Geteuid() != 0
}

// Report says what holds for a program in a cell like this one.
func (s Sandbox) Report(cell Cell) (r Report) {
	add := func(to *[]string, applies bool, words string) {
		if applies {
			*to = append(*to, words)
		}
	}
	ownUser := cell.UID != 0
	add(&r.By, s.Mounts, "a mount namespace")
	add(&r.By, s.Landlock > 0, fmt.Sprintf("Landlock %d", s.Landlock))
	add(&r.By, ownUser, "a user id of its own")

	unhidden := !s.Mounts && s.Landlock == 0
	add(&r.Gaps, unhidden && !ownUser, gapFiles)
	add(&r.Gaps, unhidden && ownUser, "can read the manager's credentials, unless their file's mode forbids it")
	add(&r.Gaps, s.Landlock == 0 && !ownUser && !s.ownUserNamespace(cell), gapMemory)
	add(&r.Gaps, s.Landlock < scopesSignals && !ownUser, gapSignals)
	add(&r.Gaps, os.Geteuid() == 0 && !ownUser, "runs as root, which has ways round any of this")
	if crowded := crowded(resolve(s.Hidden)); !s.Mounts && s.Landlock > 0 && len(crowded) > 0 {
		r.Gaps = append(r.Gaps, "can write to hidden files under "+strings.Join(crowded, " and ")+", and cannot read back new files of its own there")
	}
	return r
}
