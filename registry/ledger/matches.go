package ledger

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/internal/codec"
)

// MaxRecent is the most tickets in one queue's matches. Past it, the oldest are forgotten early.
const MaxRecent = 4_000_000

// matches is a queue's one memory of play: each match for as long as it has a [Life], or is to be
// recalled. Rejoining, fresh opponents, credit and the checking of results are all views of it.
type matches struct {
	recent outcomes
	lives  map[string]*Life
	live   alarm.Heap[*Life] // by when each began, or was last found to be going on
	ended  alarm.Heap[*Life] // by when each is forgotten
	stops  map[string]*Life  // those whose servers have yet to be stopped

	playing int           // the players of those that are live
	wanted  time.Duration // until when, at least, some of this is
}

// Recent restates a match in its queue's memory, which outlasts its outcome.
type Recent struct {
	Ended
	Joined []string // its [Life]'s
}

func (r *Recent) code(c *codec.Codec) {
	r.Ended.code(c)
	codec.Added(c, func() { codec.Texts(c, &r.Joined) })
}

func (r *Recent) applyTo(l *Ledger) {
	if l.remember(r.Ended); r.Followed {
		if life := l.Life(r.Queue, r.Match.ID); life != nil {
			life.Joined = slices.Clip(r.Joined)
		}
	}
}

// LastMatch returns the latest of a queue's remembered matches that a player was in, or nil.
func (l *Ledger) LastMatch(queue, player string) *Ended {
	return l.remembered(queue, name{ofPlayer, player}, false)
}

// FailedMatch is [Ledger.LastMatch], if that [Life.Failed]. It is quick for any other.
func (l *Ledger) FailedMatch(queue, player string) *Ended {
	return l.remembered(queue, name{ofPlayer, player}, true)
}

// RecentMatch returns how one of a queue's remembered matches began, or nil.
func (l *Ledger) RecentMatch(queue, match string) *Ended {
	return l.remembered(queue, name{ofMatch, match}, false)
}

func (l *Ledger) remembered(queue string, n name, onlyFailed bool) *Ended {
	if m := l.matches[queue]; m != nil {
		if kept := m.recent.lookUp(n); kept.exists() && (kept.failed || !onlyFailed) {
			return kept.unpack()
		}
	}
	return nil
}

// remember adds a match, or players who join one. Only later ones push it out, so no clock is needed.
func (l *Ledger) remember(e Ended) {
	m := l.matches[e.Queue]
	if m != nil && e.Match != nil && e.Match.Running {
		m.lives[e.Match.ID].join(e.Tickets)
	}
	if e.Recall == 0 && !e.Followed {
		return
	}
	if m == nil {
		m = &matches{lives: map[string]*Life{}, stops: map[string]*Life{}}
		l.matches[e.Queue] = m
	}
	e.Undelivered, e.Profiles, e.Grace = false, nil, 0
	if kept := m.recent.add(&e); kept.exists() {
		kept.until = e.At + max(e.Recall, EndingKept)
		m.wanted = max(m.wanted, kept.until)
	}
	if e.Followed && m.lives[e.Match.ID] == nil {
		m.begin(&e)
	}
	m.forget()
}

// forget does a little more than is added, so that it catches up after a lull. A match that still has a life goes to the back.
func (m *matches) forget() {
	const atOnce = 4
	now := m.recent.latest
	for i := 0; i < atOnce && m.ended.Next() <= now; i++ {
		m.drop(m.ended.First())
	}
	for i := 0; i < atOnce && m.recent.packed.len() > 1; i++ {
		oldest, full := m.recent.packed.oldest(), m.recent.tickets > MaxRecent
		if !full && now < oldest.until {
			return
		}
		life := m.lifeOf(oldest)
		if life == nil || full {
			m.drop(life)
			m.recent.forgetOldest()
			continue
		}
		e, failed := oldest.unpack(), oldest.failed
		m.recent.forgetOldest()
		again := m.recent.keep(e)
		again.until, again.failed = now+EndingKept, failed
	}
}

// lifeOf returns nil for a match that has none, and for players who joined one.
func (m *matches) lifeOf(kept outcome) *Life {
	if len(m.lives) == 0 {
		return nil
	}
	life := m.lives[string(kept.matchID())]
	if life != nil && life.Began != kept.at {
		return nil
	}
	return life
}

// forgetQuietQueues frees those that have had no match to push their last ones out, as when they have left the config.
func (l *Ledger) forgetQuietQueues(now time.Duration) {
	const longestLife = 31 * 24 * time.Hour
	maps.DeleteFunc(l.matches, func(_ string, m *matches) bool {
		return m.wanted <= now && (m.live.Len() == 0 || m.wanted+longestLife <= now)
	})
}

// restateMatches takes those with lives first, since they move while it goes on.
func (l *Ledger) restateMatches(as form, yield func(Record) bool) bool {
	for m := range inOrder(l.matches, strings.Compare) {
		for _, life := range slices.AppendSeq(slices.Collect(m.live.All()), m.ended.All()) {
			if m.lives[life.Match] == life && !m.restateLife(life, as, yield) {
				return false
			}
		}
		for kept := range m.recent.all() {
			if m.recent.latest < kept.at+kept.recall && m.lifeOf(kept) == nil && !yield(&Recent{Ended: *as(kept)}) {
				return false
			}
		}
	}
	return true
}
