package service

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/caucus/caucus/internal/retry"
)

// stuckAfter is far longer than any turn of the loop, a reload included.
const stuckAfter = 20 * time.Second

var errUndeliverable = errors.New("allocations cannot be stored")

// A shardHealth is the part of a shard's state that any goroutine may read.
type shardHealth struct {
	leading       atomic.Bool
	turning       heartbeat // the leader's loop turned
	inTouch       heartbeat // this process stored a page, or read one that the leader stored
	undeliverable atomic.Bool
}

type heartbeat struct{ last atomic.Pointer[time.Time] }

func (h *heartbeat) beat()      { h.last.Store(new(time.Now())) }
func (h *heartbeat) ever() bool { return h.last.Load() != nil }

func (h *heartbeat) silentFor(d time.Duration) bool {
	return h.ever() && time.Since(*h.last.Load()) > d
}

func (h *shardHealth) ready() error {
	switch {
	case !h.inTouch.ever():
		return errors.New("starting")
	case h.inTouch.silentFor(stalledAfter):
		return errors.New("the journal is not being written")
	case h.undeliverable.Load():
		return errUndeliverable
	}
	return nil
}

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

// AwaitReady returns once the service leads, or could take over, each of its shards.
func (s *Service) AwaitReady(ctx context.Context) error {
	for s.check((*shardHealth).ready) != nil {
		if !retry.Sleep(ctx, 5*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
	return nil
}

// Handler serves /healthz, which fails if a restart would help; /readyz, which
// fails while a shard cannot serve; and /metrics.
func (s *Service) Handler() *http.ServeMux {
	probe := func(each func(*shardHealth) error) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if err := s.check(each); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
			fmt.Fprintln(w, "ok")
		}
	}
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe((*shardHealth).healthy))
	mux.Handle("GET /readyz", probe((*shardHealth).ready))
	mux.Handle("GET /metrics", s.metrics.handler())
	return mux
}
