package service

import (
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/gate"
	"github.com/caucus/caucus/registry/journal"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/wire"
)

func decodeRegistration(_ *intake, config *model.Config, q *model.Queue, msg *nats.Msg) (action, *api.Error) {
	request, err := wire.Registration(config, q, msg.Data)
	if err == nil && msg.Header.Get(model.UnsealedHeader) != "" {
		err = needsSeal(config, request)
		markUnsealed(config, request.Members)
	}
	switch msg.Header.Get(model.AgainHeader) {
	case model.Repeated:
		request.Repeat = true
	case model.HungUp:
		return func(l *leader, now time.Duration) { l.registry.HangUp(request, msg.Reply, now) }, err
	case model.Answered:
		return func(l *leader, now time.Duration) { l.registry.Withdraw(request, msg.Reply, now) }, err
	}
	return func(l *leader, now time.Duration) {
		if err := l.vet(config, &request); err != nil {
			l.refuse(msg.Reply, err)
		} else if err := l.registry.Register(request, msg.Reply, l.busy(), now); err != nil {
			l.refuse(msg.Reply, err)
			l.service.options.Recorder.Refused(config, request, err, now)
		}
	}, err
}

// needsSeal refuses a pass without a hidden claim where one counts. If only some players' had it, they could tell.
func needsSeal(config *model.Config, request model.Request) *api.Error {
	q := request.Queue
	for i := 0; i < len(request.Also) && !q.Hides(); i++ {
		q, _ = config.Queue(request.Also[i].Queue) // the request was decoded by this config
	}
	if q.Hides() {
		return api.ErrForbidden.Errorf("queue %s takes only passes that have a hidden claim, which may be empty", q.Name).In(access.PassHeader)
	}
	return nil
}

// markUnsealed is for a party, another of whose members may name a queue that needs the claim, before or after.
func markUnsealed(config *model.Config, members []model.Member) {
	if len(members) == 1 || !slices.ContainsFunc(config.Queues, (*model.Queue).Hides) {
		return
	}
	for i := range members {
		if !members[i].IsAwaited() {
			members[i].EditDetails().Unsealed = true
		}
	}
}

func decodeBatch(_ *intake, config *model.Config, q *model.Queue, msg *nats.Msg) (action, *api.Error) {
	batch, err := wire.Batch(config, q, msg.Data)
	return func(l *leader, now time.Duration) {
		for i := range batch {
			if b := &batch[i]; b.Refusal == nil {
				b.Refusal = l.vet(config, &b.Request)
			}
		}
		l.registry.RegisterAll(batch, msg.Reply, l.busy(), now)
		for _, b := range batch {
			if b.Refusal != nil {
				l.service.metrics.refused(l.name, b.Refusal.Code)
				l.service.options.Recorder.Refused(config, b.Request, b.Refusal, now)
			}
		}
	}, err
}

// busy says why no new ticket can be taken just now from the sender who is being served, if that is so.
func (l *leader) busy() *api.Error {
	switch {
	case l.allocations.behind():
		return l.unwritable("too many allocations are waiting to be stored")
	case l.writer.Crowded():
		return l.unwritable("the journal's stream has no room for more tickets")
	case l.serving.Excess:
		return api.ErrBusy.Errorf("the registry is behind with its requests").RetryIn(l.intake.retries.Next(time.Now()))
	}
	return nil
}

// decodeQuestion is for a registration that queues nobody, and only asks something of the registry.
func decodeQuestion[T any](ask func(*registry.Registry, model.Request, time.Duration) (T, *api.Error)) decoder[*model.Queue] {
	return func(_ *intake, config *model.Config, q *model.Queue, msg *nats.Msg) (action, *api.Error) {
		request, err := wire.Registration(config, q, msg.Data)
		return func(l *leader, now time.Duration) {
			if err := l.vet(config, &request); err != nil {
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

// checkHolds looks for players who have gone, which only a server in this process can tell.
func (l *leader) checkHolds(now time.Duration) {
	if node := l.service.options.Node; node != nil && now >= l.holdsChecked+journal.Heartbeat/4 {
		l.holdsChecked = now
		l.registry.CheckHolds(func(inbox string) bool { return node.Listening(gate.Sender(inbox)) }, now)
	}
}
