// Package retry is how every part of Caucus waits before it tries again.
package retry

import (
	"context"
	"math/rand/v2"
	"time"
)

// A Backoff is a series of pauses that doubles from First up to Longest.
type Backoff struct{ First, Longest time.Duration }

// Next returns the pause that follows last, or the first if last is zero.
func (b Backoff) Next(last time.Duration) time.Duration { return min(max(b.First, 2*last), b.Longest) }

// Jitter returns a random time under d, so that clients who failed together do not retry together.
func Jitter(d time.Duration) time.Duration { return rand.N(max(d, 1)) }

// Sleep waits for d and returns true, or returns false as soon as ctx ends.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
