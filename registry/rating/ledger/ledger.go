// Package ledger keeps one queue's ratings in JetStream, and serves the
// queue's subjects for results, lookups, export and import.
//
// Every rating is held in memory. The stream is a log of records, each written
// in one message that names the sequence it must follow. So a result is stored
// whole or not at all, and by a process that has seen every earlier one.
package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	backlog    = 4096 // requests, past which the answer is busy
	retryAfter = time.Second
	// syncEach bounds how long an idle ledger misses what another process wrote.
	syncEach = 5 * time.Second
)

// Config describes a ledger. Only Queue is required.
type Config struct {
	Queue    string
	Leagues  int // how many; 9 if zero
	Replicas int // of the stream, if it must be created
	Log      *slog.Logger
}

// A Ledger is the ratings of one queue.
type Ledger struct {
	queue    string
	nc       *nats.Conn
	logger   *slog.Logger
	book     *book
	loaded   atomic.Bool
	requests chan request

	// The rest belongs to Run.
	log     log
	rewrite *rewrite
	run     string // tells this ledger's export cursors from another's
}

// New returns a ledger that does nothing until it is run.
func New(nc *nats.Conn, c Config) *Ledger {
	return &Ledger{
		queue:    c.Queue,
		nc:       nc,
		logger:   cmp.Or(c.Log, slog.Default()).With("queue", c.Queue),
		book:     newBook(cmp.Or(c.Leagues, 9)),
		requests: make(chan request, backlog),
		log:      log{config: streamConfig(c.Queue, c.Replicas)},
		run:      rand.Text(),
	}
}

// Lookup returns a player's skill and league, or false while the ratings are
// still loading. It reads only memory, and may be called from any goroutine.
func (l *Ledger) Lookup(player string) (skill float64, league int, ok bool) {
	if !l.loaded.Load() {
		return 0, 0, false
	}
	r := l.book.lookup(player)
	return r.Rating, r.League, true
}

// Run loads the ratings and serves requests until ctx ends, and then returns nil.
// It outlasts NATS being away, and fails only on a stream that it cannot read.
// Call it once. Other processes may run the same queue's ledger meanwhile.
func (l *Ledger) Run(ctx context.Context) (err error) {
	if l.log.js, err = jetstream.New(l.nc); err != nil {
		return err
	}
	unsubscribe, err := l.subscribe()
	defer unsubscribe()
	if err != nil {
		return err
	}

	for err = l.sync(ctx); ctx.Err() == nil; err = l.step(ctx) {
		switch {
		case errors.Is(err, errUnreadable):
			return fmt.Errorf("ratings of queue %s: %w", l.queue, err)
		case err != nil:
			l.logger.Warn("ratings cannot reach their stream", "error", err)
			l.refuseFor(ctx, retryAfter)
		}
	}
	return nil
}

// step does one piece of work, waiting for it if there is none.
func (l *Ledger) step(ctx context.Context) error {
	if !l.loaded.Load() {
		return l.sync(ctx)
	}
	if l.rewrite == nil && l.book.bloated() {
		l.startRewrite()
	}
	if l.rewrite != nil {
		if err := l.continueRewrite(ctx); err != nil || len(l.requests) == 0 {
			return err
		}
	}
	select {
	case first := <-l.requests:
		return l.serve(ctx, first)
	case <-time.After(syncEach):
		return l.sync(ctx)
	case <-ctx.Done():
		return nil
	}
}

// sync brings the book up to date with the stream.
func (l *Ledger) sync(ctx context.Context) error {
	lost, err := l.log.read(ctx, l.book.apply)
	if lost {
		l.logger.Warn("the ratings stream was lost; writing it again from memory")
		l.startRewrite()
	}
	if err == nil {
		l.book.drawLeagues()
		l.loaded.Store(true)
	}
	return err
}

// commit stores and applies the record that draft returns. If the stream has
// moved on, through a rival or a write whose acknowledgement was lost, it catches
// up and drafts again.
func (l *Ledger) commit(ctx context.Context, draft func() *record) error {
	for {
		r := draft()
		if r.entries() == 0 {
			return nil
		}
		err := l.log.append(ctx, r)
		if err == nil {
			l.book.apply(r)
			l.book.drawLeagues()
			return nil
		}
		before := l.log.last
		if syncErr := l.sync(ctx); syncErr != nil || l.log.last == before {
			return cmp.Or(syncErr, err)
		}
	}
}
