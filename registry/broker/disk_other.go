//go:build !windows

package broker

import "syscall"

var noRoom = []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG}
