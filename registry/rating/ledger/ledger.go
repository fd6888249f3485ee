// Package ledger keeps one queue's ratings in JetStream, and serves the
// queue's subjects for results, lookups, ranks, seasons, export and import.
//
// Every rating is held in memory. The stream is a log of records, each written
// in one message that names the sequence it must follow. So a result is stored
// whole or not at all, and by a process that has seen every earlier one.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"

	"github.com/caucus/caucus/internal/log"
	"github.com/caucus/caucus/internal/ratings"
	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/rating"
)

const (
	decodedAtOnce = 4096 // requests, which is more than a backlog hands out
	retryAfter    = time.Second
	// syncEach bounds how long a ledger misses what happened to its stream.
	syncEach = 2 * time.Second

	records api.Topic = "caucus.ledger"
)

// Config describes a ledger. Only Queue is required.
type Config struct {
	Queue    string
	Leagues  int // how many; 9 if zero
	Replicas int // of the stream, if it must be created
	Log      *slog.Logger
	// Requests is a connection to hear requests on, if not the one that the ledger stores by.
	Requests *nats.Conn
	// JetStream is what it stores by, if not its connection's own. That one must fit the stream to any limits of the account.
	JetStream jetstream.JetStream
}

// A Ledger is the ratings of one queue.
type Ledger struct {
	queue     string
	leagues   int
	stream    jetstream.StreamConfig
	nc        *nats.Conn
	hearing   *nats.Conn // has the subscriptions
	js        jetstream.JetStream
	logger    *slog.Logger
	book      *ratings.Book
	loaded    atomic.Bool
	restoring atomic.Bool // the book is about to be replaced, and is kept only in case that fails
	fault     atomic.Pointer[error]
	requests  chan request
	rules     atomic.Pointer[ratings.Rules]
	listener  Listener

	// The rest belongs to whichever of Run, Serve and Follow is running.
	log          *log.Log
	marking      bool // the stream of marks is known to exist
	markWarnings *rate.Sometimes
	failures     int   // in a row
	writeErr     error // of the last write
	writeFailed  time.Time
	run          string // tells this ledger's export cursors from another's
}

// New returns a ledger that does nothing until it is run.
func New(nc *nats.Conn, c Config) *Ledger {
	js := c.JetStream
	if js == nil {
		js, _ = streams.Open(nc) // only an option can make it fail
	}
	l := &Ledger{
		queue: c.Queue, leagues: cmp.Or(c.Leagues, 9), nc: nc, hearing: cmp.Or(c.Requests, nc), js: js,
		logger: cmp.Or(c.Log, slog.Default()).With("queue", c.Queue), book: new(ratings.Book), requests: make(chan request, decodedAtOnce),
		markWarnings: &rate.Sometimes{Interval: time.Minute},
		stream: jetstream.StreamConfig{
			Name: ratings.StreamName(c.Queue), Description: "Caucus: the ratings of one queue",
			Subjects: []string{records.For(c.Queue)}, Replicas: c.Replicas,
		},
	}
	l.Configure(nil, nil)
	l.Listen(l.sendReceipts)
	l.forget()
	return l
}

// Configure gives the sizes of a full match's teams, and the rules for ranks. Until it
// does, teams are meant to be equal and there are no ranks. It may be called at any time.
func (l *Ledger) Configure(teamSizes []int, ranks *rating.Ranks) {
	l.rules.Store(&ratings.Rules{TeamSizes: teamSizes, Ranks: ranks})
}

// Listen has the listener answer results. It must be called before the ledger is run.
func (l *Ledger) Listen(listener Listener) { l.listener = listener }

// Lookup returns a player's skill and league, or false while the ratings are
// still loading. It reads only memory, and may be called from any goroutine.
func (l *Ledger) Lookup(player string) (skill float64, league int, ok bool) {
	if !l.usable() {
		return 0, 0, false
	}
	r := l.book.Lookup(player)
	return r.Rating, r.League, true
}

// Follow keeps the ratings in memory until ctx ends, as a standby does, so that
// a Run after it has nothing to load. It writes nothing and answers nobody.
func (l *Ledger) Follow(ctx context.Context) {
	for following := true; following; following = retry.Sleep(ctx, syncEach) {
		if err := l.sync(ctx, false); errors.Is(err, jetstream.ErrStreamNotFound) {
			l.fault.Store(nil) // there is nothing to load until a leader has made the stream
		} else if ctx.Err() == nil {
			l.note(err)
		}
	}
}

// Run loads the ratings and serves requests until ctx ends, and then returns nil.
// It outlasts NATS being away, and fails only on a stream that it cannot read.
// Other processes may run the same queue's ledger meanwhile.
func (l *Ledger) Run(ctx context.Context) error { return l.lead(ctx, unreadable) }

// Serve is like Run, but outlasts a stream that it cannot read too. It refuses
// requests with the cause, until the stream is restored or deleted.
func (l *Ledger) Serve(ctx context.Context) error {
	return l.lead(ctx, func(error) bool { return false })
}

func (l *Ledger) lead(ctx context.Context, fatal func(error) bool) error {
	if l.loaded.Load() {
		_ = l.sync(ctx, true) // so that no answer is older than the last leader's; a failure is met again below
	}
	unsubscribe, err := l.subscribe()
	defer unsubscribe()
	if err != nil {
		return err
	}
	due := time.Tick(syncEach)
	for err = l.sync(ctx, true); ctx.Err() == nil; {
		switch l.note(err); {
		case err == nil:
			err = l.step(ctx, due)
		case fatal(err):
			return fmt.Errorf("queue %s: %w", l.queue, l.Fault())
		default:
			l.logger.Debug("ratings cannot use their stream", "error", err)
			l.refuseFor(ctx, retryAfter)
			err = l.sync(ctx, true)
		}
	}
	return nil
}

// step does one piece of work, waiting for it if there is none.
func (l *Ledger) step(ctx context.Context, syncDue <-chan time.Time) error {
	if l.book.RewriteDue() {
		if err := l.commit(ctx, l.book.DraftRewrite); err != nil || len(l.requests) == 0 {
			return err
		}
	}
	select {
	case first := <-l.requests:
		return l.serve(ctx, first)
	case <-syncDue:
		return l.sync(ctx, true)
	case <-ctx.Done():
		return nil
	}
}
