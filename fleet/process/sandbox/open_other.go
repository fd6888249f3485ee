//go:build !linux

package sandbox

import (
	"errors"
	"os"
	"os/exec"
)

// Open returns a sandbox that confines nothing.
func Open(_ []string, trial Cell) (Sandbox, error) {
	if trial.UID != 0 {
		return Sandbox{}, errors.New("a user id for each server needs Linux")
	}
	return Sandbox{}, nil
}

// Report says what holds for a program in a cell like this one.
func (Sandbox) Report(Cell) Report { return Report{Gaps: []string{gapFiles, gapMemory, gapSignals}} }

// Covered returns the files over which a program has a mount.
func (Sandbox) Covered() []os.FileInfo { return nil }

func (Sandbox) confine(*exec.Cmd, Cell) {}
