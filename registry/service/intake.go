package service

import (
	"context"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
)

// headroom is how many requests may wait beyond limits.intake. Through its
// first half, renewals are still told apart from new tickets; through the
// second, registrations are turned away unread.
const headroom = 400_000

// An intake turns a shard's messages into calls. One channel takes them all, so
// that a cancel cannot overtake the registration before it.
type intake struct {
	*shard
	messages chan *nats.Msg
	calls    chan call

	// The leader's goroutine owns these.
	config        *registry.Config // the one that it last listened for
	subscriptions map[string]*nats.Subscription
}

func newIntake(s *shard) (*intake, error) {
	config := s.service.config.Load()
	in := &intake{
		shard:         s,
		messages:      make(chan *nats.Msg, config.Limits.Intake+headroom),
		calls:         make(chan call, 4*callsAtOnce),
		subscriptions: map[string]*nats.Subscription{},
	}
	return in, in.listen(config)
}

// listen subscribes to what a config needs. A queue that has gone stays
// subscribed, and is answered as unknown.
func (in *intake) listen(config *registry.Config) error {
	in.config = config
	for _, route := range routes {
		for _, tail := range route.tails(config, in.name) {
			subject := string(route.topic) + "." + tail
			if in.subscriptions[subject] != nil {
				continue
			}
			sub, err := in.service.conn.ChanSubscribe(subject, in.messages)
			if err != nil {
				return err
			}
			in.subscriptions[subject] = sub
		}
	}
	return nil
}

func (in *intake) close() {
	for _, sub := range in.subscriptions {
		unsubscribe(sub)
	}
}

func (in *intake) backlog() int { return len(in.messages) + len(in.calls) }

func (in *intake) flooded() bool { return cap(in.messages)-len(in.messages) < headroom/2 }

func (in *intake) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case msg := <-in.messages:
			in.take(ctx, msg)
			// A plain receive costs less than a select.
			for range min(len(in.messages), callsAtOnce) {
				in.take(ctx, <-in.messages)
			}
		}
	}
}

func (in *intake) take(ctx context.Context, msg *nats.Msg) {
	switch c := in.decode(in.service.config.Load(), msg); {
	case c.do == nil:
	case len(in.calls) < cap(in.calls): // and no other goroutine sends
		in.calls <- c
	default:
		select {
		case in.calls <- c:
		case <-ctx.Done():
		}
	}
}

// decode returns a call with nothing to do if it has refused the message, or if that is not this shard's.
func (in *intake) decode(config *registry.Config, msg *nats.Msg) call {
	for _, route := range routes {
		rest, ok := strings.CutPrefix(msg.Subject, string(route.topic))
		if !ok || !strings.HasPrefix(rest, ".") {
			continue
		}
		if route.published {
			msg.Reply = ""
		} else if msg.Reply != "" && !api.IsInbox(msg.Reply) {
			in.service.metrics.refused(in.name, api.ErrForbidden)
			break
		}
		do, err := route.decode(in, config, rest[1:], msg)
		if err == nil {
			return call{msg, config, do}
		}
		in.refuse(msg.Reply, err)
		break
	}
	return call{}
}

// refuse answers at once. A refusal that depends on the shard's state must go
// through [leader.refuse].
func (in *intake) refuse(inbox string, err *api.Error) {
	in.service.metrics.refused(in.name, err.Code)
	in.service.publish(inbox, encode(api.Refusal{Error: err}))
}
