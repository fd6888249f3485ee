package service

import "time"

// AgeLoops makes it seem long since each matching loop last turned, until it next does.
func (s *Service) AgeLoops() {
	for _, shard := range s.shards {
		shard.health.turning.last.Store(new(time.Now().Add(-stuckAfter)))
	}
}
