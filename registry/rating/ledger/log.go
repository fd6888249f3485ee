package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/rating"
)

const (
	formatHeader = "Caucus-Format"
	format       = "1"

	records api.Topic = "caucus.ledger"

	patience = 5 * time.Second // with any one call to JetStream
)

var errUnreadable = errors.New("the stream is left untouched")

// A record is one message of the log. It holds ratings as they became, and not
// the results that led to them, so a later formula can read an earlier log.
type record struct {
	Players []entry       `json:"players,omitempty"`
	Matches []counted     `json:"matches,omitempty"`
	Played  []float64     `json:"played,omitempty"` // seats to add
	Seats   *rating.Seats `json:"seats,omitempty"`  // seats to replace all earlier ones
}

type entry struct {
	Player    string  `json:"p"`
	Skill     float64 `json:"s"`
	Deviation float64 `json:"d"`
	Matches   int     `json:"m"`
}

// counted is a match whose result is in the ratings, and which one it was in order.
type counted struct {
	Key    matchKey `json:"k"`
	Number int      `json:"n"`
}

func (r *record) entries() int {
	if r.Seats != nil {
		return 1
	}
	return len(r.Players) + len(r.Matches)
}

// A log is the stream of one queue's records.
type log struct {
	js     jetstream.JetStream
	config jetstream.StreamConfig
	stream jetstream.Stream
	last   uint64 // the sequence of the last record read or written
}

func streamConfig(queue string, replicas int) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:        "CAUCUS_RATINGS_" + strings.ToLower(queue),
		Description: "Caucus: the ratings of one queue",
		Subjects:    []string{records.For(queue)},
		Storage:     jetstream.FileStorage,
		Replicas:    replicas,
	}
}

// append writes r, provided that the log has no record that was not read.
func (l *log) append(ctx context.Context, r *record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	msg := &nats.Msg{Subject: l.config.Subjects[0], Header: nats.Header{formatHeader: {format}}, Data: data}
	ack, err := l.js.PublishMsg(ctx, msg, jetstream.WithExpectLastSequence(l.last))
	if err == nil {
		l.last = ack.Sequence
	}
	return err
}

// read applies every record not yet seen. It reports whether the stream has lost
// those that were.
func (l *log) read(ctx context.Context, apply func(*record)) (lost bool, err error) {
	for {
		if err := l.open(ctx); err != nil {
			return lost, err
		}
		state := l.stream.CachedInfo().State
		switch {
		case state.Msgs == 0:
			lost, l.last = lost || l.last > 0, state.LastSeq
			return lost, nil
		case state.LastSeq == l.last:
			return lost, nil
		case state.LastSeq < l.last:
			lost, l.last = true, 0
		}
		if err := l.readTo(ctx, state.LastSeq, apply); err != nil {
			return lost, err
		}
	}
}

func (l *log) open(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	stream, err := l.js.Stream(ctx, l.config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = l.js.CreateStream(ctx, l.config)
	}
	if err == nil {
		l.stream = stream
	}
	return err
}

func (l *log) readTo(ctx context.Context, end uint64, apply func(*record)) error {
	consumer, err := l.stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       l.last + 1,
		InactiveThreshold: 2 * patience,
		MaxResetAttempts:  1,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(8 << 20))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()

	for l.last < end {
		msg, err := messages.Next(jetstream.NextMaxWait(patience))
		if err != nil {
			return err
		}
		meta, err := msg.Metadata()
		if err != nil {
			return err
		}
		r, err := decode(msg)
		if err != nil {
			return fmt.Errorf("message %d of %s %w; %w", meta.Sequence.Stream, l.config.Name, err, errUnreadable)
		}
		apply(r)
		l.last = meta.Sequence.Stream
	}
	return nil
}

func decode(msg jetstream.Msg) (*record, error) {
	if got := msg.Headers().Get(formatHeader); got != format {
		return nil, fmt.Errorf("has format %q, and this release reads only %q", got, format)
	}
	var r record
	if err := json.Unmarshal(msg.Data(), &r); err != nil {
		return nil, fmt.Errorf("is damaged: %w", err)
	}
	return &r, nil
}

// dropBefore deletes the records before a sequence.
func (l *log) dropBefore(ctx context.Context, sequence uint64) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return l.stream.Purge(ctx, jetstream.WithPurgeSequence(sequence))
}
