package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/log"
	"github.com/caucus/caucus/internal/ratings"
)

const patience = 5 * time.Second // with any one call to JetStream

// sync brings the book up to date with the stream. A standby goes on reading
// while records keep coming.
func (l *Ledger) sync(ctx context.Context, leading bool) error {
	state, err := l.open(ctx, leading)
	if err != nil {
		return err
	}
	var linger time.Duration
	if !leading && l.loaded.Load() && l.failures == 0 { // a fault is over only once this returns
		linger = patience
	}
	if state.LastSeq > l.book.Last() {
		err := l.log.Follow(ctx, state, l.book.Last(), l.book.Read, func() time.Duration { return linger })
		if err != nil {
			return err
		}
	}
	if holes := state.LastSeq + 1 - max(state.FirstSeq, 1) - state.Msgs; holes > 0 {
		return fmt.Errorf("%w: it has lost %d of messages %d to %d", log.ErrDamaged, holes, state.FirstSeq, state.LastSeq)
	}
	if !l.book.Whole(state.FirstSeq) {
		return fmt.Errorf("%w: the messages before %d are gone", log.ErrDamaged, state.FirstSeq)
	}
	if !l.loaded.Load() {
		if err := l.checkMark(ctx); err != nil {
			return err
		}
	}
	if leading {
		l.keepMarks(ctx)
	}
	l.book.DrawLeagues()
	l.loaded.Store(true)
	return nil
}

// open finds the stream, and where to read on from if it is not as it was left.
func (l *Ledger) open(ctx context.Context, leading bool) (jetstream.StreamState, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	found, err := log.Open(ctx, l.js, l.stream, leading)
	if errors.Is(err, log.ErrRestoring) {
		l.restoring.Store(true)
	}
	if err != nil {
		return jetstream.StreamState{}, err
	}
	state := found.Opened.State
	switch replaced := l.log != nil && found.ID() != l.log.ID(); {
	case !replaced && state.LastSeq >= l.book.Last():
		l.book.BeginsAt(state.FirstSeq)
	case !l.loaded.Load() || replaced && found.Restored():
		l.forget()
	default:
		l.logger.Warn("the ratings stream has lost what was read from it; the leader writes it again from memory")
		if replaced || !leading {
			l.book.Lost(0)
		} else {
			l.book.Lost(state.LastSeq) // what remains is older than the book
		}
	}
	l.log = found
	l.restoring.Store(false)
	return state, nil
}

// forget has the stream read afresh.
func (l *Ledger) forget() {
	l.loaded.Store(false)
	l.fault.Store(&ratings.ErrLoading)
	l.book.Clear(l.leagues)
	l.run = rand.Text()
}

// commit stores and applies the record that draft returns. If the stream has
// moved on, through a rival or a write whose acknowledgement was lost, it catches
// up and drafts again.
func (l *Ledger) commit(ctx context.Context, draft func() *ratings.Draft) error {
	for {
		err := l.append(ctx, draft())
		if err == nil {
			return nil
		}
		before := l.book.Last()
		if syncErr := l.sync(ctx, true); syncErr != nil || l.book.Last() == before {
			return cmp.Or(syncErr, err)
		}
	}
}

func (l *Ledger) append(ctx context.Context, d *ratings.Draft) error {
	entry, err := d.Entry()
	if err != nil || d.Empty() {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if l.writeErr = l.log.Append(ctx, entry); l.writeErr != nil {
		l.writeFailed = time.Now()
		if errors.Is(l.writeErr, log.ErrMoved) {
			l.writeFailed = time.Time{} // the stream is well, and has a rival's record
		}
		return l.writeErr
	}
	before := d.Stored()
	l.setMark()
	if before > 0 {
		return l.log.Trim(ctx, before)
	}
	l.book.DrawLeagues()
	return nil
}
