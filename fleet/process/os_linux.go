package process

import (
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// reapedWithin is how long a process that has exited waits for its new parent to notice.
const reapedWithin = time.Second

// followStatus returns a function that is asked once a process has ended, until it returns true.
// Since Linux 6.15 the status is kept for anyone who held a handle on the process.
func followStatus(pid int) func() (exit, bool) {
	handle, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return func() (exit, bool) { return exit{}, true }
	}
	var giveUp time.Time
	return func() (e exit, settled bool) {
		if giveUp.IsZero() {
			giveUp = time.Now().Add(reapedWithin)
		}
		info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
		err := unix.IoctlPidfdInfo(handle, &info)
		if err == nil && info.Mask&unix.PIDFD_INFO_EXIT != 0 {
			e = exit{known: true, status: syscall.WaitStatus(info.Exit_code)}
		} else if err == nil && time.Now().Before(giveUp) {
			return exit{}, false
		}
		_ = unix.Close(handle)
		return e, true
	}
}

// listeners returns where each of the ports that is open can be reached. It asks the kernel, and so disturbs no server.
func listeners(ports []int) map[int]netip.Addr {
	open := map[int]netip.Addr{}
	for _, table := range []struct{ name, state string }{{"udp", udpUnconnected}, {"udp6", udpUnconnected}, {"tcp", tcpListening}, {"tcp6", tcpListening}} {
		if len(open) == len(ports) {
			break
		}
		text, err := os.ReadFile("/proc/net/" + table.name)
		if errors.Is(err, fs.ErrNotExist) && table.name == "udp" {
			return knock(ports)
		}
		addListeners(open, string(text), table.state, ports)
	}
	return open
}

// withoutForks runs a function that opens sockets for a moment. A child would hold them until its exec.
func withoutForks(f func() bool) bool {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return f()
}
