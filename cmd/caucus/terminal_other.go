//go:build !windows

package main

// obeyEscapes has nothing to do, except on Windows.
func obeyEscapes() (restore func() error, err error) {
	return func() error { return nil }, nil
}
