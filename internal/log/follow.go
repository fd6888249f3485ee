package log

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/internal/streams"
)

const (
	// answerWithin is how long a reader waits for something that is already stored.
	answerWithin = time.Second
	// fewEntries is the most that are fetched one by one, without a consumer.
	fewEntries = 8
	// fewToCatchUp is that for a reader who stops at the end. Writers that share a log do so often, and each consumer lingers.
	fewToCatchUp = 256
	// staleFor is how long a stream's deposed leader may go on answering with its old state.
	staleFor = 3 * time.Second
)

// Follow passes read each entry after a sequence, or from the first that remains
// if that is zero, up to the end of a state just taken. It then goes on for as
// long as each new entry comes within the time that patience returns.
//
// A reader that has missed only a few entries can do without a consumer. None can be made while
// NATS elects the cluster's leader, and one may be put on a node that has just died. That is just when a standby is needed.
func (l *Log) Follow(ctx context.Context, state jetstream.StreamState, after uint64, read func(Entry) error, patience func() time.Duration) error {
	switch {
	case state.LastSeq < after:
		return ErrOvertaken
	case state.LastSeq == 0:
		return nil
	case state.Msgs == 0:
		return fmt.Errorf("%w: all %d messages have been deleted", ErrDamaged, state.LastSeq)
	case after == 0 && state.LastSeq >= state.FirstSeq+fewEntries:
		return l.consume(ctx, state.FirstSeq, state.LastSeq, read, patience)
	case after == 0:
		after = state.FirstSeq - 1
	case state.LastSeq-after > fewToCatchUp, state.LastSeq-after > fewEntries && patience() > 0:
		return l.consume(ctx, after+1, state.LastSeq, read, patience)
	}
	for next := after + 1; next <= state.LastSeq; next++ {
		if err := l.readOne(ctx, next, read); err != nil {
			return err
		}
	}
	if patience() == 0 {
		return nil
	}
	due := time.Now().Add(patience())
	err := l.consume(ctx, state.LastSeq+1, state.LastSeq, read, patience)
	if errors.Is(err, errNoConsumer) && retry.Sleep(ctx, time.Until(due)) {
		return nil // if an entry came unseen, the reader's next write is fenced
	}
	return err
}

func (l *Log) readOne(ctx context.Context, sequence uint64, read func(Entry) error) error {
	asking, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	msg, err := l.stream.GetMsg(asking, sequence)
	if err != nil {
		return l.whyMissing(ctx, sequence, err)
	}
	return readChecked(sequence, msg.Header, msg.Data, read)
}

// consume reads from one sequence to the last that is known to be stored, and on while patience lasts.
func (l *Log) consume(ctx context.Context, from, last uint64, read func(Entry) error, patience func() time.Duration) error {
	messages, err := l.messagesFrom(ctx, from)
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()

	for next := from; ; next++ {
		caughtUp, wait := next > last, answerWithin
		if caughtUp {
			if wait = patience(); wait == 0 {
				return nil
			}
		}
		msg, err := messages.Next(jetstream.NextMaxWait(wait))
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && caughtUp:
			return nil
		case err != nil:
			return l.whyMissing(ctx, next, err)
		}
		if meta, err := msg.Metadata(); err != nil || meta.Sequence.Stream != next {
			return l.whyMissing(ctx, next, errors.New("a message was lost on its way"))
		}
		if err := readChecked(next, msg.Headers(), msg.Data(), read); err != nil {
			return err
		}
	}
}

func readChecked(sequence uint64, header nats.Header, data []byte, read func(Entry) error) error {
	e := Entry{sequence, header.Get(formatHeader), data}
	if stated := header.Get(checksumHeader); stated != "" && stated != e.checksum() {
		return fmt.Errorf("%w: message %d has the wrong checksum", ErrDamaged, sequence)
	}
	return read(e)
}

var errNoConsumer = errors.New("the cluster cannot make a consumer just now")

func (l *Log) messagesFrom(ctx context.Context, sequence uint64) (jetstream.MessagesContext, error) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	consumer, err := streams.Reader(ctx, l.stream, sequence)
	if streams.Electing(err) {
		return nil, fmt.Errorf("%w: %w", errNoConsumer, err)
	}
	if err != nil {
		return nil, err
	}
	return consumer.Messages(jetstream.PullMaxMessagesWithBytesLimit(streams.Batch(consumer, 1<<20), 16<<20))
}

// whyMissing tells apart the reasons that an entry was not delivered. If it is
// stored after all, the reason is the given one.
func (l *Log) whyMissing(ctx context.Context, sequence uint64, reason error) error {
	// Damage stops a process, so a state that may be stale is asked for again.
	for until := time.Now().Add(staleFor); ; {
		doubtful, err := l.lookFor(ctx, sequence)
		if !doubtful || time.Now().After(until) {
			return cmp.Or(err, reason)
		}
		if !retry.Sleep(ctx, staleFor/30) {
			return ctx.Err()
		}
	}
}

// lookFor returns no error if an entry is stored. Damage is doubtful if the first
// entry is missing too, which is also how a trim looks beside a stale state.
func (l *Log) lookFor(ctx context.Context, sequence uint64) (doubtful bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	if data, err := l.Fetch(ctx, sequence); err != nil || data != nil {
		return false, err
	}
	state, err := l.State(ctx)
	switch {
	case err != nil:
		return false, err
	case sequence < state.FirstSeq || sequence > state.LastSeq:
		return false, ErrOvertaken
	}
	first, err := l.Fetch(ctx, state.FirstSeq)
	if err != nil {
		return false, err
	}
	return first == nil, fmt.Errorf("%w: message %d is missing", ErrDamaged, sequence)
}
