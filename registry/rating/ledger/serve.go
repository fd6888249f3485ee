package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/ratings"
	"github.com/caucus/caucus/internal/wire"
	"github.com/caucus/caucus/registry/api"
)

// A request waits for Run. Exactly one of result, imported and cursor is set.
type request struct {
	inbox    string
	result   *api.Result
	imported *api.Import
	cursor   *api.RatingCursor
}

// players returns everyone whom the request would change.
func (r request) players() (players []string) {
	switch {
	case r.result != nil:
		return slices.Concat(r.result.Teams...)
	case r.imported != nil:
		for _, rating := range r.imported.Ratings {
			players = append(players, rating.Player)
		}
	}
	return players
}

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
	on(api.RatingLookup, l.answerQuery)
	return func() {
		for _, sub := range subs {
			_ = sub.Unsubscribe() // fails only if it is over already
		}
	}, err
}

func (l *Ledger) answerQuery(msg *nats.Msg) *api.Error {
	var query api.RatingQuery
	if err := wire.Decode(msg.Data, &query); err != nil {
		return err
	}
	if !l.loaded.Load() {
		return l.busy(ratings.ErrLoading)
	}
	l.reply(msg.Reply, l.book.Report(query.Players))
	return nil
}

// enqueue hands r to Run, unless it is at fault or Run cannot take it.
func (l *Ledger) enqueue(r request, fault *api.Error) *api.Error {
	if fault != nil {
		return fault
	}
	if !l.loaded.Load() {
		return l.busy(ratings.ErrLoading)
	}
	select {
	case l.requests <- r:
		return nil
	default:
		return api.ErrBusy.Errorf("too many requests are waiting").RetryIn(retryAfter)
	}
}

// serve answers first and the requests behind it, with one write for them all.
func (l *Ledger) serve(ctx context.Context, first request) error {
	batch := []request{first}
	for players := len(first.players()); players < api.MaxRatings && len(l.requests) > 0; {
		next := <-l.requests
		batch, players = append(batch, next), players+max(1, len(next.players()))
	}

	repeats := make([]bool, len(batch))
	err := l.commit(ctx, func() *ratings.Draft {
		d := l.book.Draft()
		for i, r := range batch {
			switch {
			case r.result != nil:
				repeats[i] = !d.Count(r.result)
			case r.imported != nil:
				d.Adopt(r.imported.Ratings)
			}
		}
		return d
	})

	for i, r := range batch {
		switch {
		case r.cursor != nil:
			l.export(r)
		case err != nil:
			l.refuse(r)
		case r.result != nil:
			l.reply(r.inbox, api.Receipt{Match: r.result.Match, Repeat: repeats[i], Ratings: l.book.Report(r.players()).Ratings})
		default:
			l.reply(r.inbox, l.book.Report(r.players()))
		}
	}
	return err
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
	page := l.book.Report(players[offset:end])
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
