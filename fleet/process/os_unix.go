//go:build unix && !aix && !solaris

package process

import (
	"errors"
	"os"
	"syscall"
)

// lock takes a lock that lasts until every process that has the file open,
// which includes any that inherit it, has closed it or died.
func lock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errLocked
		}
		return nil, err
	}
	return file, nil
}

// signalGroup signals a server and whatever it has started.
func signalGroup(pid int, signal syscall.Signal) {
	if pid > 1 { // -1 would be every process, and 0 our own group
		_ = syscall.Kill(-pid, signal)
	}
}

func exists(pid int) bool { return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
