package store

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/api"
)

// An erasure removes a player from the book. The log names them until it is next swept: see [Book.Sweep].
type erasure struct {
	Player string        `json:"p"`
	At     time.Duration `json:"at"` // since the Unix epoch
}

// Erase adds an erasure if the log may name the player, and reports whether they had a rating.
// Until the sweep it says so again, for a caller who must repeat the request.
func (d *Draft) Erase(player string, now time.Duration) (rated bool) {
	_, known := d.book.ratings[player]
	_, changed := d.changed[player]
	// A ban that is over is forgotten, though it is still in the log.
	if rated = known || changed; rated || d.book.keepsBans && (d.book.last > 0 || len(d.Bans) > 0) {
		d.Erasures = append(d.Erasures, erasure{player, now})
	}
	return rated || d.book.unrated[player] != 0
}

func (b *Book) erase(e erasure) {
	if _, rated := b.ratings[e.Player]; rated {
		b.unrated[e.Player] = e.At
	}
	b.drop(e.Player)
	b.effects.erase(e.Player)
	b.bans.anonymize(e.Player)
	b.unswept = cmp.Or(b.unswept, e.At)
	if b.rewrite != nil {
		b.rewrite.erased = cmp.Or(b.rewrite.erased, e.At)
	}
}

func (b *Book) drop(player string) {
	if _, rated := b.ratings[player]; !rated {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.ratings, player)
	b.ladder.drop(player)
	b.dropped[player] = true
}

// blankDropped leaves the other players in their places, which an export may be paging through.
func (b *Book) blankDropped() {
	for i := 0; len(b.dropped) > 0 && i < len(b.players); i++ {
		if b.dropped[b.players[i]] {
			delete(b.dropped, b.players[i])
			b.players[i] = ""
		}
	}
}

// doubts are what a book had when it lost its place in the log, and has not read again since.
// Once the log is read to its end, they are known to have been erased or undone meanwhile.
type doubts struct {
	players map[string]struct{}
	bans    map[playerKey]struct{}
}

func (b *Book) doubt() {
	b.effects = effects{}
	b.doubts = doubts{make(map[string]struct{}, len(b.ratings)), maps.Clone(b.bans.keys)}
	for player := range b.ratings {
		b.doubts.players[player] = struct{}{}
	}
}

// Settle says that the log is whole, and has been read to its end.
func (b *Book) Settle() {
	for player := range b.doubts.players {
		b.drop(player)
	}
	for key := range b.doubts.bans {
		b.bans.lift(key)
	}
	b.doubts = doubts{}
	b.bans.whole.Store(true)
}

// Erase removes a player. The store must be running.
func (s *Store) Erase(ctx context.Context, player string) *api.Error {
	_, refusal := await(ctx, s, []string{player}, func(d *Draft) (bool, *api.Error) { return d.Erase(player, unixNow()), nil })
	return refusal
}

// EraseUnused is Erase for a ladder that no queue is on, whose store is never run. It
// sweeps the log at once, and reports whether the player had a rating.
func (s *Store) EraseUnused(ctx context.Context, player string) (rated bool, err error) {
	if err = s.sync(ctx, true); err != nil {
		return false, err
	}
	err = s.commit(ctx, func() *Draft {
		d := s.book.Draft()
		rated = d.Erase(player, unixNow())
		return d
	})
	for s.sweep(0); err == nil && s.book.RewriteDue(); {
		err = s.rewriteSome(ctx)
	}
	return rated, err
}

// sweep begins one if an erasure is so old.
func (s *Store) sweep(after time.Duration) {
	if s.log != nil {
		s.book.Sweep(unixNow()-after, streams.BlockBytes(s.log.Opened.Config))
	}
}
