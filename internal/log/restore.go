package log

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A restore freezes a stream, deletes it and fills a new one, under the processes that use it.

// ErrRestoring means that a log cannot be used until a restore has finished.
var ErrRestoring = errors.New("a restore from a backup has not finished")

const (
	restoringSubject = "caucus.restoring."
	// These are keys of a stream's metadata.
	restoreID, restoreEnd, firstCreated = "caucus.restore", "caucus.restore-end", "caucus.created"
)

// FrozenSize is the limit on a message's size by which a stream is frozen. Unlike a seal, it can be lifted.
const FrozenSize = 1

// Reserve keeps [Open] from creating a stream, until release is called or the
// connection ends. The channel yields once a writer has been turned away.
func Reserve(conn *nats.Conn, stream string) (noticed <-chan struct{}, release func(), err error) {
	asked := make(chan struct{}, 1)
	sub, err := conn.Subscribe(restoringSubject+stream, func(msg *nats.Msg) {
		if msg.Respond(nil) == nil && len(asked) == 0 {
			asked <- struct{}{}
		}
	})
	if err != nil {
		return nil, nil, err
	}
	return asked, func() { _ = sub.Unsubscribe() }, conn.Flush() // unsubscribing fails only if it is over already
}

func reserved(ctx context.Context, conn *nats.Conn, stream string) bool {
	// Whoever watches every subject turns the usual "no responders" into silence.
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	_, err := conn.RequestWithContext(ctx, restoringSubject+stream, nil)
	return err == nil
}

// RestoreMetadata marks a stream as a restored one, which is whole once it has this sequence.
func RestoreMetadata(last uint64) map[string]string {
	return map[string]string{restoreID: rand.Text(), restoreEnd: fmt.Sprint(last)}
}

// CopyMetadata marks a stream as the same log as this one, which is whole once it has all that this has.
func CopyMetadata(of *jetstream.StreamInfo) map[string]string {
	metadata := map[string]string{}
	maps.Copy(metadata, of.Config.Metadata)
	metadata[firstCreated] = Created(of).Format(time.RFC3339Nano)
	if !HalfRestored(of) {
		metadata[restoreEnd] = fmt.Sprint(of.State.LastSeq)
	}
	return metadata
}

// Created returns when a stream was made, or the one of which it is a copy.
func Created(stream *jetstream.StreamInfo) time.Time {
	if first, err := time.Parse(time.RFC3339Nano, stream.Config.Metadata[firstCreated]); err == nil {
		return first
	}
	return stream.Created
}

// IsCopy reports whether a stream was made with the [CopyMetadata] of another, as that is now.
func IsCopy(stream, of *jetstream.StreamInfo) bool {
	return idOf(stream) == idOf(of) && stream.Config.Metadata[restoreEnd] == CopyMetadata(of)[restoreEnd]
}

// Restored reports whether the stream came from a backup, and so outranks what a reader remembers of an earlier one.
func (l *Log) Restored() bool { return l.Opened.Config.Metadata[restoreID] != "" }

// HalfRestored reports whether a stream has less than it was to be filled with.
func HalfRestored(stream *jetstream.StreamInfo) bool {
	last, err := strconv.ParseUint(stream.Config.Metadata[restoreEnd], 10, 64)
	return err == nil && stream.State.LastSeq < last
}
