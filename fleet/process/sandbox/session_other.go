//go:build !unix

package sandbox

import "syscall"

func detached() *syscall.SysProcAttr { return nil }
