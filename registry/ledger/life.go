package ledger

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

const (
	// EndingKept is how long a match is remembered after it has ended: for a late result, and for its players to come back.
	EndingKept = 10 * time.Minute
	// stopKept is how long a datacenter is asked to stop a server.
	stopKept = 24 * time.Hour
	// MaxJoined is how many of the latest to join a match are known to have been on it.
	MaxJoined = 1024
)

// A Life is what has become of a match that is followed.
type Life struct {
	Queue, Match     string
	Version          string
	Datacenter, Host string
	Password         string // of its server, for those who join it later
	Began            time.Duration
	Players          int
	Joined           []string // beside those that it began with
	Ending           *Ending  // nil while it is played
	Stop             bool     // its datacenter has yet to say that its server is gone

	alarm.Slot
}

// An Ending is how a match ended.
type Ending struct {
	How    api.How
	At     time.Duration
	Reason string
	Absent []string // the players for whose sake it was abandoned
}

// Failed reports whether the match came to nothing, so that its players are owed their wait.
func (life *Life) Failed() bool {
	e := life.Ending
	return e != nil && (e.How == api.Abandoned || e.How == api.Crashed && e.At < life.Began+model.MatchStart)
}

// Finished says that a match is over. Those who joined its server later
// are each remembered apart, so it names them.
type Finished struct {
	Queue, Match string
	Players      []string
	Ending       *Ending // only in the record that ends its life
	Stop         bool    // what its life's becomes
	LetGo        bool    // it is followed no further, though it may go on
}

func (r *Finished) code(c *codec.Codec) {
	codec.Text(c, &r.Queue)
	codec.Text(c, &r.Match)
	codec.Texts(c, &r.Players)
	codec.Added(c, func() {
		codec.Optional(c, &r.Ending, func(c *codec.Codec, e *Ending) {
			codec.Text(c, &e.How)
			codec.Integer(c, &e.At)
			codec.Text(c, &e.Reason)
			codec.Texts(c, &e.Absent)
			codec.Room(c)
		})
		codec.Flag(c, &r.Stop)
		codec.Flag(c, &r.LetGo)
	})
}

func (r *Finished) applyTo(l *Ledger) {
	for kept := range l.unfinished(r.Queue, r.Match, r.Players) {
		kept.over = true
	}
	m, life := l.matches[r.Queue], l.Life(r.Queue, r.Match)
	if r.LetGo {
		m.drop(life)
	}
	if life == nil || life.Ending == nil && r.Ending == nil {
		return
	}
	if life.Ending == nil {
		m.retire(life)
		life.Ending = r.Ending
		m.recent.lookUp(name{ofMatch, r.Match}).failed = life.Failed()
	}
	until := life.Ending.At + EndingKept
	delete(m.stops, life.Match)
	if life.Stop = r.Stop; life.Stop {
		until, m.stops[life.Match] = life.Ending.At+stopKept, life
	}
	m.ended.Set(life, until)
	m.wanted = max(m.wanted, until)
}

// IsUnfinished reports whether a [Finished] would keep any of these players, or those that the match began with, from going back to it.
func (l *Ledger) IsUnfinished(queue, match string, players []string) bool {
	for range l.unfinished(queue, match, players) {
		return true
	}
	return false
}

func (l *Ledger) unfinished(queue, match string, players []string) iter.Seq[outcome] {
	return func(yield func(outcome) bool) {
		m := l.matches[queue]
		visit := func(kept outcome) bool { return !kept.has(name{ofMatch, match}) || kept.over || yield(kept) }
		if m == nil || !visit(m.recent.lookUp(name{ofMatch, match})) {
			return
		}
		for _, player := range players {
			if !visit(m.recent.lookUp(name{ofPlayer, player})) {
				return
			}
		}
	}
}

// Life returns that of a match which is played, or has lately ended, or nil.
func (l *Ledger) Life(queue, match string) *Life {
	if m := l.matches[queue]; m != nil {
		return m.lives[match]
	}
	return nil
}

// Password returns that of a followed match's server, or "".
func (l *Ledger) Password(queue, match string) string {
	if life := l.Life(queue, match); life != nil {
		return life.Password
	}
	return ""
}

var noMatches = new(matches)

// Live yields a queue's matches that are played, in no order, and says how many there are.
func (l *Ledger) Live(queue string) (iter.Seq[*Life], int) {
	live := &cmp.Or(l.matches[queue], noMatches).live
	return live.All(), live.Len()
}

// Playing returns the players that a queue's live matches began with.
func (l *Ledger) Playing(queue string) int { return cmp.Or(l.matches[queue], noMatches).playing }

// Lives yields those of a queue's matches that are played or have lately ended, in no order.
func (l *Ledger) Lives(queue string) iter.Seq[*Life] {
	return maps.Values(cmp.Or(l.matches[queue], noMatches).lives)
}

// LongestLive returns the match that has gone longest without being found to go on, and since when; or nil.
func (l *Ledger) LongestLive(queue string) (*Life, time.Duration) {
	if m := l.matches[queue]; m != nil && m.live.Len() > 0 {
		return m.live.First(), m.live.Next()
	}
	return nil, alarm.Never
}

// GoesOn puts a live match last for [Ledger.LongestLive]. That order is not stored: a new leader finds it out again.
func (l *Ledger) GoesOn(life *Life, now time.Duration) { l.matches[life.Queue].live.Set(life, now) }

// Stops yields a queue's matches whose servers have yet to be stopped.
func (l *Ledger) Stops(queue string) iter.Seq[*Life] {
	return inOrder(cmp.Or(l.matches[queue], noMatches).stops, strings.Compare)
}

func (m *matches) begin(e *Ended) {
	// A restated record has strings of its own, and most matches have the same few.
	shared := func(s string) string { return unique.Make(s).Value() }
	life := &Life{
		Queue: shared(e.Queue), Match: e.Match.ID, Version: shared(e.Match.Pool.Version),
		Datacenter: shared(e.Match.Datacenter), Host: shared(e.Match.Host), Password: e.Match.Password, Began: e.At,
	}
	for _, t := range e.Tickets {
		life.Players += len(t.Players)
	}
	m.lives[life.Match] = life
	m.live.Set(life, life.Began)
	m.playing += life.Players
}

func (m *matches) retire(life *Life) {
	m.live.Clear(life)
	m.playing -= life.Players
}

// join does nothing to a nil life.
func (life *Life) join(tickets []TicketSummary) {
	for i := 0; life != nil && i < len(tickets); i++ {
		for _, player := range tickets[i].Players {
			if !slices.Contains(life.Joined, player) {
				life.Joined = append(life.Joined[max(0, len(life.Joined)+1-MaxJoined):], player)
			}
		}
	}
}

// drop does nothing to a nil life.
func (m *matches) drop(life *Life) {
	if life == nil {
		return
	}
	if life.Ending == nil {
		m.retire(life)
	} else {
		m.ended.Clear(life)
	}
	delete(m.lives, life.Match)
	delete(m.stops, life.Match)
}

func (m *matches) restateLife(life *Life, as form, yield func(Record) bool) bool {
	began := &Recent{Ended: *as(m.recent.lookUp(name{ofMatch, life.Match})), Joined: life.Joined}
	began.Followed = true
	return yield(began) && (life.Ending == nil || yield(&Finished{Queue: life.Queue, Match: life.Match, Ending: life.Ending, Stop: life.Stop}))
}
