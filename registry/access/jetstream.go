package access

import (
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/api"
)

// Domain has a connection use the JetStream of another domain, as it must behind a leaf
// node. One with a token needs none, since it reaches JetStream by way of the gate.
func Domain(name string) nats.Option { return streams.InDomain(name) }

// MayConsume reports whether the identity may read a datacenter's allocations
// through the durable consumer with this name. A fleet has two, so that it
// cannot use up the server's: "fleet-DATACENTER" for its manager, and
// "fleet@DATACENTER". A backend has any other that is "NAME@DATACENTER", where
// no datacenter, or "*" here, means all.
func (id Identity) MayConsume(consumer, datacenter string) bool {
	subscriber, named, _ := strings.Cut(consumer, "@")
	switch id.Role {
	case Fleet:
		return datacenter == id.Name && (consumer == "fleet-"+id.Name || consumer == "fleet@"+id.Name)
	case Backend:
		return subscriber != consumer && subscriber != "fleet" && named == strings.Trim(datacenter, "*")
	default:
		return false
	}
}

// Allocations returns JetStream as a connection can reach it to read a
// datacenter's allocations through this consumer: on a secured registry, by way
// of the gate. Acknowledge each with [Ack].
func Allocations(conn *nats.Conn, consumer, datacenter string) (jetstream.JetStream, error) {
	id, secured := Of(conn)
	if !secured {
		return streams.Open(conn)
	}
	if !id.MayConsume(consumer, strings.ToLower(datacenter)) {
		return nil, id.errForbidden(api.Allocations.For(datacenter) + " through the consumer " + consumer)
	}
	return jetstream.NewWithAPIPrefix(conn, id.Gate()+".$JS.API")
}

// MayReadEvents reports whether the identity may keep consumers on the stream of events.
func (id Identity) MayReadEvents() bool { return id.Role == Backend || id.Role == Operator }

// Events is like [Allocations], for the stream of events.
func Events(conn *nats.Conn) (jetstream.JetStream, error) {
	id, secured := Of(conn)
	if !secured {
		return streams.Open(conn)
	}
	if !id.MayReadEvents() {
		return nil, id.errForbidden(api.Events.For("*"))
	}
	return jetstream.NewWithAPIPrefix(conn, id.Gate()+".$JS.API")
}

// Ack acknowledges a message from [Allocations] or [Events].
func Ack(conn *nats.Conn, msg jetstream.Msg) error { return settle(conn, msg, "+ACK") }

// Nak asks for a message from [Allocations] to be delivered again.
func Nak(conn *nats.Conn, msg jetstream.Msg) error { return settle(conn, msg, "-NAK") }

func settle(conn *nats.Conn, msg jetstream.Msg, verdict string) error {
	subject := msg.Reply()
	if id, secured := Of(conn); secured {
		subject = id.Gate() + "." + subject
	}
	return conn.Publish(subject, []byte(verdict))
}
