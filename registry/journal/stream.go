package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/api"
)

const (
	topic api.Topic = "caucus.journal"

	// attemptTimeout is short so that a write goes through soon after the stream
	// elects a leader. Repeating one that was only slow does no harm.
	attemptTimeout = 500 * time.Millisecond
	retryPause     = 50 * time.Millisecond
)

// ErrFenced means that someone else wrote the page: they lead now.
var ErrFenced = errors.New("another leader has written to the journal")

// errMoved is a store's answer when its last page is not the one expected.
var errMoved = errors.New("the journal does not end where expected")

// A store holds a journal's pages. Any call may fail after taking effect.
type store interface {
	// append stores a page at this sequence, if that is the next, or returns errMoved.
	append(ctx context.Context, sequence uint64, data []byte) error
	// fetch returns a page, or nil if there is none at this sequence.
	fetch(ctx context.Context, sequence uint64) ([]byte, error)
	last(ctx context.Context) (uint64, error)
}

// try makes one attempt at a write. After any error but ErrFenced, nobody knows
// whether the page is stored, and the only safe course is to try again.
func try(ctx context.Context, s store, page *Page) error {
	if err := s.append(ctx, page.Sequence, page.Data); !errors.Is(err, errMoved) {
		return err
	}
	// Perhaps an earlier attempt got through, and its acknowledgement did not.
	last, err := s.last(ctx)
	if err != nil {
		return err
	}
	if last == page.Sequence-1 {
		return errMoved // a write is still on its way to the replicas
	}
	stored, err := s.fetch(ctx, page.Sequence)
	if err == nil && !bytes.Equal(stored, page.Data) {
		return ErrFenced
	}
	return err
}

// StreamName returns the name of the JetStream stream that holds a shard's journal.
func StreamName(shard string) string { return "CAUCUS_JOURNAL_" + strings.ToUpper(shard) }

// A Stream is one shard's journal in JetStream.
type Stream struct {
	js      jetstream.JetStream
	stream  jetstream.Stream
	created time.Time // tells it from a successor of the same name
	subject string
	log     *slog.Logger
}

// Open finds a shard's journal, or creates it. It changes nothing in one that exists.
func Open(ctx context.Context, js jetstream.JetStream, shard string, replicas int, log *slog.Logger) (*Stream, error) {
	stream, err := js.Stream(ctx, StreamName(shard))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = js.CreateStream(ctx, jetstream.StreamConfig{
			Name:        StreamName(shard),
			Description: "The tickets of one Caucus shard",
			Subjects:    []string{topic.For(shard)},
			Replicas:    replicas,
			Discard:     jetstream.DiscardNew, // under any limit, refuse a page rather than lose one
		})
	}
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", StreamName(shard), err)
	}
	return &Stream{js: js, stream: stream, created: stream.CachedInfo().Created, subject: topic.For(shard), log: log}, nil
}

// Commit stores a page, however long that takes. It fails only if ctx ends, with
// [ErrFenced], or on a server that takes no message so large.
func (s *Stream) Commit(ctx context.Context, page *Page) error {
	for attempts := 1; ; attempts++ {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := try(attempt, s, page)
		cancel()
		if err == nil || errors.Is(err, ErrFenced) || errors.Is(err, nats.ErrMaxPayload) {
			return err
		}
		if attempts%100 == 3 {
			s.log.Warn("cannot write the journal; still trying", "error", err)
		}
		if !retry.Sleep(ctx, retryPause) {
			return ctx.Err()
		}
	}
}

// Trim deletes the pages before this sequence.
func (s *Stream) Trim(ctx context.Context, sequence uint64) error {
	return s.stream.Purge(ctx, jetstream.WithPurgeSequence(sequence))
}

func (s *Stream) append(ctx context.Context, sequence uint64, data []byte) error {
	_, err := s.js.PublishMsg(ctx, &nats.Msg{Subject: s.subject, Data: data},
		jetstream.WithExpectLastSequence(sequence-1), jetstream.WithRetryAttempts(0))

	const wrongSequenceReplicated = 10164
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	if refused && (refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || refusal.ErrorCode == wrongSequenceReplicated) {
		return errMoved
	}
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		if _, gone := s.state(ctx); errors.Is(gone, ErrFenced) {
			return gone
		}
	}
	return err
}

func (s *Stream) fetch(ctx context.Context, sequence uint64) ([]byte, error) {
	msg, err := s.stream.GetMsg(ctx, sequence)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return msg.Data, nil
}

func (s *Stream) last(ctx context.Context) (uint64, error) {
	state, err := s.state(ctx)
	return state.LastSeq, err
}

// errReplaced fences a leader just as a rival does: it must start again.
var errReplaced = fmt.Errorf("the journal's stream was deleted (%w)", ErrFenced)

func (s *Stream) state(ctx context.Context) (jetstream.StreamState, error) {
	// A stream's handle is not safe for concurrent use once it refreshes its info.
	stream, err := s.js.Stream(ctx, s.stream.CachedInfo().Config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) || err == nil && !stream.CachedInfo().Created.Equal(s.created) {
		return jetstream.StreamState{}, errReplaced
	}
	if err != nil {
		return jetstream.StreamState{}, err
	}
	return stream.CachedInfo().State, nil
}
