package sandbox

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// inert makes a cover that cannot be written to, nor opened if it is a device.
const inert = unix.MS_REMOUNT | unix.MS_BIND | unix.MS_RDONLY | unix.MS_NODEV | unix.MS_NOSUID | unix.MS_NOEXEC

// Covered returns the files over which a program that starts now has a mount. One that replaces such a file is not hidden from it.
func (s Sandbox) Covered() (files []os.FileInfo) {
	if !s.Mounts {
		return nil
	}
	for _, path := range resolve(s.Hidden) {
		if info, err := os.Stat(path); err == nil {
			files = append(files, info)
		}
	}
	return files
}

// cover mounts something empty over each hidden path, in this process's own namespace.
func (p plan) cover() error {
	// What the host mounts later is seen here, and nothing that is mounted here is seen there.
	if err := mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return err
	}
	dir, err := realPath(p.Cell.Dir)
	if err != nil {
		return err
	}
	own, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer own.Close()
	defer unix.Umask(unix.Umask(0)) // the way to its own folder must be open to any user

	for _, path := range p.Hidden {
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case info.IsDir():
			err = mount("tmpfs", path, "tmpfs", 0, "mode=0711")
		default:
			err = mount(os.DevNull, path, "", unix.MS_BIND, "")
		}
		if err == nil && within(dir, path) {
			err = errors.Join(os.MkdirAll(dir, 0o711), mount(fmt.Sprintf("/proc/self/fd/%d", own.Fd()), dir, "", unix.MS_BIND, ""))
		}
		if err == nil {
			err = mount("", path, "", inert, "")
		}
		if err != nil {
			return err
		}
	}
	// Other programs' command lines may hold passwords. Only root can hide those, since Linux 5.8.
	_ = mount("proc", "/proc", "proc", unix.MS_NODEV|unix.MS_NOSUID|unix.MS_NOEXEC, "hidepid=ptraceable")
	return nil
}

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return &os.PathError{Op: "mount", Path: target, Err: err}
	}
	return nil
}
