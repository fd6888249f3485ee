// Package sandbox starts a program that can do what its user can, except read some
// hidden paths, or look into and signal other processes.
//
// It uses what Linux offers. A mount namespace hides exactly the paths that it is
// given. Where none can be had, Landlock hides them by allowing all that is beside
// them. Landlock also keeps processes apart, as does a user id for each.
//
// Go runs no code between fork and exec. So a command starts as a copy of this
// program, which confines itself in this package's init, and then becomes the command.
package sandbox

import (
	"context"
	"os/exec"
)

// A Cell is what one program has to itself.
type Cell struct {
	Dir string // stays in its reach, even under a hidden path
	Log string // is its output, which it may open again as /dev/stdout
	UID int    // is its user and its group, or zero for those of this process
}

// A Sandbox confines programs. The zero value leaves them as they are.
type Sandbox struct {
	Hidden []string
	means
}

// means are what the system offers.
type means struct {
	Enters   bool // a program can at least give up its privileges
	Mounts   bool
	Landlock int // the version of its ABI, or zero
}

// A Report says what a sandbox does, in words for an operator.
type Report struct {
	By   []string // the system's features that are used
	Gaps []string // what a program can still do, or no longer can
}

// Command is like [exec.CommandContext], for a program that is confined to a cell.
// It runs in a session of its own, with exactly this environment.
func (s Sandbox) Command(ctx context.Context, cell Cell, command, env []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env, cmd.SysProcAttr = env, detached()
	if s.Enters && cmd.Err == nil {
		s.confine(cmd, cell)
	}
	return cmd
}

const (
	gapFiles   = "can read the manager's credentials, and other matches' rosters and tokens"
	gapMemory  = "can read the environment and memory of other processes of its user"
	gapSignals = "can signal other processes of its user"
)
