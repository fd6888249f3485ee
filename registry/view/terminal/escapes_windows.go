package terminal

import (
	"os"

	"golang.org/x/sys/windows"
)

// obeyEscapes has the console act on escape sequences, which by default it prints.
func obeyEscapes() (restore func() error, err error) {
	console, mode := windows.Handle(os.Stdout.Fd()), uint32(0)
	if err := windows.GetConsoleMode(console, &mode); err != nil {
		return nil, err
	}
	restore = func() error { return windows.SetConsoleMode(console, mode) }
	return restore, windows.SetConsoleMode(console, mode|windows.ENABLE_PROCESSED_OUTPUT|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
}
