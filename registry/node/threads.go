package node

import (
	"os"
	"runtime"
)

// AddThreads has Go run four goroutines at once on a machine with fewer cores, unless GOMAXPROCS is set.
//
// A stream that is writing a batch makes one brief call to the system after another, and so keeps its
// thread for many milliseconds. Replies that are queued behind it move on only if another thread is idle.
func AddThreads() {
	const least = 4
	if os.Getenv("GOMAXPROCS") == "" && runtime.NumCPU() < least {
		runtime.GOMAXPROCS(least)
	}
}
