package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/caucus/caucus/internal/log"
	"github.com/caucus/caucus/internal/ratings"
	"github.com/caucus/caucus/registry/api"
)

// failedWriteLasts is how long a failed write counts as a fault, if no other is tried.
const failedWriteLasts = 10 * time.Second

// Fault returns why the ratings cannot be read or stored now, or nil. Any goroutine may call it.
func (l *Ledger) Fault() error {
	if fault := l.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

func (l *Ledger) usable() bool { return !l.restoring.Load() && l.loaded.Load() }

func unreadable(err error) bool {
	return errors.Is(err, log.ErrDamaged) || errors.Is(err, ratings.ErrFormat)
}

// note keeps the fault current, given how the latest use of the stream went.
func (l *Ledger) note(err error) {
	if err == nil && time.Since(l.writeFailed) < failedWriteLasts {
		err = l.writeErr // a stream that can be read may still be full
	}
	l.failures++
	if err == nil {
		l.failures = 0
		l.fault.Store(nil)
		return
	}
	switch {
	case unreadable(err) && l.loaded.Load():
		err = fmt.Errorf("results are refused, though the ratings are still in memory; %s is left untouched: %w", l.stream.Name, err)
	case unreadable(err):
		err = fmt.Errorf("the ratings cannot be read; %s is left untouched: %w", l.stream.Name, err)
	case l.failures > 1 || l.restoring.Load(): // one failure may be only a trim, or an election
		err = fmt.Errorf("the ratings cannot be read or stored now: %w", err)
	default:
		return
	}
	l.fault.Store(&err)
}

// busy is the refusal for the present fault, or else for this reason.
func (l *Ledger) busy(reason error) *api.Error {
	return api.ErrBusy.Errorf("%v", cmp.Or(l.Fault(), reason)).RetryIn(retryAfter)
}
