package store

import (
	"context"
	"slices"
	"time"

	"github.com/caucus/caucus/registry/api"
)

// A request waits for Run. Exactly one of result, imported, season and cursor is set.
type request struct {
	inbox string
	done  func() // frees its room

	result   *api.Result
	began    time.Duration // its match
	imported *api.Import
	season   *api.NewSeason
	cursor   *api.RatingCursor

	// What came of it in the latest draft.
	repeat  bool
	refusal *api.Error
}

// players returns everyone whom the request names.
func (r *request) players() (players []string) {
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

// A Stored is a result that is in the ratings, and whose reporter has yet to be told so.
type Stored struct {
	Result  *api.Result
	Receipt api.Receipt
	Inbox   string // where the receipt is awaited, or ""
}

// A Listener is given results as they are stored, in order, and sends their
// receipts. A reporter who gets none sends the result again, and the listener is given
// that repeat too. So one that acts before it answers misses nothing, even in a crash.
//
// Later results wait until it returns, which it must when ctx ends.
type Listener func(ctx context.Context, results []Stored)

func (s *Store) sendReceipts(_ context.Context, results []Stored) {
	for _, stored := range results {
		s.reply(stored.Inbox, stored.Receipt)
	}
}

// serve answers first and the requests behind it, with one write for them all.
func (s *Store) serve(ctx context.Context, first request) error {
	batch, rules := []request{first}, s.rules.Load()
	for players := len(first.players()); players < api.MaxRatings && len(s.requests) > 0; {
		next := <-s.requests
		batch, players = append(batch, next), players+max(1, len(next.players()))
	}

	err := s.commit(ctx, func() *Draft {
		d := s.book.Draft()
		for i := range batch {
			batch[i].repeat, batch[i].refusal = s.draft(d, &batch[i], rules)
		}
		return d
	})

	var results []Stored
	for _, r := range batch {
		switch {
		case r.cursor != nil:
			s.export(r)
		case err != nil:
			s.refuse(r)
		case r.refusal != nil:
			s.reply(r.inbox, api.Refusal{Error: r.refusal})
		case r.season != nil:
			s.reply(r.inbox, api.Season{Season: r.season.Season, Repeat: r.repeat})
		case r.imported != nil:
			s.reply(r.inbox, s.report(r.players()))
		default:
			receipt := api.Receipt{Match: r.result.Match, Round: r.result.Round, Repeat: r.repeat, Ratings: s.report(r.players()).Ratings}
			stored := Stored{r.result, receipt, r.inbox}
			if !api.IsInbox(stored.Inbox) {
				stored.Inbox = ""
			}
			results = append(results, stored)
		}
		r.done()
	}
	if len(results) > 0 {
		s.listener(ctx, results)
	}
	return err
}

// draft adds a request's change, unless that was made before or is refused.
func (s *Store) draft(d *Draft, r *request, rules *Rules) (repeat bool, refusal *api.Error) {
	hasRank := func(r api.ImportedRating) bool { return r.Rank != nil }
	switch {
	case r.result != nil:
		if refusal = rules.Check(r.result); refusal == nil {
			repeat = !d.Count(r.result, r.began, rules)
		}
	case rules.Ranks == nil && (r.season != nil || r.imported != nil && slices.ContainsFunc(r.imported.Ratings, hasRank)):
		refusal = s.noRanks()
	case r.season != nil:
		repeat, refusal = d.BeginSeason(r.season, rules.Ranks, time.Duration(time.Now().UnixNano()))
	case r.imported != nil:
		d.Adopt(r.imported.Ratings, rules.Ranks)
	}
	return repeat, refusal
}
