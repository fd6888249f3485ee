package service

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/api"
)

const (
	storeTimeout      = time.Second
	allocationsAtOnce = 512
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
	defer w.health.undeliverable.Store(false)
	var batch []*api.Allocation
	for failures := 0; ctx.Err() == nil; {
		if len(batch) == 0 {
			select {
			case a := <-w.inbox:
				batch = append(batch, a)
			case <-ctx.Done():
				return
			}
		}
		for len(batch) < allocationsAtOnce && len(w.inbox) > 0 {
			batch = append(batch, <-w.inbox)
		}

		stored, failed, err := w.store(ctx, batch)
		select {
		case w.delivered <- stored:
		case <-ctx.Done():
		}
		if batch, failures = failed, failures+1; err == nil {
			failures = 0
		} else {
			w.recover(ctx, failures, err)
		}
		w.health.undeliverable.Store(failures > 1)
	}
}

func (w *allocationWriter) store(ctx context.Context, batch []*api.Allocation) (stored []string, failed []*api.Allocation, lastErr error) {
	acks := make([]jetstream.PubAckFuture, len(batch))
	for i, a := range batch {
		acks[i], lastErr = w.service.js.PublishAsync(api.Allocations.For(a.Datacenter), encode(a),
			jetstream.WithMsgID(a.ID), jetstream.WithRetryAttempts(0))
		if lastErr != nil {
			return nil, batch, lastErr
		}
	}
	for i, ack := range acks {
		select {
		case <-ack.Ok():
			stored = append(stored, batch[i].ID)
		case lastErr = <-ack.Err():
			failed = append(failed, batch[i])
		case <-ctx.Done():
			return nil, nil, nil
		}
	}
	return stored, failed, lastErr
}

// recover makes the stream again, in case it was lost.
func (w *allocationWriter) recover(ctx context.Context, failures int, err error) {
	if failures%30 == 2 {
		w.log.Warn("cannot store allocations; still trying", "error", err)
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if retry.Sleep(ctx, retryPause) {
		w.log.Debug("checked the allocation stream", "error", w.service.keepAllocations(ctx))
	}
}

// keepAllocations creates the stream of allocations, or gives it the config's limits.
func (s *Service) keepAllocations(ctx context.Context) error {
	limits := s.config.Load().Limits
	stream, err := s.js.Stream(ctx, api.AllocationStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		_, err = s.js.CreateStream(ctx, jetstream.StreamConfig{
			Name:        api.AllocationStream,
			Description: "The matches that Caucus has sent to each datacenter",
			Subjects:    []string{api.Allocations.For("*")},
			Replicas:    s.replicas(),
			MaxAge:      limits.AllocationAge,
			MaxBytes:    limits.AllocationBytes,
		})
	} else if err == nil {
		if config := stream.CachedInfo().Config; config.MaxAge != limits.AllocationAge || config.MaxBytes != limits.AllocationBytes {
			config.MaxAge, config.MaxBytes = limits.AllocationAge, limits.AllocationBytes
			_, err = s.js.UpdateStream(ctx, config)
		}
	}
	if err != nil {
		return fmt.Errorf("stream %s: %w", api.AllocationStream, err)
	}
	return nil
}
