package main

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// watchPipe returns a function that waits until all that was written to a pipe has been read, or nil
// for any other file. A write succeeds once it is in the pipe's buffer, which dies with the reader.
func watchPipe(out *os.File) (awaitRead func(context.Context) error) {
	fd := out.Fd()
	// A pipe of one page is writable only when it is empty. One that is in use cannot shrink yet.
	shrink := func() error { _, err := unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1); return err }
	err := shrink()
	if err != nil && !errors.Is(err, unix.EBUSY) {
		return nil
	}
	return func(ctx context.Context) error {
		const pollMilliseconds = 100
		for {
			if err != nil {
				err = shrink()
			}
			state := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
			_, _ = unix.Poll(state, pollMilliseconds) // a signal only ends it early
			switch unread, failed := unix.IoctlGetInt(int(fd), unix.TIOCINQ); {
			case failed != nil || unread == 0:
				return failed
			case state[0].Revents&unix.POLLERR != 0:
				return unix.EPIPE
			case ctx.Err() != nil:
				return ctx.Err()
			}
		}
	}
}
