package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/log"
	"github.com/caucus/caucus/registry/api"
)

// After a crash, NATS cuts a file off at its first damaged byte, and what is left
// looks like a whole log. So how far each log has reached is kept in another stream.

const marks api.Topic = "caucus.mark"

const markLayout = "1 %s %d" // the format, the log's id, and its last sequence

// setMark does not wait for an answer: a mark that is lost only leaves an older one.
func (s *Store) setMark() {
	_ = s.nc.Publish(marks.For(s.queue), fmt.Appendf(nil, markLayout, s.log.ID(), s.book.Last()))
}

// keepMarks creates their stream. Ratings work without it, so a failure only has it tried again.
func (s *Store) keepMarks(ctx context.Context) {
	if s.marking {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := log.Open(ctx, s.js, jetstream.StreamConfig{
		Name: MarksStream, Description: "Caucus: how far each log of ratings has reached",
		Subjects: []string{marks.For("*")}, MaxMsgsPerSubject: 1, Replicas: s.stream.Replicas,
	}, true)
	if s.marking = err == nil; !s.marking {
		s.markWarnings.Do(func() { s.logger.Warn("cannot keep marks, so a log that is cut short may go unnoticed", "error", err) })
	} else if s.book.Last() > 0 {
		s.setMark()
	}
}

// checkMark fails if the log, read to its end, is shorter than it once was.
func (s *Store) checkMark(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	stream, err := s.js.Stream(ctx, MarksStream)
	var mark *jetstream.RawStreamMsg
	if err == nil {
		mark, err = stream.GetLastMsgForSubject(ctx, marks.For(s.queue))
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	var id string
	var reached uint64
	if _, err := fmt.Sscanf(string(mark.Data), markLayout, &id, &reached); err != nil || id != s.log.ID() {
		return nil // it is a later release's, or an earlier stream's
	}
	state, err := s.log.State(ctx)
	if err == nil && state.LastSeq < reached {
		err = fmt.Errorf("%w: it has been cut short, from %d messages to %d", log.ErrDamaged, reached, state.LastSeq)
	}
	return err
}
