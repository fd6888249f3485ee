package backlog

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Turns bound some dear work, for which requests wait in order. Only a few of one sender's
// stand in that line, and the rest join its end as those finish, so nobody waits behind them all.
type Turns struct {
	forOne int64
	line   *semaphore.Weighted

	mu      sync.Mutex
	senders map[string]*turnTaker
}

type turnTaker struct {
	inLine   *semaphore.Weighted
	requests int // that have a turn, or want one
}

// NewTurns returns twice as many as a lone sender can have at once.
func NewTurns(forOne int64) *Turns {
	return &Turns{forOne: forOne, line: semaphore.NewWeighted(2 * forOne), senders: map[string]*turnTaker{}}
}

// Take waits for a turn until ctx ends. The function that ends it may be called more than once, and even if none came.
func (t *Turns) Take(ctx context.Context, sender string) (end func(), _ error) {
	s := t.count(sender, 1)
	err := s.inLine.Acquire(ctx, 1)
	if err == nil {
		if err = t.line.Acquire(ctx, 1); err != nil {
			s.inLine.Release(1)
		}
	}
	if err != nil {
		t.count(sender, -1)
		return func() {}, err
	}
	return sync.OnceFunc(func() {
		t.line.Release(1)
		s.inLine.Release(1)
		t.count(sender, -1)
	}), nil
}

// count remembers a sender only while it has requests.
func (t *Turns) count(sender string, more int) *turnTaker {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.senders[sender]
	if s == nil {
		s = &turnTaker{inLine: semaphore.NewWeighted(t.forOne)}
		t.senders[sender] = s
	}
	if s.requests += more; s.requests == 0 {
		delete(t.senders, sender)
	}
	return s
}
