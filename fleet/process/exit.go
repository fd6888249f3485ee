package process

import (
	"fmt"
	"os/exec"
	"syscall"

	"github.com/caucus/caucus/registry/api"
)

// An exit is how a process ended.
type exit struct {
	known  bool
	status syscall.WaitStatus
}

func (e exit) String() string {
	switch {
	case !e.known:
		return "its exit status is not known, since its manager was restarted"
	case e.status.Signaled():
		return fmt.Sprintf("signal %d: %v", e.status.Signal(), e.status.Signal())
	}
	return fmt.Sprintf("exit status %d", e.status.ExitStatus())
}

// ending is for a server that nobody asked to stop. What may not have been a crash is not held against its host.
func (e exit) ending() *api.Ending {
	if e.known && e.status.ExitStatus() != 0 {
		return &api.Ending{How: api.Crashed, Reason: e.String()}
	}
	return &api.Ending{How: api.Finished, Reason: e.String()}
}

// exitOfChild returns a function that reports whether a started command has ended.
// That kills whatever it left running, and must not be asked again.
func exitOfChild(cmd *exec.Cmd) func() (exit, bool) {
	exited := make(chan exit, 1)
	go func() {
		var e exit
		if _ = cmd.Wait(); cmd.ProcessState != nil { // which says all that the error does
			e.status, e.known = cmd.ProcessState.Sys().(syscall.WaitStatus)
		}
		exited <- e
	}()
	return func() (exit, bool) {
		select {
		case e := <-exited:
			signalGroup(cmd.Process.Pid, syscall.SIGKILL)
			return e, true
		default:
			return exit{}, false
		}
	}
}

// exitOfAdopted is like exitOfChild, for a server that an earlier manager started.
func exitOfAdopted(s *server) func() (exit, bool) {
	status := followStatus(s.PID)
	return func() (exit, bool) {
		if s.holdsLock() {
			if s.PID == 0 || exists(s.PID) {
				return exit{}, false
			}
			signalGroup(s.PID, syscall.SIGKILL)
		}
		return status()
	}
}
