package service

import (
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
)

func decodeRegistration(_ *intake, config *registry.Config, q *registry.Queue, msg *nats.Msg) (action, *api.Error) {
	request, err := config.ParseRegistration(q, msg.Data)
	return func(l *leader, now time.Duration) {
		// The registry knows only that it must take no new ticket, and not why.
		cause := l.ratings.rate(config, request)
		if cause == nil && l.allocations.behind() {
			cause = l.unwritable("too many allocations are waiting to be stored")
		} else if cause == nil && l.writer.Crowded() {
			cause = l.unwritable("the journal's stream has no room for more tickets")
		}
		if err := l.registry.Register(request, msg.Reply, cause != nil || l.serving.Crowds(l.config.Limits.Intake), now); err != nil {
			if err.Code == api.ErrBusy && cause != nil {
				err = cause
			}
			l.refuse(msg.Reply, err)
		}
	}, err
}

// decodeQuestion is for a registration that queues nobody, and only asks something of the registry.
func decodeQuestion[T any](ask func(*registry.Registry, registry.Request, time.Duration) (T, *api.Error)) decoder[*registry.Queue] {
	return func(_ *intake, config *registry.Config, q *registry.Queue, msg *nats.Msg) (action, *api.Error) {
		request, err := config.ParseRegistration(q, msg.Data)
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

func decodeCancellation(_ *intake, _ *registry.Config, q *registry.Queue, msg *nats.Msg) (action, *api.Error) {
	cancellation, err := registry.ParseCancellation(msg.Data)
	if err != nil {
		return nil, err
	}
	return func(l *leader, now time.Duration) {
		ticket, err := l.registry.Cancel(q, cancellation, now)
		answer(l, msg.Reply, ticket, err)
	}, nil
}
