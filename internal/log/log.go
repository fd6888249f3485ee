// Package log is a fenced log in a JetStream stream: an entry is stored only if
// it directly follows the last one that its writer knew of. A reader gets every
// entry in order, or an error that says why not.
//
// It knows nothing of what an entry means.
package log

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/streams"
)

// Any other error from this package may pass, and the call can be repeated.
var (
	ErrMoved     = errors.New("the stream does not end where expected")
	ErrFenced    = errors.New("another leader has written to the stream")
	ErrOvertaken = errors.New("the stream has moved on from what was read")
	ErrDamaged   = errors.New("the stream is damaged")

	// errReplaced stops a writer just as a rival does, and a reader as a trim does.
	errReplaced = fmt.Errorf("the stream was deleted (%w; %w)", ErrFenced, ErrOvertaken)
)

// An entry without a checksum header, as aa5b86f wrote them, is taken as it is.
const formatHeader, checksumHeader = "Caucus-Format", "Caucus-Checksum"

// An Entry is one message of a log.
type Entry struct {
	Sequence uint64
	Format   string // empty if Data holds its own format and [Checksum]
	Data     []byte
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum returns the CRC-32C of data.
func Checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

func (e Entry) checksum() string { return fmt.Sprintf("%d:%08x", e.Sequence, Checksum(e.Data)) }

// A Store holds entries. Any call may fail after taking effect.
type Store interface {
	// Append stores an entry if its sequence is the next, or returns ErrMoved.
	Append(ctx context.Context, e Entry) error
	// Fetch returns an entry's data, or nil if there is none at this sequence.
	Fetch(ctx context.Context, sequence uint64) ([]byte, error)
	State(ctx context.Context) (jetstream.StreamState, error)
}

// Try is an Append that can be repeated. After any error but ErrFenced, nobody
// knows whether the entry is stored, and the only safe course is to try again.
func Try(ctx context.Context, s Store, e Entry) error {
	if err := s.Append(ctx, e); !errors.Is(err, ErrMoved) {
		return err
	}
	// Perhaps an earlier attempt got through, and its acknowledgement did not.
	state, err := s.State(ctx)
	if err != nil {
		return err
	}
	if state.LastSeq == e.Sequence-1 {
		return ErrMoved // a write is still on its way to the replicas
	}
	stored, err := s.Fetch(ctx, e.Sequence)
	if err == nil && !bytes.Equal(stored, e.Data) {
		return ErrFenced
	}
	return err
}

// A Log is a [Store] in one stream. It fences only with one write in flight.
type Log struct {
	js     jetstream.JetStream
	stream jetstream.Stream
	Opened *jetstream.StreamInfo // the stream as it was found
}

// Open finds a stream, whose config it never changes. It creates a missing one if asked to.
func Open(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig, create bool) (*Log, error) {
	stream, err := streams.Current(ctx, js, config.Name)
	if create && errors.Is(err, jetstream.ErrStreamNotFound) {
		if reserved(ctx, js.Conn(), config.Name) {
			return nil, ErrRestoring
		}
		config.Discard = jetstream.DiscardNew // under any limit, refuse an entry rather than lose one
		stream, err = js.CreateStream(ctx, config)
	}
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", config.Name, err)
	}
	if HalfRestored(stream.CachedInfo()) || stream.CachedInfo().Config.MaxMsgSize == FrozenSize {
		_ = create && reserved(ctx, js.Conn(), config.Name) // which tells the restore that its writer has stopped
		return nil, ErrRestoring
	}
	return &Log{js, stream, stream.CachedInfo()}, nil
}

// ID tells the stream from any other that has had its name.
func (l *Log) ID() string { return idOf(l.Opened) }

func idOf(stream *jetstream.StreamInfo) string {
	return fmt.Sprint(Created(stream).UnixNano(), stream.Config.Metadata[restoreID]) // a restore may keep the time
}

// Append implements [Store].
func (l *Log) Append(ctx context.Context, e Entry) error {
	msg := &nats.Msg{Subject: l.Opened.Config.Subjects[0], Data: e.Data}
	if e.Format != "" {
		msg.Header = nats.Header{formatHeader: {e.Format}, checksumHeader: {e.checksum()}}
	}
	_, err := l.js.PublishMsg(ctx, msg, jetstream.WithExpectLastSequence(e.Sequence-1), jetstream.WithRetryAttempts(0))

	const wrongSequenceReplicated = 10164
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	if refused && (refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || refusal.ErrorCode == wrongSequenceReplicated) {
		return ErrMoved
	}
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		if _, gone := l.State(ctx); errors.Is(gone, ErrFenced) {
			return gone
		}
	}
	return streams.Explain(err)
}

// Fetch implements [Store].
func (l *Log) Fetch(ctx context.Context, sequence uint64) ([]byte, error) {
	msg, err := l.stream.GetMsg(ctx, sequence)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return msg.Data, nil
}

// State implements [Store]. It fails once the stream has been deleted, even if another has its name.
func (l *Log) State(ctx context.Context) (jetstream.StreamState, error) {
	// A stream's handle is not safe for concurrent use once it refreshes its info.
	stream, err := streams.Current(ctx, l.js, l.Opened.Config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) || err == nil && idOf(stream.CachedInfo()) != l.ID() {
		return jetstream.StreamState{}, errReplaced
	}
	if err != nil {
		return jetstream.StreamState{}, err
	}
	return stream.CachedInfo().State, nil
}

// Trim deletes the entries before this sequence.
func (l *Log) Trim(ctx context.Context, sequence uint64) error {
	return l.stream.Purge(ctx, jetstream.WithPurgeSequence(sequence))
}
