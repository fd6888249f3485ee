package node

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/caucus/caucus/internal/retry"
)

// PaceCollector sets how much garbage may gather between collections, until ctx ends, unless GOGC does.
//
// Go allows as much as is live, on the assumption that a collection costs in proportion. But
// most of a busy registry's heap is outcomes, which have no pointers and cost it nothing.
func PaceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/cycles/total:gc-cycles"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	for was, seen := 100, uint64(0); retry.Sleep(ctx, 100*time.Millisecond); {
		metrics.Read(samples)
		cycle, live, scanned := samples[0].Value.Uint64(), samples[1].Value.Uint64(), samples[2].Value.Uint64()
		// Later in a cycle, the bytes to scan include its garbage, which would then earn room for more.
		if cycle == seen {
			continue
		}
		seen = cycle
		if percent := gcPercent(live, scanned); percent != was {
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
