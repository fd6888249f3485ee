package service

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/events"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// eventRepeats is how long the stream knows a repeat by its id. It outlasts a failover.
const eventRepeats = 30 * time.Second

// An eventWriter publishes the events of stored pages, trying until each is in the
// stream. Nothing waits for it: the ledger bounds what it can fall behind by.
type eventWriter struct {
	*shard
	mu      sync.Mutex
	waiting []*ledger.Logged
	added   chan struct{}
	through atomic.Int64 // the serial number up to which all are published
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

// next returns the oldest events that are not yet published.
func (w *eventWriter) next() []*ledger.Logged {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.waiting[:min(len(w.waiting), streams.MostAtOnce)]
}

// forget drops so many events from the front, which are published.
func (w *eventWriter) forget(published int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.waiting[:published])
	w.waiting = w.waiting[published:]
}

func (w *eventWriter) run(ctx context.Context) {
	where := "shard " + w.name
	defer w.service.problems.clear(eventsUnwritten, where)
	if slices.ContainsFunc(w.service.config.Load().QueuesOf(w.name), hasEvents) {
		_ = w.keepStream(ctx) // or else it is tried again with the first event
	}
	for publisher, lastWell := w.service.publisher(api.EventStream), time.Now(); ctx.Err() == nil; {
		if len(w.next()) == 0 {
			select {
			case <-w.added:
			case <-ctx.Done():
			}
			lastWell = time.Now()
			continue
		}
		publisher.Gather(ctx, len(w.next()))
		err := w.publish(ctx, publisher, w.next())
		if err == nil {
			w.service.problems.clear(eventsUnwritten, where)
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

// publish forgets the events that are now in the stream, up to the first that failed.
func (w *eventWriter) publish(ctx context.Context, publisher *streams.Publisher, batch []*ledger.Logged) error {
	messages := make([]streams.Message, len(batch))
	for i, e := range batch {
		messages[i] = streams.Message{Subject: api.Events.For(e.Queue), ID: e.ID, Data: e.Event, InPlace: !events.IsReported(e)}
	}
	stored, err := publisher.Append(ctx, messages)
	if stored > 0 {
		w.through.Store(batch[stored-1].Serial)
		w.forget(stored)
	}
	return err
}

func (w *eventWriter) keepStream(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return w.service.keepEvents(ctx)
}
