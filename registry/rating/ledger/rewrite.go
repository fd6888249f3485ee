package ledger

import (
	"context"

	"github.com/caucus/caucus/registry/api"
)

// A rewrite shortens the log. It appends all that is live, a page at a time
// between requests, and only then drops what came before. Stopping halfway
// loses nothing.
type rewrite struct {
	from    uint64 // the sequence of its first record, at the earliest
	entries int    // in the log before that
	players []string
	matches []counted
}

func (l *Ledger) startRewrite() {
	b := l.book
	l.rewrite = &rewrite{from: l.log.last + 1, entries: b.entries, players: b.players}
	for key, number := range b.matches {
		if number <= b.count-matchesKept {
			delete(b.matches, key)
		} else {
			l.rewrite.matches = append(l.rewrite.matches, counted{key, number})
		}
	}
}

func (l *Ledger) continueRewrite(ctx context.Context) error {
	w, b := l.rewrite, l.book
	players, matches := min(len(w.players), 2*api.MaxRatings), min(len(w.matches), api.MaxRatings)
	if players+matches > 0 {
		err := l.commit(ctx, func() *record {
			d := newDraft(b)
			for _, player := range w.players[:players] {
				d.set(player, b.rating(player))
			}
			d.Matches = w.matches[:matches]
			return &d.record
		})
		if err == nil {
			w.players, w.matches = w.players[players:], w.matches[matches:]
		}
		return err
	}

	// If the stream is lost meanwhile, a new rewrite takes this one's place.
	if err := l.commit(ctx, func() *record { return &record{Seats: &b.seats} }); err != nil || l.rewrite != w {
		return err
	}
	if err := l.log.dropBefore(ctx, w.from); err != nil {
		return err
	}
	b.entries, l.rewrite = b.entries-w.entries, nil
	return nil
}
