package service

import (
	"context"
	"time"
)

// A task is work for a leader's loop that no request brings. It is told whether the journal cannot be written just now.
type task func(l *leader, stalled bool)

// hand returns true once a leader has taken the task, or false if ctx ends first.
func (s *shard) hand(ctx context.Context, t task) bool {
	select {
	case s.tasks <- t:
		return true
	case <-ctx.Done():
		return false
	}
}

// onLoop lets one of a term's workers use the registry. It returns once it has, or once ctx ends.
func (l *leader) onLoop(ctx context.Context, use func(now time.Duration)) {
	done := make(chan struct{})
	taken := l.hand(ctx, func(l *leader, _ bool) {
		defer close(done)
		use(l.wake())
	})
	if taken {
		<-done
	}
}
