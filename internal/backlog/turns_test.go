package backlog

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestNobodyWaitsForATurnBehindAllOfAnothersRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const forOne, greedy, work = 2, 3, time.Second
		turns := NewTurns(forOne)
		var flood sync.WaitGroup
		flooding, stop := context.WithCancel(t.Context())
		for i := range 100 * greedy {
			flood.Go(func() {
				end, err := turns.Take(flooding, string(rune('a'+i%greedy)))
				defer end()
				if err == nil {
					time.Sleep(work)
				}
			})
		}
		synctest.Wait()

		began := time.Now()
		end, err := turns.Take(t.Context(), "honest")
		if waited := time.Since(began); err != nil || waited != work {
			t.Errorf("behind four at work and two in line, it waited %v and got %v", waited, err)
		}
		end()
		end()
		stop()
		if flood.Wait(); len(turns.senders) > 0 || !turns.line.TryAcquire(2*forOne) {
			t.Errorf("once all have left, a turn is taken or %d senders are remembered", len(turns.senders))
		}
	})
}
