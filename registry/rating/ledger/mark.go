package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/log"
	"github.com/caucus/caucus/internal/ratings"
	"github.com/caucus/caucus/registry/api"
)

// After a crash, NATS cuts a file off at its first damaged byte, and what is left
// looks like a whole log. So how far each log has reached is kept in another stream.

const marks api.Topic = "caucus.mark"

const markLayout = "1 %s %d" // the format, the log's id, and its last sequence

// setMark does not wait for an answer: a mark that is lost only leaves an older one.
func (l *Ledger) setMark() {
	_ = l.nc.Publish(marks.For(l.queue), fmt.Appendf(nil, markLayout, l.log.ID(), l.book.Last()))
}

// keepMarks creates their stream. Ratings work without it, so a failure only has it tried again.
func (l *Ledger) keepMarks(ctx context.Context) {
	if l.marking {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := log.Open(ctx, l.js, jetstream.StreamConfig{
		Name: ratings.MarksStream, Description: "Caucus: how far each log of ratings has reached",
		Subjects: []string{marks.For("*")}, MaxMsgsPerSubject: 1, Replicas: l.stream.Replicas,
	}, true)
	if l.marking = err == nil; !l.marking {
		l.markWarnings.Do(func() { l.logger.Warn("cannot keep marks, so a log that is cut short may go unnoticed", "error", err) })
	} else if l.book.Last() > 0 {
		l.setMark()
	}
}

// checkMark fails if the log, read to its end, is shorter than it once was.
func (l *Ledger) checkMark(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	stream, err := l.js.Stream(ctx, ratings.MarksStream)
	var mark *jetstream.RawStreamMsg
	if err == nil {
		mark, err = stream.GetLastMsgForSubject(ctx, marks.For(l.queue))
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	var id string
	var reached uint64
	if _, err := fmt.Sscanf(string(mark.Data), markLayout, &id, &reached); err != nil || id != l.log.ID() {
		return nil // it is a later release's, or an earlier stream's
	}
	state, err := l.log.State(ctx)
	if err == nil && state.LastSeq < reached {
		err = fmt.Errorf("%w: it has been cut short, from %d messages to %d", log.ErrDamaged, reached, state.LastSeq)
	}
	return err
}
