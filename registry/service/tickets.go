package service

import (
	"cmp"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/wire"
)

func decodeRegistration(_ *intake, config *model.Config, q *model.Queue, msg *nats.Msg) (action, *api.Error) {
	request, err := wire.Registration(config, q, msg.Data)
	return func(l *leader, now time.Duration) {
		cause := cmp.Or(l.ratings.rate(config, request), l.closedToTickets())
		if err := l.registry.Register(request, msg.Reply, cause != nil || l.crowded(), now); err != nil {
			if err.Code == api.ErrBusy { // the registry knows only that it must take no new ticket, and not why
				err = cmp.Or(cause, err)
			}
			l.refuse(msg.Reply, err)
		}
	}, err
}

func decodeBatch(_ *intake, config *model.Config, q *model.Queue, msg *nats.Msg) (action, *api.Error) {
	batch, err := wire.Batch(config, q, msg.Data)
	return func(l *leader, now time.Duration) {
		overloaded := l.closedToTickets() != nil || l.crowded()
		for _, b := range batch {
			overloaded = l.ratings.rate(config, b.Request) != nil || overloaded
		}
		l.registry.RegisterAll(batch, msg.Reply, overloaded, now)
		for _, b := range batch {
			if b.Refusal != nil {
				l.service.metrics.refused(l.name, b.Refusal.Code)
			}
		}
	}, err
}

// closedToTickets says why nobody's new ticket can be taken just now, if that is so.
func (l *leader) closedToTickets() *api.Error {
	switch {
	case l.allocations.behind():
		return l.unwritable("too many allocations are waiting to be stored")
	case l.writer.Crowded():
		return l.unwritable("the journal's stream has no room for more tickets")
	}
	return nil
}

// crowded reports whether the sender who is being served has too many requests waiting.
func (l *leader) crowded() bool { return l.serving.Crowds(l.config.Limits.Intake) }

// decodeQuestion is for a registration that queues nobody, and only asks something of the registry.
func decodeQuestion[T any](ask func(*registry.Registry, model.Request, time.Duration) (T, *api.Error)) decoder[*model.Queue] {
	return func(_ *intake, config *model.Config, q *model.Queue, msg *nats.Msg) (action, *api.Error) {
		request, err := wire.Registration(config, q, msg.Data)
		return func(l *leader, now time.Duration) {
			if err := l.ratings.rate(config, request); err != nil {
				l.refuse(msg.Reply, err)
				return
			}
			reply, err := ask(l.registry, request, now)
			answer(l, msg.Reply, reply, err)
		}, err
	}
}

func decodeCancellation(_ *intake, _ *model.Config, q *model.Queue, msg *nats.Msg) (action, *api.Error) {
	cancellation, err := wire.Cancellation(msg.Data)
	if err != nil {
		return nil, err
	}
	return func(l *leader, now time.Duration) {
		ticket, err := l.registry.Cancel(q, cancellation, now)
		answer(l, msg.Reply, ticket, err)
	}, nil
}
