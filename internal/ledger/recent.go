package ledger

import (
	"iter"
	"strings"
	"time"
)

// MaxRecent is the most tickets in one queue's recent matches. Past it, the oldest are forgotten early.
const MaxRecent = 4_000_000

// LastMatch returns the latest of a queue's recent matches that a player was in, or nil.
func (l *Ledger) LastMatch(queue, player string, now time.Duration) *Ended {
	recent := l.recent[queue]
	if recent == nil {
		return nil
	}
	if kept := recent.lookUp(ofPlayer, player); kept != nil && now < kept.At+kept.Recall {
		return kept.unpack()
	}
	return nil
}

// RecentMatch returns how one of a queue's recent matches began, or nil.
func (l *Ledger) RecentMatch(queue, match string) *Ended {
	if recent := l.recent[queue]; recent != nil {
		return recent.lookUp(ofMatch, match).unpack()
	}
	return nil
}

// GoesOn reports whether a [Finished] with these fields would change anything.
func (l *Ledger) GoesOn(queue, match string, players []string) bool {
	for range l.unfinished(queue, match, players) {
		return true
	}
	return false
}

func (f *Finished) applyTo(l *Ledger) {
	for kept := range l.unfinished(f.Queue, f.Match, f.Players) {
		kept.Over = true
	}
}

func (l *Ledger) unfinished(queue, match string, players []string) iter.Seq[*outcome] {
	return func(yield func(*outcome) bool) {
		recent := l.recent[queue]
		visit := func(kept *outcome) bool { return kept == nil || kept.Over || kept.match.ID != match || yield(kept) }
		if recent == nil || !visit(recent.lookUp(ofMatch, match)) {
			return
		}
		for _, player := range players {
			if !visit(recent.lookUp(ofPlayer, player)) {
				return
			}
		}
	}
}

func (r *Recent) applyTo(l *Ledger) { l.recall(r.Ended) }

// recall adds a recent match. Only later ones push it out, so no clock is needed.
func (l *Ledger) recall(e Ended) {
	recent := l.recent[e.Queue]
	if recent == nil {
		recent = &outcomes{recent: new(index)}
		l.recent[e.Queue] = recent
	}
	e.Undelivered, e.Profiles, e.Grace = false, nil, 0
	recent.add(&e)

	const atOnce = 4 // more than are added, so that it catches up after a lull
	for i := 0; i < atOnce && len(recent.kept) > 1; i++ {
		if oldest := recent.kept[0]; recent.tickets <= MaxRecent && recent.latest < oldest.At+oldest.Recall {
			break
		}
		recent.forgetOldest()
	}
}

func (l *Ledger) restateRecent(yield func(Record) bool) bool {
	for recent := range inOrder(l.recent, strings.Compare) {
		for kept := range recent.all() {
			if recent.latest < kept.At+kept.Recall && !yield(&Recent{*kept.unpack()}) {
				return false
			}
		}
	}
	return true
}
