package service

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/rating/store"
	"github.com/caucus/caucus/registry/wire"
)

// storedResults are those of one write to a queue's ratings.
type storedResults struct {
	queue   string
	results []store.Stored
}

func (r *ratings) tellLeader(queue string) store.Listener {
	return func(ctx context.Context, results []store.Stored) {
		select {
		case r.results <- storedResults{queue, results}:
		case <-ctx.Done():
		}
	}
}

// hear is where the shard learns of results. Each receipt waits for the journal's
// next page, so all that follows from a result is stored before its reporter stops
// sending it. The same result may therefore come again, as a repeat.
func (l *leader) hear(stored storedResults, stalled bool) {
	for _, s := range stored.results {
		if stalled {
			l.intake.refuse(s.Inbox, l.unwritable("the registry cannot write its journal"))
			continue
		}
		l.registry.Result(stored.queue, s.Result, l.now())
		answer(l, s.Inbox, s.Receipt, nil)
	}
}

func decodeResult(in *intake, _ *model.Config, q *model.Queue, msg *nats.Msg) (action, *api.Error) {
	if q.Ratings { // its store takes the result first
		return nil, in.respell(msg)
	}
	var result api.Result
	err := wire.Decode(msg.Data, &result)
	return func(l *leader, now time.Duration) {
		l.registry.Result(q.Name, &result, now)
		answer(l, msg.Reply, api.Receipt{Match: result.Match, Round: result.Round, Ratings: []api.Rating{}}, nil)
	}, err
}

// decodeForStore leaves a request about ratings to the queue's store. It answers only for a queue that has none.
func decodeForStore(in *intake, _ *model.Config, q *model.Queue, msg *nats.Msg) (action, *api.Error) {
	if !q.Ratings {
		return nil, api.ErrBadRequest.Errorf("%s keeps no ratings: give it ratings = true", q.Name).In("queue")
	}
	return nil, in.respell(msg)
}
