//go:build unix

package sandbox

import "syscall"

// detached puts a program beyond the reach of a Ctrl-C or a hangup that is meant for its parent.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
