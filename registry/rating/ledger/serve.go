package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/ratings"
	"github.com/caucus/caucus/internal/wire"
	"github.com/caucus/caucus/registry/api"
)

func (l *Ledger) subscribe() (unsubscribe func(), err error) {
	var subs []*nats.Subscription
	on := func(topic api.Topic, handle func(*nats.Msg) *api.Error) {
		sub, subErr := l.nc.Subscribe(topic.For(l.queue), func(msg *nats.Msg) {
			if refusal := handle(msg); refusal != nil {
				l.reply(msg.Reply, api.Refusal{Error: refusal})
			}
		})
		subs, err = append(subs, sub), errors.Join(err, subErr)
	}
	on(api.Results, func(msg *nats.Msg) *api.Error {
		var result api.Result
		return l.enqueue(request{inbox: msg.Reply, result: &result}, wire.Decode(msg.Data, &result))
	})
	on(api.RatingImport, func(msg *nats.Msg) *api.Error {
		var imported api.Import
		return l.enqueue(request{inbox: msg.Reply, imported: &imported}, wire.Decode(msg.Data, &imported))
	})
	on(api.RatingExport, func(msg *nats.Msg) *api.Error {
		cursor, err := wire.RatingCursor(msg.Data)
		return l.enqueue(request{inbox: msg.Reply, cursor: &cursor}, err)
	})
	on(api.Seasons, func(msg *nats.Msg) *api.Error {
		var season api.NewSeason
		return l.enqueue(request{inbox: msg.Reply, season: &season}, wire.Decode(msg.Data, &season))
	})
	on(api.RatingLookup, l.answerQuery)
	on(api.Standings, l.answerStanding)
	on(api.Leaderboards, l.answerLeaderboard)
	return func() {
		for _, sub := range subs {
			_ = sub.Unsubscribe() // fails only if it is over already
		}
	}, err
}

func (l *Ledger) answerQuery(msg *nats.Msg) *api.Error {
	var query api.RatingQuery
	if err := cmp.Or(wire.Decode(msg.Data, &query), l.unloaded()); err != nil {
		return err
	}
	l.reply(msg.Reply, l.report(query.Players))
	return nil
}

func (l *Ledger) report(players []string) api.Ratings {
	return l.book.Report(players, l.rules.Load().Ranks)
}

// unloaded refuses a request until the ratings are in memory.
func (l *Ledger) unloaded() *api.Error {
	if l.usable() {
		return nil
	}
	return l.busy(ratings.ErrLoading)
}

// enqueue hands r to Run, unless it is at fault or Run cannot take it.
func (l *Ledger) enqueue(r request, fault *api.Error) *api.Error {
	if refusal := cmp.Or(fault, l.unloaded()); refusal != nil {
		return refusal
	}
	select {
	case l.requests <- r:
		return nil
	default:
		return api.ErrBusy.Errorf("too many requests are waiting").RetryIn(retryAfter)
	}
}

// export answers with a page of ratings. A cursor is an offset into this
// process's order of players, so another process must refuse it.
func (l *Ledger) export(r request) {
	players, offset := l.book.Players(), 0
	if r.cursor.Cursor != "" {
		number, ours := strings.CutPrefix(r.cursor.Cursor, l.run)
		n, err := strconv.Atoi(number)
		if !ours || err != nil || n < 0 || n > len(players) {
			l.reply(r.inbox, api.Refusal{Error: api.ErrBadRequest.Errorf("is not from the present leader; start the export again").In("cursor")})
			return
		}
		offset = n
	}
	end := min(offset+api.MaxRatings, len(players))
	page := l.report(players[offset:end])
	if end < len(players) {
		page.Cursor = fmt.Sprint(l.run, end)
	}
	l.reply(r.inbox, page)
}

// refuseFor answers requests for a while without trying the stream. An export
// needs only memory, and is most wanted when the stream is in trouble.
func (l *Ledger) refuseFor(ctx context.Context, d time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, d)
	defer cancel()
	for {
		select {
		case r := <-l.requests:
			if r.cursor != nil {
				l.export(r)
			} else {
				l.refuse(r)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (l *Ledger) refuse(r request) {
	l.reply(r.inbox, api.Refusal{Error: l.busy(errors.New("the ratings cannot be stored now"))})
}

func (l *Ledger) reply(inbox string, answer any) {
	if !api.IsInbox(inbox) {
		return
	}
	data, err := json.Marshal(answer)
	if err == nil {
		err = l.nc.Publish(inbox, data)
	}
	if err != nil {
		l.logger.Debug("a reply was not sent", "error", err)
	}
}
