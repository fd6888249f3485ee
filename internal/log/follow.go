package log

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/streams"
)

// answerWithin is how long a reader waits for something that is already stored.
const answerWithin = time.Second

// Follow passes read each entry after a sequence, or from the first that remains
// if that is zero, up to the end of a state just taken. It then goes on for as
// long as each new entry comes within the time that patience returns.
func (l *Log) Follow(ctx context.Context, state jetstream.StreamState, after uint64, read func(Entry) error, patience func() time.Duration) error {
	switch {
	case state.LastSeq < after:
		return ErrOvertaken
	case state.LastSeq == 0:
		return nil
	case state.Msgs == 0:
		return fmt.Errorf("%w: all %d messages have been deleted", ErrDamaged, state.LastSeq)
	case after == 0:
		after = state.FirstSeq - 1
	}
	messages, err := l.messagesFrom(ctx, after+1)
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()

	for next := after + 1; ; next++ {
		caughtUp, wait := next > state.LastSeq, answerWithin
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
		e := Entry{next, msg.Headers().Get(formatHeader), msg.Data()}
		if stated := msg.Headers().Get(checksumHeader); stated != "" && stated != e.checksum() {
			return fmt.Errorf("%w: message %d has the wrong checksum", ErrDamaged, next)
		}
		if err := read(e); err != nil {
			return err
		}
	}
}

func (l *Log) messagesFrom(ctx context.Context, sequence uint64) (jetstream.MessagesContext, error) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	consumer, err := streams.Reader(ctx, l.stream, sequence)
	if err != nil {
		return nil, err
	}
	return consumer.Messages(jetstream.PullMaxMessagesWithBytesLimit(streams.Batch(consumer, 1<<20), 16<<20))
}

// whyMissing tells apart the reasons that an entry was not delivered. If it is
// stored after all, the reason is the given one.
func (l *Log) whyMissing(ctx context.Context, sequence uint64, reason error) error {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	if data, err := l.Fetch(ctx, sequence); err != nil || data != nil {
		return errors.Join(reason, err)
	}
	state, err := l.State(ctx)
	switch {
	case err != nil:
		return err
	case sequence < state.FirstSeq || sequence > state.LastSeq:
		return ErrOvertaken
	}
	// Damage stops a process, so it takes more than one answer. A trim would have taken the first entry too.
	if first, err := l.Fetch(ctx, state.FirstSeq); err != nil || first == nil {
		return cmp.Or(err, ErrOvertaken)
	}
	return fmt.Errorf("%w: message %d is missing", ErrDamaged, sequence)
}
