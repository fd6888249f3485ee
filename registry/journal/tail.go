package journal

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/log"
)

// A leader signs each page with its name, which ends in a slash and its term.
// It may add a tab and a note, with no tab or slash in it, for other shards and
// for its successors.

// Signature joins a leader's name and its note.
func Signature(leader, note string) string { return leader + "\t" + note }

func splitSignature(signature string) (leader, note string) {
	if i := strings.LastIndexAny(signature, "\t/"); i >= 0 && signature[i] == '\t' {
		return signature[:i], signature[i+1:]
	}
	return signature, ""
}

// A Tail is what the last page of a journal says of its writer. Its zero value is that of an empty journal.
type Tail struct {
	Sequence     uint64
	Leader, Note string
	header       header
}

// Shards returns the shards that have a journal.
func Shards(ctx context.Context, js jetstream.JetStream) (shards []string, _ error) {
	streams := js.StreamNames(ctx)
	for stream := range streams.Name() {
		if shard, ok := strings.CutPrefix(stream, StreamName("")); ok {
			shards = append(shards, strings.ToLower(shard))
		}
	}
	return shards, streams.Err()
}

// ReadTail reads the last page of a shard's journal, if it has one. Of a page that it cannot open, it gives only the sequence.
func ReadTail(ctx context.Context, js jetstream.JetStream, shard string) (Tail, error) {
	stream, err := js.Stream(ctx, StreamName(shard))
	var last *jetstream.RawStreamMsg
	if err == nil {
		last, err = stream.GetLastMsgForSubject(ctx, topic.For(shard))
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrMsgNotFound) {
		return Tail{}, nil
	} else if err != nil {
		return Tail{}, err
	}
	tail := Tail{Sequence: last.Sequence}
	if h, _, err := open(last.Data); err == nil {
		tail.header = h
		tail.Leader, tail.Note = splitSignature(h.leader)
	}
	return tail, nil
}

// Amend changes the note of a shard that seems to have no leader, by writing an
// empty page after its tail. If it has a leader after all, one of the two is fenced.
func Amend(ctx context.Context, js jetstream.JetStream, shard string, tail Tail, note string) error {
	stored, err := log.Open(ctx, js, jetstream.StreamConfig{Name: StreamName(shard)}, false)
	if err != nil {
		return err
	}
	h := header{int64(tail.Sequence + 1), Signature(tail.Leader, note), tail.header.at, tail.header.marks & Resigning}
	return stored.Append(ctx, log.Entry{Sequence: tail.Sequence + 1, Data: seal([]byte{Format}, h)})
}
