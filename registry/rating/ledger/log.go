package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/log"
)

const (
	format   = "1"
	patience = 5 * time.Second // with any one call to JetStream
)

var errFormat = errors.New("this release reads only format " + format)

func unreadable(err error) bool { return errors.Is(err, log.ErrDamaged) || errors.Is(err, errFormat) }

// sync brings the book up to date with the stream. A standby goes on reading
// while records keep coming.
func (l *Ledger) sync(ctx context.Context, leading bool) error {
	state, err := l.open(ctx, leading)
	if err != nil {
		return err
	}
	var linger time.Duration
	if !leading && l.loaded.Load() {
		linger = patience
	}
	if state.LastSeq > l.last {
		err := l.log.Follow(ctx, state, l.last, l.read, func() time.Duration { return linger })
		if err != nil {
			return err
		}
	}
	if holes := state.LastSeq + 1 - max(state.FirstSeq, 1) - state.Msgs; holes > 0 {
		return fmt.Errorf("%w: it has lost %d of messages %d to %d", log.ErrDamaged, holes, state.FirstSeq, state.LastSeq)
	}
	if state.FirstSeq > l.wholeFrom {
		return fmt.Errorf("%w: the messages before %d are gone", log.ErrDamaged, state.FirstSeq)
	}
	l.book.drawLeagues()
	l.loaded.Store(true)
	return nil
}

// open finds the stream, and where to read on from if it is not as it was left.
func (l *Ledger) open(ctx context.Context, leading bool) (jetstream.StreamState, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	found, err := log.Open(ctx, l.js, l.stream, leading)
	if err != nil {
		return jetstream.StreamState{}, err
	}
	state := found.Opened.State
	switch replaced := l.log != nil && !found.Opened.Created.Equal(l.log.Opened.Created); {
	case !replaced && state.LastSeq >= l.last:
		if state.FirstSeq > l.last+1 { // a rewrite has overtaken this reader
			l.last = 0
		}
	case l.loaded.Load():
		l.logger.Warn("the ratings stream has lost what was read from it; the leader writes it again from memory")
		l.unsaved, l.rewrite, l.last = true, nil, state.LastSeq
		if replaced || !leading {
			l.last, l.wholeFrom = 0, 1
		}
	default:
		l.forget()
	}
	l.log = found
	return state, nil
}

// forget has the stream read afresh.
func (l *Ledger) forget() {
	l.loaded.Store(false)
	l.book.clear(l.leagues)
	l.last, l.wholeFrom, l.unsaved, l.rewrite, l.run = 0, 1, false, nil, rand.Text()
}

func (l *Ledger) read(e log.Entry) error {
	if e.Format != format {
		return fmt.Errorf("message %d has format %q, and %w", e.Sequence, e.Format, errFormat)
	}
	var r record
	if err := json.Unmarshal(e.Data, &r); err != nil {
		return fmt.Errorf("%w: message %d: %w", log.ErrDamaged, e.Sequence, err)
	}
	l.apply(&r, e.Sequence)
	return nil
}

// append writes and applies r, provided that the log has no record that was not read.
func (l *Ledger) append(ctx context.Context, r *record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err = l.log.Append(ctx, log.Entry{Sequence: l.last + 1, Format: format, Data: data}); err == nil {
		l.apply(r, l.last+1)
	}
	return err
}

func (l *Ledger) apply(r *record, sequence uint64) {
	l.book.apply(r)
	l.last = sequence
	if r.entries() == 0 { // it ends a rewrite
		l.wholeFrom = max(l.wholeFrom, cmp.Or(r.From, sequence))
	}
	if l.loaded.Load() {
		l.book.drawLeagues()
	}
}
