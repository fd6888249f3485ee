package service

import (
	"cmp"
	"context"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/rating/store"
	"github.com/caucus/caucus/registry/wire"
)

func (s *shard) tellLeader(ladder string, from *store.Store) store.Listener {
	return func(ctx context.Context, results []store.Stored) {
		mark := from.Mark()
		heard := s.hand(ctx, func(l *leader, stalled bool) {
			l.markRated(ladder, mark)
			l.hear(results, stalled)
		})
		for i := 0; !heard && i < len(results); i++ {
			s.service.publish(results[i].Inbox, encode(api.Refusal{Error: store.ErrNotServing}))
		}
	}
}

// hear is where the shard learns of results. Each receipt waits for the journal's
// next page, so all that follows from a result is stored before its reporter stops
// sending it. The same result may therefore come again, as a repeat.
func (l *leader) hear(results []store.Stored, stalled bool) {
	for _, s := range results {
		if stalled {
			l.intake.refuse(s.Inbox, l.unwritable("the registry cannot write its journal"))
			continue
		}
		l.registry.Anonymize(s.Queue, s.Result) // for any who were erased while it was stored
		l.registry.Result(s.Queue, s.Result, l.wake())
		answer(l, s.Inbox, s.Receipt, nil)
	}
}

func decodeResult(_ *intake, _ *model.Config, q *model.Queue, msg *nats.Msg) (action, *api.Error) {
	return decodeResultFrom(q, "", msg)
}

// decodeResultFrom takes the datacenter that reports the result, or "" for a backend, which is believed.
func decodeResultFrom(q *model.Queue, datacenter string, msg *nats.Msg) (action, *api.Error) {
	var result api.Result
	err := wire.Decode(msg.Data, &result)
	return func(l *leader, now time.Duration) {
		var err *api.Error
		erased := l.registry.Anonymize(q.Name, &result)
		if datacenter != "" {
			err = l.registry.CheckResult(q, datacenter, &result)
		}
		switch {
		case err != nil:
		case q.Ratings: // its store takes the result first, and then tells the leader
			err = l.ratings.of(q).Report(store.Report{
				Result: &result, Queue: q.Name, TeamSizes: teamSizes(q), Began: l.registry.Began(q, result.Match), Erased: erased, Inbox: msg.Reply,
			})
		default:
			l.registry.Result(q.Name, &result, now)
			answer(l, msg.Reply, api.Receipt{Match: result.Match, Round: result.Round, Ratings: []api.Rating{}}, nil)
		}
		if err != nil {
			l.refuse(msg.Reply, err)
		}
	}, cmp.Or(err, checkOwn(msg, result.Match, "match"))
}

// decodeForStore hands a request about ratings to the queue's store, so that it does not wait for the leader's loop.
func decodeForStore(in *intake, _ *model.Config, q *model.Queue, msg *nats.Msg) (action, *api.Error) {
	if !q.Ratings {
		return nil, api.ErrBadRequest.Errorf("%s keeps no ratings: give it ratings = true", q.Name).In("queue")
	}
	if ladder := in.ratings.of(q); ladder != nil {
		return nil, ladder.Take(msg)
	}
	return nil, store.ErrNotServing
}
