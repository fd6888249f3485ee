package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/segmentio/encoding/json" // which decodes a match in under half the time

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
)

// Allocations calls handle with each match that is sent to a datacenter, or to
// any if that is "*", until ctx ends, handle fails, or the NATS account has no room for the subscriber.
//
// The subscriber's name keeps its place: one that comes back gets all that it
// missed, and a new one all that is kept. Processes that share a name share the
// work. A match is repeated if its handler did not return, or if the news of
// that was lost, so a handler should know a repeat by its ID. With a fleet's
// credentials the name must be "fleet", and with a backend's it must not.
func (c *Client) Allocations(ctx context.Context, datacenter, subscriber string, handle func(api.Allocation) error) error {
	if !api.ValidName(subscriber) || !api.ValidName(datacenter) && datacenter != "*" {
		return fmt.Errorf("the names %q and %q must be letters, digits, - and _", datacenter, subscriber)
	}
	config := subscription(subscriber+"@"+strings.ToLower(strings.Trim(datacenter, "*")), api.Allocations.For(datacenter))
	js, err := access.Allocations(c.conn, config.Durable, datacenter)
	if err != nil {
		return err
	}
	return follow(ctx, c, js, api.AllocationStream, config, nil, handle)
}

func subscription(name, subject string) jetstream.ConsumerConfig {
	return jetstream.ConsumerConfig{Durable: name, FilterSubject: subject, AckWait: 10 * time.Second, MaxAckPending: 10_000}
}

// follow reads a stream through any outage. It tells waiting why it cannot yet, or if that
// is nil tells the connection's error handler, once the trouble has outlasted an election.
func follow[T any](ctx context.Context, c *Client, js jetstream.JetStream, stream string, config jetstream.ConsumerConfig, waiting func(error), handle func(T) error) error {
	const complainEvery = 15 * time.Second
	for quietSince := time.Now(); ctx.Err() == nil; {
		if c.conn.IsClosed() {
			return nats.ErrConnectionClosed
		}
		setup, cancel := context.WithTimeout(ctx, replyMargin)
		consumer, err := streams.Consumer(setup, js, stream, config)
		cancel()
		switch complain := c.conn.ErrorHandler(); {
		case err == nil:
			if err := consume(ctx, c, consumer, handle); err != nil {
				return err
			}
			quietSince = time.Now()
		case lasting(err):
			return err
		case waiting != nil:
			waiting(err)
		case complain != nil && time.Since(quietSince) > complainEvery:
			complain(c.conn, nil, err)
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
func consume[T any](ctx context.Context, c *Client, consumer jetstream.Consumer, handle func(T) error) error {
	const batch, quiet = 256, 2 * time.Second
	messages, err := consumer.Messages(jetstream.PullMaxMessages(streams.Batch(consumer, batch)), jetstream.PullExpiry(quiet), jetstream.PullHeartbeat(quiet/4))
	if err != nil {
		return nil
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for {
		msg, err := messages.Next()
		if err != nil {
			return nil
		}
		var message T
		if err := json.Unmarshal(msg.Data(), &message); err != nil {
			if report := c.conn.ErrorHandler(); report != nil {
				report(c.conn, nil, fmt.Errorf("passed over a message on %q: %w", msg.Subject(), err))
			}
		} else if err := handle(message); err != nil {
			return errors.Join(err, access.Nak(c.conn, msg))
		}
		_ = access.Ack(c.conn, msg) // if it is lost, the message is repeated
	}
}
