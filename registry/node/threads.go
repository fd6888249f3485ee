package node

import (
	"os"
	"runtime"
)

// AddThread has Go run one goroutine more than a small machine has cores, unless GOMAXPROCS is set.
//
// A stream that is writing a batch makes one brief call to the system after another, and so keeps its
// thread for many milliseconds. Replies that are queued behind it move on only if another thread is idle.
func AddThread() {
	const enoughCores = 4
	if cores := runtime.NumCPU(); cores < enoughCores && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(cores + 1)
	}
}
