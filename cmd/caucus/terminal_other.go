//go:build !windows

package main

// obeyEscapes has nothing to do, except on Windows.
func obeyEscapes() (restore func() error, err error) { //nolint:unparam // it can fail there
	return func() error { return nil }, nil
}
