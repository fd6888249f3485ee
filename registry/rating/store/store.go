// Package store keeps one queue's ratings in JetStream, and serves the
// queue's subjects for lookups, ranks, seasons, export and import. Results come by [Store.Report].
//
// Every rating is held in memory. The stream is a log of records, each written
// in one message that names the sequence it must follow. So a result is stored
// whole or not at all, and by a process that has seen every earlier one.
//
// [Book] and [Draft] are pure: one adds records up, and the other makes the next. [Store] is their edge.
package store

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"

	"github.com/caucus/caucus/internal/log"
	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/rating"
)

const (
	decodedAtOnce = 4096 // requests, which is more than a backlog hands out
	retryAfter    = time.Second
	// syncEach bounds how long a store misses what happened to its stream.
	syncEach = 2 * time.Second

	records api.Topic = "caucus.ledger"
)

// Config describes a store. Only Queue is required.
type Config struct {
	Queue    string
	Leagues  int // how many; 9 if zero
	Replicas int // of the stream, if it must be created
	Log      *slog.Logger
	// Requests is a connection to hear requests on, if not the one that the store stores by.
	Requests *nats.Conn
	// JetStream is what it stores by, if not its connection's own. That one must fit the stream to any limits of the account.
	JetStream jetstream.JetStream
	Witness   Witness
}

// A Store is the ratings of one queue.
type Store struct {
	queue     string
	leagues   int
	stream    jetstream.StreamConfig
	nc        *nats.Conn
	hearing   *nats.Conn // has the subscriptions
	js        jetstream.JetStream
	logger    *slog.Logger
	book      *Book
	loaded    atomic.Bool
	restoring atomic.Bool // the book is about to be replaced, and is kept only in case that fails
	fault     atomic.Pointer[error]
	requests  chan request
	rules     atomic.Pointer[Rules]
	listener  Listener
	witness   Witness
	mark      atomic.Pointer[Mark]

	// The rest belongs to whichever of Run and Follow is running.
	log          *log.Log
	takingOver   bool // the book has yet to be checked against the last leader's mark
	marking      bool // the stream of marks is known to exist
	markWarnings *rate.Sometimes
	failures     int   // in a row
	writeErr     error // of the last write
	writeFailed  time.Time
	run          string // tells this store's export cursors from another's
}

// New returns a store that does nothing until it is run.
func New(nc *nats.Conn, c Config) *Store {
	js := c.JetStream
	if js == nil {
		js, _ = streams.Open(nc) // only an option can make it fail
	}
	s := &Store{
		queue: c.Queue, leagues: cmp.Or(c.Leagues, 9), nc: nc, hearing: cmp.Or(c.Requests, nc), js: js,
		logger: cmp.Or(c.Log, slog.Default()).With("queue", c.Queue), book: new(Book), requests: make(chan request, decodedAtOnce),
		markWarnings: &rate.Sometimes{Interval: time.Minute},
		stream: jetstream.StreamConfig{
			Name: StreamName(c.Queue), Description: "Caucus: the ratings of one queue",
			Subjects: []string{records.For(c.Queue)}, Replicas: c.Replicas,
		},
	}
	if s.witness = c.Witness; s.witness == nil {
		s.witness = func(context.Context) (Mark, error) { return Mark{}, nil }
	}
	s.mark.Store(new(Mark))
	s.Configure(nil, nil)
	s.Listen(s.sendReceipts)
	s.forget()
	return s
}

// Configure gives the sizes of a full match's teams, and the rules for ranks. Until it
// does, teams are meant to be equal and there are no ranks. It may be called at any time.
func (s *Store) Configure(teamSizes []int, ranks *rating.Ranks) {
	s.rules.Store(&Rules{TeamSizes: teamSizes, Ranks: ranks})
}

// Listen has the listener answer results. It must be called before the store is run.
func (s *Store) Listen(listener Listener) { s.listener = listener }

// Lookup returns a player's skill and league, or false while the ratings are
// still loading. It reads only memory, and may be called from any goroutine.
func (s *Store) Lookup(player string) (skill float64, league int, ok bool) {
	if !s.usable() {
		return 0, 0, false
	}
	r := s.book.Lookup(player)
	return r.Rating, r.League, true
}

// Follow keeps the ratings in memory until ctx ends, as a standby does, so that
// a Run after it has nothing to load. It writes nothing and answers nobody.
func (s *Store) Follow(ctx context.Context) {
	for following := true; following; following = retry.Sleep(ctx, syncEach) {
		if err := s.sync(ctx, false); errors.Is(err, jetstream.ErrStreamNotFound) {
			s.fault.Store(nil) // there is nothing to load until a leader has made the stream
		} else if ctx.Err() == nil {
			s.note(err)
		}
	}
}

// Run loads the ratings and serves requests until ctx ends. While the stream cannot be reached or
// read, it refuses them with the cause. Other processes may run the same queue's store meanwhile.
func (s *Store) Run(ctx context.Context) error {
	if s.takingOver = s.loaded.Load(); s.takingOver {
		_ = s.sync(ctx, true) // so that no answer is older than the last leader's; a failure is met again below
	}
	defer s.mark.Store(new(Mark)) // the next leader's will be later
	unsubscribe, err := s.subscribe()
	defer unsubscribe()
	if err != nil {
		return err
	}
	due := time.Tick(syncEach)
	for err = s.sync(ctx, true); ctx.Err() == nil; {
		if s.note(err); err == nil {
			err = s.step(ctx, due)
		} else {
			s.logger.Debug("ratings cannot use their stream", "error", err)
			s.refuseFor(ctx, retryAfter)
			err = s.sync(ctx, true)
		}
	}
	return nil
}

// step does one piece of work, waiting for it if there is none.
func (s *Store) step(ctx context.Context, syncDue <-chan time.Time) error {
	if s.book.RewriteDue() {
		if err := s.commit(ctx, s.book.DraftRewrite); err != nil || len(s.requests) == 0 {
			return err
		}
	}
	select {
	case first := <-s.requests:
		return s.serve(ctx, first)
	case <-syncDue:
		return s.sync(ctx, true)
	case <-ctx.Done():
		return nil
	}
}
