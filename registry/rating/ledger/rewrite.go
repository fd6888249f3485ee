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
	players []string
	matches []counted
}

func (l *Ledger) startRewrite() {
	b := l.book
	l.rewrite = &rewrite{from: l.last + 1, players: b.players}
	for key, number := range b.matches {
		if !b.forgets(number) {
			l.rewrite.matches = append(l.rewrite.matches, counted{key, number})
		}
	}
}

func (l *Ledger) continueRewrite(ctx context.Context) error {
	w, b := l.rewrite, l.book
	players, matches := min(len(w.players), 2*api.MaxRatings), min(len(w.matches), api.MaxRatings)
	err := l.commit(ctx, func() *record {
		d := newDraft(b)
		switch {
		case l.rewrite != w: // abandoned, since the stream is no longer the one that it began in
		case players+matches == 0:
			d.Seats, d.From = &b.seats, w.from
		default:
			for _, player := range w.players[:players] {
				d.set(player, b.rating(player))
			}
			d.Matches = w.matches[:matches]
		}
		return &d.record
	})
	if err != nil || l.rewrite != w {
		return err
	}
	if w.players, w.matches = w.players[players:], w.matches[matches:]; players+matches > 0 {
		return nil
	}
	l.rewrite, l.unsaved = nil, false
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return l.log.Trim(ctx, w.from)
}
