package ledger

import (
	"iter"
	"maps"
	"strings"
	"time"

	"github.com/caucus/caucus/internal/codec"
)

// Recent restates a match among its queue's recent ones, which outlast their outcomes.
type Recent struct{ Ended }

// Finished says that a recent match is over. Those who joined its server later
// each have a recent match of their own, so it names them.
type Finished struct {
	Queue, Match string
	Players      []string
}

func (r *Finished) code(c *codec.Codec) {
	codec.Text(c, &r.Queue)
	codec.Text(c, &r.Match)
	codec.Texts(c, &r.Players)
	codec.Room(c)
}

// MaxRecent is the most tickets in one queue's recent matches. Past it, the oldest are forgotten early.
const MaxRecent = 4_000_000

// LastMatch returns the latest of a queue's recent matches that a player was in, or nil.
func (l *Ledger) LastMatch(queue, player string, now time.Duration) *Ended {
	recent := l.recent[queue]
	if recent == nil {
		return nil
	}
	if kept := recent.lookUp(name{ofPlayer, player}); kept.exists() && now < kept.at+kept.recall {
		return kept.unpack()
	}
	return nil
}

// RecentMatch returns how one of a queue's recent matches began, or nil.
func (l *Ledger) RecentMatch(queue, match string) *Ended {
	if recent := l.recent[queue]; recent != nil {
		return recent.read(recent.lookUp(name{ofMatch, match}))
	}
	return nil
}

// IsUnfinished reports whether a [Finished] with these fields would change anything.
func (l *Ledger) IsUnfinished(queue, match string, players []string) bool {
	for range l.unfinished(queue, match, players) {
		return true
	}
	return false
}

func (r *Finished) applyTo(l *Ledger) {
	for kept := range l.unfinished(r.Queue, r.Match, r.Players) {
		kept.over = true
	}
}

func (l *Ledger) unfinished(queue, match string, players []string) iter.Seq[outcome] {
	return func(yield func(outcome) bool) {
		recent := l.recent[queue]
		visit := func(kept outcome) bool { return !kept.has(name{ofMatch, match}) || kept.over || yield(kept) }
		if recent == nil || !visit(recent.lookUp(name{ofMatch, match})) {
			return
		}
		for _, player := range players {
			if !visit(recent.lookUp(name{ofPlayer, player})) {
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
		recent = new(outcomes)
		l.recent[e.Queue] = recent
	}
	e.Undelivered, e.Profiles, e.Grace = false, nil, 0
	recent.add(&e)
	recent.recalledUntil = max(recent.recalledUntil, e.At+e.Recall)

	const atOnce = 4 // more than are added, so that it catches up after a lull
	for i := 0; i < atOnce && recent.packed.len() > 1; i++ {
		if oldest := recent.packed.oldest(); recent.tickets <= MaxRecent && recent.latest < oldest.at+oldest.recall {
			break
		}
		recent.forgetOldest()
	}
}

// forgetQuietQueues frees those that have had no match to push their last ones out, as when they have left the config.
func (l *Ledger) forgetQuietQueues(now time.Duration) {
	maps.DeleteFunc(l.recent, func(_ string, recent *outcomes) bool { return recent.recalledUntil <= now })
}

func (l *Ledger) restateRecent(yield func(Record) bool) bool {
	for recent := range inOrder(l.recent, strings.Compare) {
		for kept := range recent.all() {
			if recent.latest < kept.at+kept.recall && !yield(&Recent{*kept.unpack()}) {
				return false
			}
		}
	}
	return true
}
