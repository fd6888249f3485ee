package load

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/caucus/caucus/internal/retry"
)

// soakSamples is how many times a soak looks at its registry.
const soakSamples = 10

// Soak holds a registry at a fixed rate, and reports its size as it goes.
func (s *Suite) Soak(ctx context.Context, rate float64, length time.Duration) error {
	s.world = rigWorld()
	r, err := startRig(ctx, s.Caucus, s.world, 1, false)
	if err != nil {
		return err
	}
	defer r.close()
	l := s.load("plain")
	l.Rate, l.Duration = rate, length

	var result Result
	group, running := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		result, err = once(running, l, s.Connections, r.dial)
		return err
	})
	group.Go(func() error { return s.watch(running, r, length) })
	if err := group.Wait(); err != nil {
		return err
	}
	m, err := r.metrics(ctx)
	if err != nil {
		return err
	}
	s.Report(Row{What: "soak", Value: result.PerSecond, Unit: perSecond, Audited: result.Tickets, Busy: result.Busy})
	s.Report(Row{What: "acknowledgement, p50", Value: ms(result.P50), Unit: milliseconds})
	s.Report(Row{What: "acknowledgement, p99", Value: ms(result.P99), Unit: milliseconds})
	s.Report(Row{What: "longest turn of the loop, under", Value: ms(m.longestTurn()), Unit: milliseconds})
	return nil
}

// watch reports the most of each size in each stretch. They rise and fall with
// garbage collections and checkpoints, so a single look would say little.
func (s *Suite) watch(ctx context.Context, r *rig, length time.Duration) error {
	const looks = 20
	began := time.Now()
	for sample := range soakSamples {
		var heap, goroutines, disk float64
		for look := range looks {
			retry.Sleep(ctx, length*time.Duration(sample*looks+look+1)/(soakSamples*looks)-time.Since(began))
			m, err := r.metrics(ctx)
			if err != nil {
				return err
			}
			heap, goroutines = max(heap, m.gauge("go_memstats_heap_alloc_bytes")), max(goroutines, m.gauge("go_goroutines"))
			disk = max(disk, float64(r.diskBytes()))
		}
		by := fmt.Sprint(" by ", (length * time.Duration(sample+1) / soakSamples).Round(time.Millisecond))
		s.Report(Row{What: "heap" + by, Value: heap / (1 << 20), Unit: "MiB"})
		s.Report(Row{What: "goroutines" + by, Value: goroutines})
		s.Report(Row{What: "disk" + by, Value: disk / (1 << 20), Unit: "MiB"})
	}
	return nil
}
