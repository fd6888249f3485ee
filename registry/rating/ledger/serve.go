package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/backlog"
	"github.com/caucus/caucus/internal/ratings"
	"github.com/caucus/caucus/internal/wire"
	"github.com/caucus/caucus/registry/api"
)

// subscribe has a queue for lookups, which need only memory, and one for the rest, which wait for the stream.
func (l *Ledger) subscribe() (unsubscribe func(), err error) {
	type handler func(backlog.Request) *api.Error // which, unless it refuses the request, must see it done
	ctx, stop := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serve := func(handlers map[api.Topic]handler) {
		waiting := backlog.Open(l.hearing, backlog.Options{Refuse: func(msg *nats.Msg) { l.reply(msg.Reply, api.Refusal{Error: backlog.ErrFull}) }})
		for topic := range handlers {
			err = errors.Join(err, waiting.Listen(topic.For(l.queue), ""))
		}
		serving.Go(func() {
			defer waiting.Close()
			waiting.Serve(ctx, func(r backlog.Request) {
				if refusal := handlers[api.Topic(r.Subject[:strings.LastIndexByte(r.Subject, '.')])](r); refusal != nil {
					l.reply(r.Reply, api.Refusal{Error: refusal})
					r.Done()
				}
			})
		})
	}
	atOnce := func(answer func(*nats.Msg) *api.Error) handler {
		return func(r backlog.Request) *api.Error {
			refusal := answer(r.Msg)
			if refusal == nil {
				r.Done()
			}
			return refusal
		}
	}
	serve(map[api.Topic]handler{
		api.Results: func(r backlog.Request) *api.Error {
			var result api.Result
			return l.enqueue(request{Request: r, result: &result}, wire.Decode(r.Data, &result))
		},
		api.RatingImport: func(r backlog.Request) *api.Error {
			var imported api.Import
			return l.enqueue(request{Request: r, imported: &imported}, wire.Decode(r.Data, &imported))
		},
		api.RatingExport: func(r backlog.Request) *api.Error {
			cursor, err := wire.RatingCursor(r.Data)
			return l.enqueue(request{Request: r, cursor: &cursor}, err)
		},
		api.Seasons: func(r backlog.Request) *api.Error {
			var season api.NewSeason
			return l.enqueue(request{Request: r, season: &season}, wire.Decode(r.Data, &season))
		},
	})
	serve(map[api.Topic]handler{
		api.RatingLookup: atOnce(l.answerQuery), api.Standings: atOnce(l.answerStanding), api.Leaderboards: atOnce(l.answerLeaderboard),
	})
	return func() { stop(); serving.Wait() }, err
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
		return backlog.ErrFull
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
			l.reply(r.Reply, api.Refusal{Error: api.ErrBadRequest.Errorf("is not from the present leader; start the export again").In("cursor")})
			return
		}
		offset = n
	}
	end := min(offset+api.MaxRatings, len(players))
	page := l.report(players[offset:end])
	if end < len(players) {
		page.Cursor = fmt.Sprint(l.run, end)
	}
	l.reply(r.Reply, page)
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
			r.Done()
		case <-ctx.Done():
			return
		}
	}
}

func (l *Ledger) refuse(r request) {
	l.reply(r.Reply, api.Refusal{Error: l.busy(errors.New("the ratings cannot be stored now"))})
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
