//go:build !windows

package terminal

// obeyEscapes has nothing to do, except on Windows.
func obeyEscapes() (restore func() error, err error) {
	return func() error { return nil }, nil
}
