package service

import (
	"context"
	"time"
)

// AgeStart makes it seem long since the service first served a shard, if it has.
func (s *Service) AgeStart() {
	for _, shard := range s.shards {
		if shard.health.firstInTouch.ever() {
			shard.health.firstInTouch.last.Store(new(time.Now().Add(-startingFor)))
		}
	}
}

// AgeLoops makes it seem long since each matching loop last turned, until it next does.
func (s *Service) AgeLoops() {
	for _, shard := range s.shards {
		shard.health.turning.last.Store(new(time.Now().Add(-stuckAfter)))
	}
}

// SeemStopped is as if the process were stopped for a time while it waited for a request, and woke to find one.
func (s *Service) SeemStopped(ctx context.Context, d time.Duration) {
	for _, shard := range s.shards {
		shard.hand(ctx, func(l *leader, _ bool) {
			first := <-l.intake.calls
			l.began = l.began.Add(-d)
			l.serve(first, false)
		})
	}
}

var EncodeStatus = encodeStatus
