package agones

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/registry/api"
)

const (
	// statusLife is four of the autoscaler's default periods.
	statusLife = 2 * time.Minute
	// misfitRest is how long a fleet is left alone after one of its servers did not fit the config.
	misfitRest = 5 * time.Minute
)

// A fleet is what Agones last said of one, corrected for allocations since.
//
// The allocator describes a server only by taking it, and cannot give it back.
// So until one is known to fit the config, they are taken one at a time.
type fleet struct {
	name, version string
	adopted       bool // by its label, and so forgotten when its autoscaler stops calling
	log           *slog.Logger
	trial         chan struct{} // holds a token while such a call is out

	mu         sync.Mutex
	servers    api.Servers
	heard      time.Time // when the autoscaler last called
	desired    *int      // nil until it has called, or there is a signal
	fits       bool      // whether the last server taken did
	restsUntil time.Time
}

// awaitTurn returns once a server may be taken. Call done after took.
func (f *fleet) awaitTurn(ctx context.Context) (done func(), err error) {
	select {
	case f.trial <- struct{}{}:
	case <-ctx.Done():
		return nil, manager.ErrFull
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case time.Now().Before(f.restsUntil):
		err = fmt.Errorf("%w: the fleet does not fit its manager's settings", manager.ErrFull)
	case !f.fits:
		return func() { <-f.trial }, nil
	}
	<-f.trial
	return func() {}, err
}

// took counts a server as busy, and reports whether it is the first to fit.
func (f *fleet) took(fits bool) (first bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.servers.Ready > 0 {
		f.servers.Ready--
		f.servers.Busy++
	}
	if !fits {
		f.restsUntil = time.Now().Add(misfitRest)
		f.log.Error("taking no more of the fleet's servers for now", "for", misfitRest)
	}
	first, f.fits = fits && !f.fits, fits
	return first
}

func (f *fleet) foundEmpty() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.servers.Ready = 0
}

// report counts the ready servers as starting while none can be taken, so that they are neither offered nor replaced.
func (f *fleet) report(outOfReach bool) (_ api.Servers, known bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	servers := f.servers
	if outOfReach || time.Now().Before(f.restsUntil) {
		servers.Ready, servers.Starting = 0, servers.Starting+servers.Ready
	}
	return servers, time.Since(f.heard) < statusLife
}

// problem returns why the fleet gets no matches, or "". Its manager began at started.
func (f *fleet) problem(started time.Time) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case time.Now().Before(f.restsUntil):
		return fmt.Sprintf("the servers of fleet %s do not fit its settings; see its log", f.name)
	case !f.adopted && min(time.Since(started), time.Since(f.heard)) >= statusLife:
		return fmt.Sprintf("the autoscaler of fleet %s does not call it; check the webhook's URL and token", f.name)
	}
	return ""
}

func (f *fleet) abandoned() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.adopted && !f.heard.IsZero() && time.Since(f.heard) >= statusLife
}

func (f *fleet) scale(desired int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.desired = &desired
}

// review takes the autoscaler's counts, and returns the size that the fleet should have.
func (f *fleet) review(status fleetStatus) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.heard) >= statusLife {
		f.log.Info("heard from the autoscaler")
	}
	total, ready, busy := int(status.Replicas), int(status.Ready), int(status.Allocated)+int(status.Reserved)
	f.servers.Ready, f.servers.Busy, f.servers.Starting = ready, busy, max(total-ready-busy, 0)
	f.heard = time.Now()
	// Until there is a signal, hold the size first seen. To "scale: false" Agones would set
	// the size to the count of the moment, and so never replace a server that had exited.
	if f.desired == nil {
		f.desired = &total
	}
	return max(*f.desired, busy)
}
