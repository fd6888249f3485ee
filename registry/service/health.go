package service

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/journal"
	"github.com/caucus/caucus/registry/ledger"
)

const (
	// busyFor is how long standbys let a leader's own work keep it from writing. After that it counts as stuck, and loses its lead.
	busyFor = 3 * time.Second
	// stuckAfter, by when a restart would help, is far longer than any turn of the loop.
	stuckAfter = 20 * time.Second
)

var errUndeliverable = errors.New("allocations cannot be stored")

// A shardHealth is the part of a shard's state that any goroutine may read.
type shardHealth struct {
	leading       atomic.Bool
	turning       heartbeat // the leader's loop turned
	inTouch       heartbeat // this process stored a page, or read one that the leader stored
	firstInTouch  heartbeat // the first time that it did
	undeliverable atomic.Bool

	writer            atomic.Pointer[string] // whose page that was
	betweenWrites     heartbeat              // its own last write was stored; never, while one is in flight or it does not lead
	leaderUnreachable atomic.Bool            // as a standby, it sees the leader write and cannot reach it
}

func (h *shardHealth) sawWrite(leader *string) {
	h.writer.Store(leader)
	h.inTouch.beat()
	if !h.firstInTouch.ever() {
		h.firstInTouch.beat()
	}
}

func (h *shardHealth) report() shardReport {
	r := shardReport{Leads: h.leading.Load() || h.betweenWrites.ever()}
	r.Busy = h.betweenWrites.silentFor(journal.Heartbeat) && !h.betweenWrites.silentFor(busyFor)
	if h.inTouch.ever() && !h.inTouch.silentFor(ledger.Away) {
		r.Writer = *h.writer.Load()
	}
	return r
}

type heartbeat struct{ last atomic.Pointer[time.Time] }

func (h *heartbeat) beat()      { h.last.Store(new(time.Now())) }
func (h *heartbeat) reset()     { h.last.Store(nil) }
func (h *heartbeat) ever() bool { return h.last.Load() != nil }

func (h *heartbeat) silentFor(d time.Duration) bool {
	last := h.last.Load()
	return last != nil && time.Since(*last) > d
}

// following fails unless this process writes the journal, or sees it written.
func (h *shardHealth) following() error {
	switch {
	case !h.inTouch.ever():
		return errors.New("starting")
	case h.inTouch.silentFor(stalledAfter):
		return errors.New("the journal is not being written")
	}
	return nil
}

// serving reports whether this process serves the shard, or could take it over.
func (h *shardHealth) serving() bool { return h.following() == nil && !h.undeliverable.Load() }

func (h *shardHealth) healthy() error {
	if h.leading.Load() && h.turning.silentFor(stuckAfter) {
		return errors.New("the matching loop is stuck")
	}
	return nil
}

func (s *Service) check(each func(*shardHealth) error) error {
	var problems []error
	for _, shard := range s.shards {
		if err := each(&shard.health); err != nil {
			problems = append(problems, fmt.Errorf("shard %s: %w", shard.name, err))
		}
	}
	return errors.Join(problems...)
}

// AwaitReady returns once the service leads, or could take over, each of its shards. It
// does not wait long for one that cannot start while others have.
func (s *Service) AwaitReady(ctx context.Context) error {
	for !s.begun() {
		if !retry.Sleep(ctx, 5*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
	return nil
}

// Handler serves /healthz, which fails if a restart would help; /readyz, which
// fails while clients would do better at another process; and /metrics.
func (s *Service) Handler() *http.ServeMux {
	probe := func(check func() error) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if err := check(); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
			fmt.Fprintln(w, "ok")
		}
	}
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe(func() error { return s.check((*shardHealth).healthy) }))
	mux.Handle("GET /readyz", probe(s.ready))
	mux.Handle("GET /metrics", s.metrics.handler())
	return mux
}
