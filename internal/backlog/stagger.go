package backlog

import (
	"sync"
	"time"
)

const (
	// turnLasts lets in about half as many as one shard can take, since its usual traffic goes on.
	// That is 20,000 a second, as clients wait up to twice as long as they are told.
	turnLasts                 = time.Second / 30_000
	soonestRetry, latestRetry = time.Second, 10 * time.Second
	// burstLasts is how long refusals may go on before the turns are spread wider.
	burstLasts = 2 * time.Second
)

// A Stagger tells each of those who are turned away when to come back. If a great many all did
// so each second, refusing them would take all the time there is, and none would ever get in.
//
// Refusals that go on show that the turns come too fast, and settle at whatever rate they are given.
// So the longer they go on, the further apart the turns.
//
// The zero value is ready, and any goroutine may use it.
type Stagger struct {
	mu    sync.Mutex
	began time.Time // the present spell of refusals
	last  time.Time // the latest turn that has been given
}

// Next returns how long one more should wait.
func (s *Stagger) Next(now time.Time) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last.Before(now) {
		s.began, s.last = now, now
	}
	spell := min(max(burstLasts, now.Sub(s.began)), latestRetry)
	wait := min(s.last.Sub(now)+turnLasts*spell/burstLasts, latestRetry)
	s.last = now.Add(wait)
	return max(wait, soonestRetry).Round(100 * time.Millisecond)
}
