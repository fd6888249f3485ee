package store

import (
	"slices"

	"github.com/caucus/caucus/registry/api"
)

// A rewrite shortens the log. It appends all that is live, a page at a time
// between requests, and only then drops what came before. Stopping halfway
// loses nothing.
type rewrite struct {
	from    uint64 // the sequence of its first record, at the earliest
	resets  []reset
	players []string
	matches []counted
}

// RewriteDue reports whether a rewrite is under way, or the log needs one: most of it is
// outdated, some is lost, or it is in many small records, each of which costs a restore one flush.
func (b *Book) RewriteDue() bool {
	const entriesPerRecord = 50
	live := len(b.players) + min(len(b.matches), matchesKept)
	return b.rewrite != nil || b.unsaved || b.entries > 2*live+slack || b.last > b.wholeFrom+uint64(live/entriesPerRecord+slack)
}

// DraftRewrite returns the next record of a rewrite, which it begins if need be.
func (b *Book) DraftRewrite() *Draft {
	if b.rewrite == nil {
		b.rewrite = &rewrite{from: b.last + 1, resets: slices.Clone(b.ladder.resets), players: b.players}
		for key, number := range b.matches {
			if !b.forgets(number) {
				b.rewrite.matches = append(b.rewrite.matches, counted{key, number})
			}
		}
	}
	w, d := b.rewrite, b.Draft()
	for _, player := range w.players[:min(len(w.players), 2*api.MaxRatings)] {
		e := newEntry(player, b.rating(player))
		if r, ranked := b.ladder.ranks[player]; ranked {
			e.Rank = &r
		}
		d.Players = append(d.Players, e)
	}
	d.Resets, d.Matches, d.restates = w.resets, w.matches[:min(len(w.matches), api.MaxRatings)], true
	if d.entries() == 0 {
		d.Seats, d.From = &b.seats, w.from
	}
	return d
}

func (b *Book) advanceRewrite(stored *record) {
	w := b.rewrite
	w.resets = nil
	w.players, w.matches = w.players[len(stored.Players):], w.matches[len(stored.Matches):]
	if stored.entries() == 0 {
		b.rewrite, b.unsaved = nil, false
	}
}
