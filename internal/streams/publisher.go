package streams

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/retry"
)

// A stream with one replica is flushed after each message, or once after an atomic batch of them.
// One with more is flushed for as many as are waiting, and has no use for batches.

const (
	// MostAtOnce is the largest batch that a server takes by default.
	MostAtOnce = 1000
	// fewestInBatch is where a batch begins to pay, as the server flushes several times to set one up.
	fewestInBatch = 16
	// batchEvery is how long messages gather under load.
	batchEvery = 50 * time.Millisecond
	// askEvery is how long the stream's config is believed, or its refusal of a batch.
	askEvery   = 10 * time.Second
	askTimeout = time.Second
)

// A Message has an id, by which its stream knows a repeat.
type Message struct {
	Subject, ID, Data string
	// InPlace says that it is only ever repeated among the same neighbours. See [Publisher.Append].
	InPlace bool
}

// A Publisher stores messages in one stream, with as few flushes as that allows. It is for one goroutine.
type Publisher struct {
	JetStream jetstream.JetStream // with a timeout for asynchronous publishing
	Stream    string

	batches   bool      // it sends them
	unbatched bool      // the stream is known to take none
	asked     time.Time // about that
	repeating bool      // the stream already had what was last appended

	// A round begins with a message, and lasts batchEvery.
	roundEnds time.Time
	inRound   int
}

// Gather waits for more messages than these, if they come fast enough to fill a batch.
func (p *Publisher) Gather(ctx context.Context, waiting int) {
	if p.inRound >= fewestInBatch && waiting < MostAtOnce && p.takesBatches(ctx) {
		retry.Sleep(ctx, time.Until(p.roundEnds))
	}
}

// Publish tries each message once, in order, and returns why each that failed did. Any of those may have been stored.
func (p *Publisher) Publish(ctx context.Context, messages []Message) []error {
	if settled, err := p.publishTogether(ctx, messages); settled {
		return slices.Repeat([]error{err}, len(messages))
	}
	return p.publishSingly(ctx, messages)
}

// publishTogether reports false if it has stored none, and they should go one by one.
func (p *Publisher) publishTogether(ctx context.Context, messages []Message) (settled bool, err error) {
	if now := time.Now(); !now.Before(p.roundEnds) {
		p.roundEnds, p.inRound = now.Add(batchEvery), 0
	}
	p.inRound += len(messages)
	if len(messages) < fewestInBatch || !p.takesBatches(ctx) {
		return false, nil
	}
	if err = p.publishBatch(ctx, messages); codeOf(err) == 0 && !errors.Is(err, nats.ErrMaxPayload) {
		return true, err
	}
	// One message that is a repeat, or too large, has a whole batch refused. Alone, it harms no other.
	p.batches = codeOf(err) == repeatInBatch
	return false, nil
}

func (p *Publisher) publishSingly(ctx context.Context, messages []Message) []error {
	acks, failures := make([]jetstream.PubAckFuture, len(messages)), make([]error, len(messages))
	for i, m := range messages {
		acks[i], failures[i] = p.send(m.withID())
	}
	for i, ack := range acks {
		if failures[i] == nil {
			_, failures[i] = await(ctx, ack)
		}
	}
	return failures
}

func (p *Publisher) takesBatches(ctx context.Context) bool {
	if time.Since(p.asked) > askEvery {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		stream, err := p.JetStream.Stream(ctx, p.Stream)
		if p.asked = time.Now(); err == nil {
			p.batches = stream.CachedInfo().Config.AllowAtomicPublish && stream.CachedInfo().Config.Replicas == 1
			p.unbatched = !p.batches
		}
	}
	return p.batches
}

func (p *Publisher) publishBatch(ctx context.Context, messages []Message) error {
	id, place, batch := []string{""}, []string{""}, []string{rand.Text()[:10]} // the last is stored with every message
	msg := &nats.Msg{Header: nats.Header{batchHeader: batch, "Nats-Batch-Sequence": place}}
	if messages[0].InPlace {
		msg.Header.Set(lengthHeader, strconv.Itoa(len(messages)))
	}
	numbered := func(i int) *nats.Msg { // one will do, as the connection copies what it is given
		m := &messages[i]
		msg.Subject, msg.Data, id[0], place[0] = m.Subject, append(msg.Data[:0], m.Data...), m.ID, strconv.Itoa(i+1)
		if msg.Header[jetstream.MsgIDHeader] = id; i > 0 && m.InPlace && messages[0].InPlace {
			delete(msg.Header, jetstream.MsgIDHeader)
		}
		return msg
	}
	last := len(messages) - 1
	for i := range last {
		if err := p.JetStream.Conn().PublishMsg(numbered(i)); err != nil {
			return err
		}
		delete(msg.Header, lengthHeader)
	}
	commit := numbered(last)
	commit.Header.Set("Nats-Batch-Commit", "1")
	_, err := p.store(ctx, commit)
	return err
}

func (m Message) withID() *nats.Msg {
	return &nats.Msg{Subject: m.Subject, Data: []byte(m.Data), Header: nats.Header{jetstream.MsgIDHeader: {m.ID}}}
}

func (p *Publisher) send(msg *nats.Msg) (jetstream.PubAckFuture, error) {
	return p.JetStream.PublishMsgAsync(msg, jetstream.WithRetryAttempts(0))
}

func (p *Publisher) store(ctx context.Context, msg *nats.Msg) (*jetstream.PubAck, error) {
	ack, err := p.send(msg)
	if err != nil {
		return nil, err
	}
	return await(ctx, ack)
}

func await(ctx context.Context, ack jetstream.PubAckFuture) (*jetstream.PubAck, error) {
	select {
	case stored := <-ack.Ok():
		return stored, nil
	case err := <-ack.Err():
		return nil, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
