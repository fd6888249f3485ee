package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/caucus/caucus/internal/backlog"
	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/wire"
)

const (
	shardRejoin api.Topic = api.RejoinSubject
	// rejoinsAtOnce is high because a game may ask each time that it starts, and each answer waits for a page.
	rejoinsAtOnce = 1024
)

func (s *Service) serveRejoins(ctx context.Context, group *errgroup.Group) error {
	waiting := backlog.Open(s.options.Requests, backlog.Options{Refuse: s.refuseUnread})
	err := waiting.Listen(api.RejoinSubject, clusterWideGroup)
	group.Go(func() error {
		defer waiting.Close()
		var answering errgroup.Group
		answering.SetLimit(rejoinsAtOnce)
		waiting.Serve(ctx, func(r backlog.Request) {
			answering.Go(func() error {
				defer r.Done()
				if api.IsInbox(r.Reply) {
					s.publish(r.Reply, s.rejoin(ctx, r.Data))
				}
				return nil
			})
		})
		return answering.Wait()
	})
	return err
}

// rejoin answers with the latest of the shards' matches. It says that there is none only if all of them answered.
func (s *Service) rejoin(ctx context.Context, request []byte) []byte {
	r, err := wire.Rejoin(request)
	if err != nil {
		return encode(api.Refusal{Error: err})
	}
	var shards []string
	for _, q := range s.config.Load().Queues {
		if q.RejoinFor > 0 && !slices.Contains(shards, q.Shard) {
			shards = append(shards, q.Shard)
		}
	}
	if len(shards) == 0 {
		return encode(api.Refusal{Error: api.ErrUnknownTicket.Errorf("no queue in the config has rejoin_for")})
	}
	var last registry.LastMatch
	for _, a := range askShards[registry.LastMatch](ctx, s, shards, shardRejoin, request) {
		err = cmp.Or(err, a.err)
		if a.reply.At > last.At {
			last = a.reply
		}
	}
	if last.Ticket == nil {
		return encode(api.Refusal{Error: cmp.Or(err, api.ErrUnknownTicket.Errorf("%q has no match to go back to", r.Player).In("player"))})
	}
	return encode(last.Ticket)
}

func decodeRejoin(_ *intake, _ *model.Config, _ string, msg *nats.Msg) (action, *api.Error) {
	r, err := wire.Rejoin(msg.Data)
	return func(l *leader, now time.Duration) {
		last, err := l.registry.Rejoin(r.Player, now)
		answer(l, msg.Reply, last, err)
	}, err
}
