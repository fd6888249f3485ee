package service

import (
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
)

func decodeRegistration(in *intake, config *registry.Config, name string, msg *nats.Msg) (action, *api.Error) {
	q, err := in.queue(config, name, msg)
	if q == nil {
		return nil, err
	}
	if in.flooded() {
		return nil, api.ErrBusy.Errorf("the registry is flooded with requests").RetryIn(registry.RetryWhenBusy)
	}
	request, err := config.ParseRegistration(q, msg.Data)
	if err != nil {
		return nil, err
	}
	return func(l *leader, now time.Duration) {
		request, err := request, (*api.Error)(nil)
		if l.config != config {
			request, err = l.parseAgain(name, msg)
		}
		if err == nil {
			rated := l.ratings.rate(request)
			err = l.registry.Register(request, msg.Reply, !rated || l.overloaded(), now)
		}
		if err != nil {
			l.refuse(msg.Reply, err)
		}
	}, nil
}

// parseAgain is for a registration that crossed a reload: its pings were
// numbered by a config that is not the one in force.
func (l *leader) parseAgain(queue string, msg *nats.Msg) (registry.Request, *api.Error) {
	q, err := l.config.Queue(queue)
	if err != nil {
		return registry.Request{}, err
	}
	return l.config.ParseRegistration(q, msg.Data)
}

func decodeCancellation(in *intake, config *registry.Config, name string, msg *nats.Msg) (action, *api.Error) {
	q, err := in.queue(config, name, msg)
	if q == nil {
		return nil, err
	}
	cancellation, err := registry.ParseCancellation(msg.Data)
	if err != nil {
		return nil, err
	}
	return func(l *leader, now time.Duration) {
		ticket, err := l.registry.Cancel(q, cancellation, now)
		answer(l, msg.Reply, ticket, err)
	}, nil
}
