package service

import (
	"context"
	"strings"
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
		l.registry.Result(stored.queue, s.Result, s.Receipt.Repeat, l.now())
		answer(l, s.Inbox, s.Receipt, nil)
	}
}

// byUnratedQueue names the queues that have a use for results, and no ratings to take them first.
func byUnratedQueue(in *intake, config *model.Config) (names []string) {
	for _, q := range config.QueuesOf(in.name) {
		if !q.Ratings && (q.RejoinFor > 0 || q.Events) {
			names = append(names, strings.ToLower(q.Name))
		}
	}
	return names
}

func decodeResult(_ *intake, _ *model.Config, q *model.Queue, msg *nats.Msg) (action, *api.Error) {
	if q.Ratings { // since a reload
		return nil, nil
	}
	var result api.Result
	err := wire.Decode(msg.Data, &result)
	return func(l *leader, now time.Duration) {
		l.registry.Result(q.Name, &result, false, now)
		answer(l, msg.Reply, api.Receipt{Match: result.Match, Round: result.Round, Ratings: []api.Rating{}}, nil)
	}, err
}
