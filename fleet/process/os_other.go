//go:build !unix || aix || solaris

package process

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// Open fails at its first lock, so the rest is never called.
func lock(string) (*os.File, error) {
	return nil, fmt.Errorf("the process provider needs Linux, macOS or a BSD: %w", errors.ErrUnsupported)
}

func signalGroup(int, syscall.Signal) {}
func exists(int) bool                 { return false }
