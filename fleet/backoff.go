package fleet

import (
	"time"

	"github.com/caucus/caucus/internal/retry"
)

const longestPause = 30 * time.Second

// A backoff keeps matches away from something that has failed. The zero value
// has not.
type backoff struct {
	pause time.Duration
	until time.Duration
}

// failed starts a pause twice as long as the last. Failures during a pause are
// of matches sent before it, and are no news.
func (b backoff) failed(now, first time.Duration) backoff {
	if now < b.until {
		return b
	}
	pause := retry.Backoff{First: first, Longest: longestPause}.Next(b.pause)
	return backoff{pause: pause, until: now + pause}
}

// limit cuts the number of free servers to none during a pause, and after it to
// a single match that tries the way.
func (b backoff) limit(now time.Duration, free, inFlight int) int {
	switch {
	case b.pause == 0:
		return free
	case now < b.until:
		return 0
	default:
		return min(free, 1-inFlight)
	}
}

// endsBefore returns the end of the pause if that lies between now and next,
// and otherwise next.
func (b backoff) endsBefore(now, next time.Duration) time.Duration {
	if now < b.until {
		return min(b.until, next)
	}
	return next
}
