package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// entry is the name under which this program is started to confine itself. A plan and a command follow it.
const entry = "caucus-sandbox"

// cannotRun is the exit code that a shell gives such a command.
const cannotRun = 126

// rootKeeps are the capabilities that ordinary programs expect of root. None can mount, or look into a process.
const rootKeeps = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID | 1<<unix.CAP_NET_BIND_SERVICE

type plan struct {
	Means   means
	Hidden  []string // resolved
	Cell    Cell
	Program string // or "" for a trial
}

// Capabilities are a thread's own, and an init stays on one thread.
func init() {
	if len(os.Args) < 2 || os.Args[0] != entry {
		return
	}
	var p plan
	err := json.Unmarshal([]byte(os.Args[1]), &p)
	if err == nil {
		err = p.enter()
	}
	switch {
	case err != nil:
	case p.Program == "":
		syscall.Exit(0)
	default:
		err = fmt.Errorf("%s: %w", p.Program, syscall.Exec(p.Program, os.Args[2:], os.Environ()))
	}
	fmt.Fprintln(os.Stderr, "the sandbox:", err)
	syscall.Exit(cannotRun)
}

func (p plan) enter() error {
	if p.Means.Mounts {
		if err := p.cover(); err != nil {
			return err
		}
	}
	if p.Means.Landlock > 0 {
		if err := p.restrict(); err != nil {
			return err
		}
	}
	if err := p.givePrivilegesUp(); err != nil {
		return err
	}
	if err := unix.Access(p.Cell.Dir, unix.W_OK); err != nil {
		return fmt.Errorf("user %d cannot reach %s: %w", os.Geteuid(), p.Cell.Dir, err)
	}
	return nil
}

// givePrivilegesUp does so for good: no program that it then runs can gain any.
func (p plan) givePrivilegesUp() error {
	if id := p.Cell.UID; id != 0 {
		if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(id), syscall.Setuid(id)); err != nil {
			return fmt.Errorf("become user %d: %w", id, err)
		}
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var had, kept [2]unix.CapUserData
	if err := unix.Capget(&header, &had[0]); err != nil {
		return os.NewSyscallError("capget", err)
	}
	keeps := uint32(1 << unix.CAP_NET_BIND_SERVICE)
	if os.Geteuid() == 0 {
		keeps = rootKeeps
	}
	kept[0] = unix.CapUserData{Effective: had[0].Effective & keeps, Permitted: had[0].Permitted & keeps, Inheritable: had[0].Inheritable & keeps}
	return errors.Join(os.NewSyscallError("capset", unix.Capset(&header, &kept[0])), os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)))
}
