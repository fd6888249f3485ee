package store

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
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/wire"
)

// subscribe has a queue for lookups, which need only memory, and one for the rest, which wait for the stream.
func (s *Store) subscribe() (unsubscribe func(), err error) {
	type handler func(backlog.Request) *api.Error // which, unless it refuses the request, must see it done
	ctx, stop := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serve := func(handlers map[api.Topic]handler) {
		waiting := backlog.Open(s.hearing, backlog.Options{Refuse: func(msg *nats.Msg) { s.reply(msg.Reply, api.Refusal{Error: backlog.ErrFull}) }})
		for topic := range handlers {
			err = errors.Join(err, waiting.Listen(topic.For(s.queue), ""))
		}
		serving.Go(func() {
			defer waiting.Close()
			waiting.Serve(ctx, func(r backlog.Request) {
				if refusal := handlers[api.Topic(r.Subject[:strings.LastIndexByte(r.Subject, '.')])](r); refusal != nil {
					s.reply(r.Reply, api.Refusal{Error: refusal})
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
		api.RatingImport: func(r backlog.Request) *api.Error {
			var imported api.Import
			return s.enqueue(request{inbox: r.Reply, done: r.Done, imported: &imported}, wire.Decode(r.Data, &imported))
		},
		api.RatingExport: func(r backlog.Request) *api.Error {
			cursor, err := wire.Optional[api.RatingCursor](r.Data)
			return s.enqueue(request{inbox: r.Reply, done: r.Done, cursor: &cursor}, err)
		},
		api.Seasons: func(r backlog.Request) *api.Error {
			var season api.NewSeason
			return s.enqueue(request{inbox: r.Reply, done: r.Done, season: &season}, wire.Decode(r.Data, &season))
		},
	})
	serve(map[api.Topic]handler{
		api.RatingLookup: atOnce(s.answerQuery), api.Standings: atOnce(s.answerStanding), api.Leaderboards: atOnce(s.answerLeaderboard),
	})
	return func() { stop(); serving.Wait() }, err
}

func (s *Store) answerQuery(msg *nats.Msg) *api.Error {
	var query api.RatingQuery
	if err := cmp.Or(wire.Decode(msg.Data, &query), s.unloaded()); err != nil {
		return err
	}
	s.reply(msg.Reply, s.report(query.Players))
	return nil
}

func (s *Store) report(players []string) api.Ratings {
	return s.book.Report(players, s.rules.Load().Ranks)
}

// unloaded refuses a request until the ratings are in memory.
func (s *Store) unloaded() *api.Error {
	if s.usable() {
		return nil
	}
	return s.busy(ErrLoading)
}

// Report takes a result, unless it refuses it at once. The [Listener] is given it once it is stored. Its match
// began at some Unix time, or zero if that is not known. It never waits, and any goroutine may call it.
func (s *Store) Report(result *api.Result, began time.Duration, inbox string) *api.Error {
	return s.enqueue(request{inbox: inbox, done: func() {}, result: result, began: began}, nil)
}

// enqueue hands r to Run, unless it is at fault or Run cannot take it.
func (s *Store) enqueue(r request, fault *api.Error) *api.Error {
	if refusal := cmp.Or(fault, s.unloaded()); refusal != nil {
		return refusal
	}
	select {
	case s.requests <- r:
		return nil
	default:
		return backlog.ErrFull
	}
}

// export answers with a page of ratings. A cursor is an offset into this
// process's order of players, so another process must refuse it.
func (s *Store) export(r request) {
	players, offset := s.book.Players(), 0
	if r.cursor.Cursor != "" {
		number, ours := strings.CutPrefix(r.cursor.Cursor, s.run)
		n, err := strconv.Atoi(number)
		if !ours || err != nil || n < 0 || n > len(players) {
			s.reply(r.inbox, api.Refusal{Error: api.ErrBadRequest.Errorf("is not from the present leader; start the export again").In("cursor")})
			return
		}
		offset = n
	}
	end := min(offset+api.MaxRatings, len(players))
	page := s.report(players[offset:end])
	if end < len(players) {
		page.Cursor = fmt.Sprint(s.run, end)
	}
	s.reply(r.inbox, page)
}

// refuseFor answers requests for a while without trying the stream. An export
// needs only memory, and is most wanted when the stream is in trouble.
func (s *Store) refuseFor(ctx context.Context, d time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, d)
	defer cancel()
	for {
		select {
		case r := <-s.requests:
			if r.cursor != nil {
				s.export(r)
			} else {
				s.refuse(r)
			}
			r.done()
		case <-ctx.Done():
			return
		}
	}
}

func (s *Store) refuse(r request) {
	s.reply(r.inbox, api.Refusal{Error: s.busy(errors.New("the ratings cannot be stored now"))})
}

func (s *Store) reply(inbox string, answer any) {
	if !api.IsInbox(inbox) {
		return
	}
	data, err := json.Marshal(answer)
	if err == nil {
		err = s.nc.Publish(inbox, data)
	}
	if err != nil {
		s.logger.Debug("a reply was not sent", "error", err)
	}
}
