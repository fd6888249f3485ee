package client

import "time"

// Each pull costs several round trips, so a reader that is behind, or far away, keeps up only if it asks for many
// messages at once. But those that a slow reader holds are kept from the others of its name, and then repeated to them.

const (
	leastPull, mostPull = 256, 8192 // messages
	mostPullBytes       = 8 << 20
	slowPull            = time.Second
)

// A pull is one request for messages, and what has been handled of them.
type pull struct{ size, messages, bytes int }

// nextSize returns how many to ask for after one that took so long.
func (p pull) nextSize(took time.Duration) int {
	switch {
	case took > slowPull || p.bytes > mostPullBytes:
		return max(p.size/2, leastPull)
	case p.messages == p.size && 2*p.bytes <= mostPullBytes:
		return min(2*p.size, mostPull)
	}
	return p.size
}
