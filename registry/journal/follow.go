package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// ErrOvertaken means that the journal was trimmed or replaced under a reader.
// A new reader must start again.
var ErrOvertaken = errors.New("the journal has moved on from what was read")

// Follow reads pages until the leader has been silent for too long, and it is
// time to claim the next. It calls heard for each page that is written while it
// follows. With eager set, it does not wait for a leader that may be alive.
//
// After an error that is none of this package's, it may be called again.
func (s *Stream) Follow(ctx context.Context, r *Reader, eager bool, heard func()) error {
	asking, cancel := context.WithTimeout(ctx, attemptTimeout)
	state, err := s.state(asking)
	cancel()
	switch {
	case errors.Is(err, errReplaced) || err == nil && state.LastSeq < r.Sequence():
		return ErrOvertaken
	case err != nil:
		return err
	case state.LastSeq == 0:
		return nil
	case state.Msgs == 0:
		return fmt.Errorf("%w: all %d pages have been deleted", ErrDamaged, state.LastSeq)
	}

	pages, stop, err := s.pagesAfter(ctx, r.Sequence())
	if err != nil {
		return err
	}
	defer stop()
	for {
		caughtUp, patience := r.Sequence() >= state.LastSeq, lease
		if caughtUp {
			if patience = r.Patience(); eager || patience == 0 {
				return nil
			}
		}
		msg, err := pages.Next(jetstream.NextMaxWait(patience))
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && caughtUp:
			return nil
		case err != nil:
			return s.whyMissing(ctx, r.Sequence()+1, err)
		}
		if err := s.read(ctx, r, msg); err != nil {
			return err
		}
		if caughtUp {
			heard()
		}
	}
}

func (s *Stream) pagesAfter(ctx context.Context, sequence uint64) (jetstream.MessagesContext, func(), error) {
	creating, cancel := context.WithTimeout(ctx, 2*attemptTimeout)
	defer cancel()
	consumer, err := s.stream.CreateConsumer(creating, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: sequence + 1,
		AckPolicy: jetstream.AckNonePolicy, Replicas: 1, MemoryStorage: true, InactiveThreshold: 10 * time.Second,
	})
	if err != nil {
		return nil, nil, err
	}
	pages, err := consumer.Messages(jetstream.PullMaxBytes(16 << 20))
	if err != nil {
		return nil, nil, err
	}
	unwatch := context.AfterFunc(ctx, pages.Stop)
	return pages, func() { unwatch(); pages.Stop() }, nil
}

func (s *Stream) read(ctx context.Context, r *Reader, msg jetstream.Msg) error {
	meta, err := msg.Metadata()
	if err != nil {
		return err
	}
	// The first page delivered to a new reader must be the stream's first.
	if next := r.Sequence() + 1; meta.Sequence.Stream != next && (next > 1 || meta.Sequence.Consumer != 1) {
		return s.whyMissing(ctx, next, errors.New("a page was lost on its way"))
	}
	return r.Read(meta.Sequence.Stream, msg.Data())
}

// whyMissing tells apart the reasons that a page was not delivered. If it is
// stored after all, the reason is the given one.
func (s *Stream) whyMissing(ctx context.Context, sequence uint64, reason error) error {
	ctx, cancel := context.WithTimeout(ctx, 2*attemptTimeout)
	defer cancel()
	page, err := s.fetch(ctx, sequence)
	if err != nil || page != nil {
		return errors.Join(reason, err)
	}
	switch state, err := s.state(ctx); {
	case errors.Is(err, errReplaced) || err == nil && (sequence < state.FirstSeq || sequence > state.LastSeq):
		return ErrOvertaken
	case err != nil:
		return err
	}
	return fmt.Errorf("%w: page %d is missing", ErrDamaged, sequence)
}
