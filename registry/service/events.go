package service

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/journal"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

const (
	eventsAtOnce = 1024
	// eventRepeats is how long the stream knows a repeat by its id. It outlasts a failover.
	eventRepeats = 30 * time.Second
)

// An eventWriter publishes the events of stored pages, trying until each is in the
// stream. Nothing waits for it: the ledger bounds what it can fall behind by.
type eventWriter struct {
	*shard
	mu      sync.Mutex
	waiting []*ledger.Logged
	added   chan struct{}
	through atomic.Int64 // the serial number up to which all are published

	marked time.Duration // when the leader last stored that; its goroutine's alone
}

func newEventWriter(s *shard, unpublished []*ledger.Logged) *eventWriter {
	return &eventWriter{shard: s, waiting: unpublished, added: make(chan struct{}, 1)}
}

func hasEvents(q *model.Queue) bool { return q.Events }

func (w *eventWriter) take(records []ledger.Record) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, record := range records {
		if e, ok := record.(*ledger.Logged); ok {
			w.waiting = append(w.waiting, e)
		}
	}
	if len(w.waiting) > 0 && len(w.added) == 0 { // and no other goroutine sends
		w.added <- struct{}{}
	}
}

// next forgets so many events that were published, and returns the next batch.
func (w *eventWriter) next(published int) []*ledger.Logged {
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.waiting[:published])
	w.waiting = w.waiting[published:]
	return w.waiting[:min(len(w.waiting), eventsAtOnce)]
}

func (w *eventWriter) run(ctx context.Context) {
	where := "shard " + w.name
	defer w.service.problems.clear(eventsUnwritten, where)
	if slices.ContainsFunc(w.service.config.Load().QueuesOf(w.name), hasEvents) {
		_ = w.keepStream(ctx) // or else it is tried again with the first event
	}
	for published, lastWell := 0, time.Now(); ctx.Err() == nil; {
		var err error
		batch := w.next(published)
		if published, err = w.publish(ctx, batch); err == nil {
			w.service.problems.clear(eventsUnwritten, where)
			if len(batch) == 0 {
				select {
				case <-w.added:
				case <-ctx.Done():
				}
			}
			lastWell = time.Now()
			continue
		}
		// The stream is made here after a reload turns events on, or if it was lost.
		err = cmp.Or(w.keepStream(ctx), streams.Explain(err))
		if time.Since(lastWell) > eventRepeats {
			w.service.problems.note(api.Problem{Kind: eventsUnwritten, Where: where, Text: "events cannot be stored: " + err.Error()})
		}
		retry.Sleep(ctx, retryPause)
	}
}

// publish returns how many events, from the first on, are now in the stream.
func (w *eventWriter) publish(ctx context.Context, batch []*ledger.Logged) (published int, err error) {
	acks := make([]jetstream.PubAckFuture, len(batch))
	for i, e := range batch {
		if acks[i], err = w.service.js.PublishAsync(api.Events.For(e.Queue), []byte(e.Event), jetstream.WithMsgID(e.ID), jetstream.WithRetryAttempts(0)); err != nil {
			return 0, err
		}
	}
	for i, ack := range acks {
		select {
		case <-ack.Ok():
			w.through.Store(batch[i].Serial)
		case err := <-ack.Err():
			return i, err
		case <-ctx.Done():
			return i, ctx.Err()
		}
	}
	return len(batch), nil
}

func (w *eventWriter) keepStream(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return w.service.keepEvents(ctx)
}

// markPublished stores how far the events have got, though too seldom to add many pages.
func (l *leader) markPublished(now time.Duration) {
	if now >= l.events.marked+journal.Heartbeat {
		l.events.marked = now
		l.registry.Published(l.events.through.Load())
	}
}
