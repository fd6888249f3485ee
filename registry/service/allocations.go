package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/api"
)

const (
	storeTimeout = time.Second
	// maxUndelivered is how many allocations may wait to be stored before new tickets are refused.
	maxUndelivered = 20_000
)

// An allocationWriter stores allocations for the fleets, trying until each is stored. The
// stream drops repeats, which it knows by the match's id.
type allocationWriter struct {
	*shard
	inbox     chan *api.Allocation
	delivered chan []string // match ids
	pending   atomic.Int64  // allocations that are decided, and that the leader has not yet marked as delivered
	failed    failures
	stored    heartbeat // some allocation was
}

type attempt struct {
	*api.Allocation
	began time.Time
	err   error
}

// failures are the allocations that wait to be tried again, longest first.
type failures struct {
	mu      sync.Mutex
	waiting []attempt
}

func (f *failures) add(a attempt) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.waiting = append(f.waiting, a)
}

func (f *failures) take() []attempt {
	f.mu.Lock()
	defer f.mu.Unlock()
	n := min(len(f.waiting), streams.MostAtOnce)
	batch := slices.Clone(f.waiting[:n])
	f.waiting = slices.Delete(f.waiting, 0, n)
	return batch
}

func newAllocationWriter(s *shard) *allocationWriter {
	return &allocationWriter{shard: s, inbox: make(chan *api.Allocation, 10*maxUndelivered), delivered: make(chan []string, 16)}
}

func (w *allocationWriter) behind() bool { return w.pending.Load() > maxUndelivered }

func (w *allocationWriter) take(ctx context.Context, allocations []*api.Allocation) {
	for _, a := range allocations {
		select {
		case w.inbox <- a:
		case <-ctx.Done():
		}
	}
}

func (w *allocationWriter) run(ctx context.Context) {
	var retrying sync.WaitGroup
	defer retrying.Wait()
	retrying.Go(func() { w.retry(ctx) })
	for publisher := w.service.publisher(api.AllocationStream); ; {
		select {
		case first := <-w.inbox:
			publisher.Gather(ctx, 1+len(w.inbox))
			for _, f := range w.store(ctx, publisher, takeBatch(first, w.inbox)) {
				w.failed.add(f)
			}
		case <-ctx.Done():
			return
		}
	}
}

func takeBatch(first *api.Allocation, inbox <-chan *api.Allocation) []attempt {
	batch := []attempt{{Allocation: first, began: time.Now()}}
	for len(batch) < streams.MostAtOnce && len(inbox) > 0 {
		batch = append(batch, attempt{Allocation: <-inbox, began: batch[0].began})
	}
	return batch
}

// retry takes the failed allocations by turns, apart from the new ones, which they therefore never hold up.
func (w *allocationWriter) retry(ctx context.Context) {
	where := "shard " + w.name
	defer w.service.problems.clear(undeliverable, where)
	defer w.health.undeliverable.Store(false)
	for publisher := w.service.publisher(api.AllocationStream); retry.Sleep(ctx, retryPause); {
		batch := w.failed.take()
		if len(batch) == 0 {
			w.service.problems.clear(undeliverable, where)
			w.health.undeliverable.Store(false)
			continue
		}
		unkept := w.recover(ctx)
		for _, f := range w.store(ctx, publisher, batch) {
			if time.Since(f.began) > w.service.config.Load().Limits.AllocationAge { // the stream would have dropped it by now
				w.log.Error("gave up on an allocation", "match", f.ID, "datacenter", f.Datacenter, "error", f.err)
				w.settle(ctx, []string{f.ID})
				continue
			}
			w.failed.add(f)
			text := fmt.Sprintf("match %s cannot be stored for %s: %v", f.ID, f.Datacenter, cmp.Or(unkept, streams.Explain(f.err)))
			w.service.problems.note(api.Problem{Kind: undeliverable, Where: where, Text: text, Critical: true})
			// The shard as a whole is unwell only if the fault is not in this allocation, and no other has been stored since.
			if !tooLarge(f.err) && (!w.stored.ever() || w.stored.silentFor(time.Since(f.began))) {
				w.health.undeliverable.Store(true)
			}
		}
	}
}

func tooLarge(err error) bool {
	const messageExceedsMaximum = 10054
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	return refused && refusal.ErrorCode == messageExceedsMaximum || errors.Is(err, nats.ErrMaxPayload)
}

// store tries each allocation once, and returns those that failed.
func (w *allocationWriter) store(ctx context.Context, publisher *streams.Publisher, batch []attempt) (failed []attempt) {
	messages := make([]streams.Message, len(batch))
	var encoder encoder
	for i, a := range batch {
		messages[i] = streams.Message{Subject: api.Allocations.For(a.Datacenter), ID: a.ID, Data: string(encoder.allocation(a.Allocation))}
	}
	failures := publisher.Publish(ctx, messages)
	if ctx.Err() != nil {
		return nil
	}
	var stored []string
	for i, a := range batch {
		if a.err = failures[i]; a.err == nil {
			stored = append(stored, a.ID)
		} else {
			failed = append(failed, a)
		}
	}
	if len(stored) > 0 {
		w.stored.beat()
		w.health.undeliverable.Store(false)
		w.settle(ctx, stored)
	}
	return failed
}

// settle tells the leader that these matches need not be sent again.
func (w *allocationWriter) settle(ctx context.Context, matches []string) {
	select {
	case w.delivered <- matches:
	case <-ctx.Done():
	}
}

// recover makes the stream again, in case it was lost.
func (w *allocationWriter) recover(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return w.service.keepAllocations(ctx)
}
