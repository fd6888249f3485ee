package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/caucus/caucus/internal/retry"
)

// paceCollector sets how much garbage may gather between collections, until ctx ends, unless GOGC does.
//
// Go allows as much as is live, on the assumption that a collection costs in proportion. But
// most of a busy registry's heap is outcomes, which have no pointers and cost it nothing.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	for was := 100; retry.Sleep(ctx, time.Second); {
		metrics.Read(heap)
		if percent := gcPercent(heap[0].Value.Uint64(), heap[1].Value.Uint64()); percent != was {
			debug.SetGCPercent(percent) // which stops the world
			was = percent
		}
	}
}

// gcPercent goes by the bytes that a collection must scan. It lets a small heap grow more, as that costs little.
func gcPercent(live, scanned uint64) int {
	const smallHeap, leastGarbage, step, most = 256 << 20, 48 << 20, 5, 400
	garbage := max(leastGarbage, smallHeap-min(live, smallHeap), min(live, 2*scanned))
	return int(min(most, max(step, 100*garbage/max(live, 1)/step*step)))
}
