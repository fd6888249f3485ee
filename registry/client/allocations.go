package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/segmentio/encoding/json" // which decodes a match in under half the time

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
)

// Allocations calls handle with each match that is sent to a datacenter, or to
// any if that is "*", until ctx ends or handle fails.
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

// follow reads a stream through any outage. Waiting may be nil.
func follow[T any](ctx context.Context, c *Client, js jetstream.JetStream, stream string, config jetstream.ConsumerConfig, waiting func(error), handle func(T) error) error {
	for ctx.Err() == nil {
		if c.conn.IsClosed() {
			return nats.ErrConnectionClosed
		}
		setup, cancel := context.WithTimeout(ctx, replyMargin)
		consumer, err := js.CreateOrUpdateConsumer(setup, stream, config)
		// An error here is an outage, or a registry that has yet to make the stream.
		if cancel(); err == nil {
			if err := consume(ctx, c, consumer, handle); err != nil {
				return err
			}
		} else if waiting != nil {
			waiting(err)
		}
		retry.Sleep(ctx, backoff.First+retry.Jitter(backoff.Longest/4))
	}
	return ctx.Err()
}

// consume returns nil when the consumer may have been lost, and should be set up again.
func consume[T any](ctx context.Context, c *Client, consumer jetstream.Consumer, handle func(T) error) error {
	const batch, quiet = 256, 2 * time.Second
	messages, err := consumer.Messages(jetstream.PullMaxMessages(batch), jetstream.PullExpiry(quiet), jetstream.PullHeartbeat(quiet/4))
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
		if json.Unmarshal(msg.Data(), &message) == nil {
			if err := handle(message); err != nil {
				return errors.Join(err, access.Nak(c.conn, msg))
			}
		}
		_ = access.Ack(c.conn, msg) // if it is lost, the message is repeated
	}
}
