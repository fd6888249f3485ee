package service

import (
	"context"

	"github.com/caucus/caucus/registry/rating/ledger"
)

// storedResults are those of one write to a queue's ratings.
type storedResults struct {
	queue   string
	results []ledger.Stored
}

func (r *ratings) tellLeader(queue string) ledger.Listener {
	return func(ctx context.Context, results []ledger.Stored) {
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
		l.registry.Left(stored.queue, s.Result.Leavers, s.Receipt.Repeat, l.now())
		answer(l, s.Inbox, s.Receipt, nil)
	}
}
