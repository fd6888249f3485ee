package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/segmentio/encoding/json" // which decodes a match in under half the time

	"github.com/caucus/caucus/internal/gaps"
	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/access"
)

func subscription(name, subject string) jetstream.ConsumerConfig {
	return jetstream.ConsumerConfig{Durable: name, FilterSubject: subject, AckWait: 10 * time.Second, MaxAckPending: 10_000}
}

// A feed is a stream of events or of allocations, on its way to a handler.
type feed[T any] struct {
	*Client
	js     jetstream.JetStream
	stream string
	config jetstream.ConsumerConfig
	// waiting is told why the stream cannot be read yet. If it is nil the
	// connection's error handler is, once the trouble has outlasted an election.
	waiting func(error)
	handle  func(T) error
	lost    func(gaps.Gap) error
}

// follow reads through any outage.
func (f feed[T]) follow(ctx context.Context) error {
	const complainEvery = 15 * time.Second
	missed := gaps.NewReader(f.conn, f.stream, f.config.Durable)
	defer missed.Leave(ctx)
	for quietSince := time.Now(); ctx.Err() == nil; {
		if f.conn.IsClosed() {
			return nats.ErrConnectionClosed
		}
		setup, cancel := context.WithTimeout(ctx, replyMargin)
		consumer, err := streams.Consumer(setup, f.js, f.stream, f.config)
		cancel()
		switch {
		case err == nil:
			if err := f.consume(ctx, consumer, missed); err != nil {
				return err
			}
			quietSince = time.Now()
		case lasting(err):
			return err
		case f.waiting != nil:
			f.waiting(err)
		case time.Since(quietSince) > complainEvery:
			f.complain(err)
			quietSince = time.Now()
		}
		retry.Sleep(ctx, backoff.First+retry.Jitter(backoff.Longest/4))
	}
	return ctx.Err()
}

// lasting tells a refusal from an outage, or from a registry that has yet to make the stream.
func lasting(err error) bool {
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	return errors.Is(err, streams.ErrLimit) || refused && refusal.Code == http.StatusForbidden
}

// consume returns nil when the consumer may have been lost, and should be set up again.
func (f feed[T]) consume(ctx context.Context, consumer jetstream.Consumer, missed *gaps.Reader) (err error) {
	if consumer.CachedInfo().NumPending == 0 { // the first batch may be long in coming
		err = missed.Check(ctx, nil, f.lost)
	}
	for size, more := leastPull, true; more && err == nil && ctx.Err() == nil; {
		p, began := pull{size: streams.Batch(consumer, size)}, time.Now()
		more, err = f.readBatch(ctx, consumer, missed, &p)
		size = p.nextSize(time.Since(began))
	}
	return err
}

// readBatch handles each message of one pull as it comes, and reports whether the pull ended well.
func (f feed[T]) readBatch(ctx context.Context, consumer jetstream.Consumer, missed *gaps.Reader, p *pull) (more bool, _ error) {
	const lasts, inFlight = 2 * time.Second, 50 * time.Millisecond
	pulling, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	stopSoon := func() { time.AfterFunc(inFlight, stop) } // so that what is on its way can be given back too
	defer context.AfterFunc(ctx, stopSoon)()
	batch, err := consumer.Fetch(p.size, jetstream.FetchContext(expiring{pulling, time.Now().Add(lasts)}), jetstream.FetchHeartbeat(lasts/4))
	if err != nil {
		return false, nil
	}
	msg := <-batch.Messages()
	if msg != nil || batch.Error() == nil {
		err = missed.Check(ctx, msg, f.lost)
	}
	for ; msg != nil && err == nil && ctx.Err() == nil; msg = <-batch.Messages() {
		if err = f.deliver(msg); err != nil {
			break
		}
		_ = access.Ack(f.conn, msg) // if it is lost, the message is repeated
		missed.Handled(msg)
		p.messages, p.bytes = p.messages+1, p.bytes+len(msg.Data())
	}
	var left []jetstream.Msg
	for stopSoon(); msg != nil; msg = <-batch.Messages() {
		left = append(left, msg)
	}
	if len(left) > 0 {
		f.giveBack(context.WithoutCancel(ctx), consumer, left)
	}
	return batch.Error() == nil, err
}

// giveBack has the next reader begin with some messages. If that fails, they are repeated later.
func (f feed[T]) giveBack(ctx context.Context, consumer jetstream.Consumer, messages []jetstream.Msg) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	// This has the server forget the pull that has ended. Each message that it tried to send there would go to the back.
	_, _ = consumer.Info(ctx)
	for _, msg := range messages {
		_ = access.Nak(f.conn, msg)
	}
}

// expiring has the server end a pull. A real deadline would drop the messages that were then on their way.
type expiring struct {
	context.Context
	at time.Time
}

func (e expiring) Deadline() (time.Time, bool) { return e.at, true }

func (f feed[T]) deliver(msg jetstream.Msg) error {
	var message T
	if err := json.Unmarshal(msg.Data(), &message); err != nil {
		f.complain(fmt.Errorf("passed over a message on %q: %w", msg.Subject(), err))
		return nil
	}
	return f.handle(message)
}

func (c *Client) complain(err error) {
	if handle := c.conn.ErrorHandler(); handle != nil {
		handle(c.conn, nil, err)
	}
}
