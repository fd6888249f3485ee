package agones

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/caucus/caucus/fleet/manager"
)

const (
	probeEvery   = 5 * time.Second
	reprobeEvery = time.Second // while the allocator is out of reach
	// An allocator that answers probes is failing too, if so many matches in a row failed, the last so lately.
	failuresThatShow, failuresShowFor = 3, time.Minute
)

// health is what the latest calls have shown of the allocator.
type health struct {
	doubted chan struct{} // asks for a probe now

	mu          sync.Mutex
	unreachable error // why the last probe failed
	failure     error // of the last match, if that failed
	failures    int
	failedAt    time.Time
}

// probed reports whether the outcome is news.
func (h *health) probed(err error) (changed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	changed, h.unreachable = (err == nil) != (h.unreachable == nil), err
	if changed {
		h.failures = 0 // the probe has explained them
	}
	return changed
}

// tried takes the outcome of a call for a match.
func (h *health) tried(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		h.failures = 0
		return
	}
	h.failure, h.failures, h.failedAt = err, h.failures+1, time.Now()
	select {
	case h.doubted <- struct{}{}:
	default:
	}
}

// state returns what is wrong, if anything, and whether no match can have a server.
func (h *health) state() (problem string, outOfReach bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.unreachable != nil:
		return "it cannot use the Agones allocator: " + h.unreachable.Error(), true
	case h.failures >= failuresThatShow && time.Since(h.failedAt) < failuresShowFor:
		return "the Agones allocator fails its matches: " + h.failure.Error(), false
	}
	return "", false
}

// Problem implements [manager.Troubled].
func (p *Provider) Problem() string {
	if problem, _ := p.health.state(); problem != "" {
		return problem
	}
	for _, f := range p.fleets.all() {
		if problem := f.problem(p.started); problem != "" {
			return problem
		}
	}
	return ""
}

// findNothing is a call that can take no server.
func findNothing() request { return request{Selectors: []selector{holder(rand.Text())}} }

// probe watches the allocator until ctx ends. While that cannot be used, as when
// its certificates have changed and the files have not, no server is reported as ready.
func (p *Provider) probe(ctx context.Context) {
	for {
		_, err := p.allocator.allocate(ctx, findNothing())
		if ctx.Err() != nil {
			return
		}
		pause := probeEvery
		if err == nil || errors.Is(err, manager.ErrFull) {
			err = nil
		} else {
			pause = reprobeEvery
			p.allocator.client.CloseIdleConnections() // a new one reads the files again
		}
		if changed := p.health.probed(err); changed && err != nil {
			p.log.Error("the allocator cannot be used, so no server counts as ready", "error", err)
		} else if changed {
			p.log.Info("the allocator answers again")
		}
		select {
		case <-ctx.Done():
			return
		case <-p.health.doubted:
		case <-time.After(pause):
		}
	}
}

// Check fails if the allocator and the config disagree, as about a certificate.
// An allocator that is down is no error: [Provider.Run] tells of that.
func (p *Provider) Check(ctx context.Context) error {
	_, status, err := p.allocator.post(ctx, findNothing())
	if err == nil || status == p.config.FullStatus || status/100 == 5 || unreachable(err) {
		return nil
	}
	return fmt.Errorf("the allocator at %s: %w", p.config.Allocator, err)
}
