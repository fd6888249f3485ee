package process

import (
	"cmp"
	"slices"
	"time"

	"github.com/caucus/caucus/internal/retry"
)

// undecided is the target before any signal: start nothing, and stop nothing.
const undecided = -1

const (
	startsAtOnce = 8 // in one round, since each holds up allocations for a moment
	firstPause   = 500 * time.Millisecond
	longestPause = 30 * time.Second
)

// A pool is the servers of one version.
type pool struct {
	version string
	offered bool // otherwise it only sees out the matches of a version that is no longer run
	desired int
	awaited bool      // by players who have no server
	servers []*server // oldest first

	// After a failure nothing is started for a pause. Then servers are started
	// one at a time until one gets ready.
	pause    time.Duration
	resumeAt time.Time
	suspect  bool
}

func (p *pool) count(state state) (n int) {
	for _, s := range p.servers {
		if s.state == state {
			n++
		}
	}
	return n
}

func (p *pool) oldest(state state) *server {
	if i := slices.IndexFunc(p.servers, func(s *server) bool { return s.state == state }); i >= 0 {
		return p.servers[i]
	}
	return nil
}

// shortfall is negative if there are too many servers.
func (p *pool) shortfall() int {
	if p.desired == undecided {
		return 0
	}
	return p.desired - (len(p.servers) - p.count(stopping))
}

// toStart returns how many servers to start now.
func (p *pool) toStart(now time.Time) int {
	switch {
	case now.Before(p.resumeAt):
		return 0
	case p.suspect:
		return min(p.shortfall(), 1-p.count(starting))
	default:
		return p.shortfall()
	}
}

// surplus returns the spare servers that are not wanted.
func (p *pool) surplus() []*server { return p.leastReady(-p.shortfall()) }

func (p *pool) leastReady(excess int) (unwanted []*server) {
	for _, state := range []state{starting, ready} {
		for _, s := range slices.Backward(p.servers) {
			if len(unwanted) < excess && s.state == state && s.PID != 0 {
				unwanted = append(unwanted, s)
			}
		}
	}
	return unwanted
}

func (p *pool) spares() int { return p.count(starting) + p.count(ready) }

// starved reports whether players wait for it, and it has no server to give them.
func (p *pool) starved() bool { return p.awaited && p.count(ready) == 0 }

// byNeed puts first the pool that should have the next free port.
func byNeed(a, b *pool) int {
	if a.starved() == b.starved() {
		return cmp.Compare(a.spares(), b.spares())
	} else if a.starved() {
		return -1
	}
	return 1
}

// givesWay returns the spare server that should free its port for a pool that is short, or nil. Spares that
// nobody waits for give way to players. Otherwise they only even out, so that no port goes back and forth.
func givesWay(pools []*pool, to *pool) *server {
	givers := slices.DeleteFunc(slices.Clone(pools), func(from *pool) bool {
		unwanted := to.starved() && !from.awaited
		uneven := (to.starved() || to.spares() == 0) && from.spares() > to.spares()+1 && byNeed(to, from) < 0
		return from.spares() == 0 || !unwanted && !uneven
	})
	if len(givers) == 0 {
		return nil
	}
	return cmp.Or(slices.MaxFunc(givers, byNeed).leastReady(1)...)
}

// failed doubles the pause for as long as failures keep coming. Those within
// one pause count as one.
func (p *pool) failed(now time.Time) {
	p.suspect = true
	if now.Before(p.resumeAt) {
		return
	}
	if now.Sub(p.resumeAt) > 2*longestPause {
		p.pause = 0
	}
	p.pause = retry.Backoff{First: firstPause, Longest: longestPause}.Next(p.pause)
	p.resumeAt = now.Add(p.pause)
}
