package service

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/registry/api"
)

const (
	storeTimeout      = time.Second
	allocationsAtOnce = 512
	// maxUndelivered stops new tickets while fleets are not hearing of matches.
	maxUndelivered = 20_000
)

// A courier stores allocations for the fleets, trying until each is stored. The
// stream drops repeats, which it knows by the match's id.
type courier struct {
	*shard
	inbox     chan *api.Allocation
	delivered chan []string // match ids
	pending   atomic.Int64  // decided, and not yet noted as delivered
}

func newCourier(s *shard) *courier {
	return &courier{shard: s, inbox: make(chan *api.Allocation, 10*maxUndelivered), delivered: make(chan []string, 16)}
}

func (c *courier) behind() bool { return c.pending.Load() > maxUndelivered }

func (c *courier) take(ctx context.Context, allocations []*api.Allocation) {
	for _, a := range allocations {
		select {
		case c.inbox <- a:
		case <-ctx.Done():
		}
	}
}

func (c *courier) run(ctx context.Context) {
	defer c.pulse.undeliverable.Store(false)
	var batch []*api.Allocation
	for failures := 0; ctx.Err() == nil; {
		if len(batch) == 0 {
			select {
			case a := <-c.inbox:
				batch = append(batch, a)
			case <-ctx.Done():
				return
			}
		}
		for len(batch) < allocationsAtOnce && len(c.inbox) > 0 {
			batch = append(batch, <-c.inbox)
		}

		stored, failed, err := c.store(ctx, batch)
		select {
		case c.delivered <- stored:
		case <-ctx.Done():
		}
		if batch, failures = failed, failures+1; err == nil {
			failures = 0
		} else {
			c.recover(ctx, failures, err)
		}
		c.pulse.undeliverable.Store(failures > 1)
	}
}

func (c *courier) store(ctx context.Context, batch []*api.Allocation) (stored []string, failed []*api.Allocation, lastErr error) {
	acks := make([]jetstream.PubAckFuture, len(batch))
	for i, a := range batch {
		acks[i], lastErr = c.service.js.PublishAsync(api.Allocations.For(a.Datacenter), encode(a),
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
func (c *courier) recover(ctx context.Context, failures int, err error) {
	if failures%30 == 2 {
		c.log.Warn("cannot store allocations; still trying", "error", err)
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if pause(ctx, retryPause) {
		c.log.Debug("checked the allocation stream", "error", c.service.keepAllocations(ctx))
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
