package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/rating"
)

const (
	// matchesKept is how many later results it takes before a match may be forgotten.
	matchesKept = 1_000_000
	// slack is how many outdated entries a log may hold beyond its live ones.
	slack = 10_000
)

// A matchKey stands for a match id, in an eighth of the memory.
type matchKey uint64

func keyOf(match string, round int) matchKey {
	id := []byte(match)
	if round > 0 {
		id = fmt.Append(id, "\xff", round) // a byte that no match id has
	}
	sum := sha256.Sum256(id)
	return matchKey(binary.BigEndian.Uint64(sum[:]))
}

// A Book is the sum of a log's records. One goroutine changes it; any may call
// Lookup, Report, Standing, Leaderboard and Recheck.
type Book struct {
	mu sync.RWMutex // held to change, or from another goroutine to read, ratings, leagues and ladder
	contents

	keepsBans bool  // it is the book of the log of bans, and of no ladder
	bans      *Bans // those in its own log
	banned    *Bans // whom its leaderboard leaves out; may be nil
	voidable  int   // the most entries that it keeps of effects
}

type contents struct {
	ratings map[string]rating.Rating
	leagues rating.Leagues
	ladder  ladder

	players []string        // in a fixed order, to page through; some may have no rating any more
	dropped map[string]bool // those, unless they are blank by now
	effects effects
	matches map[matchKey]int // the number of each match counted
	count   int              // of matches ever
	seats   rating.Seats
	unseen  int // seats since the leagues were drawn

	entries   int      // in the log
	last      uint64   // the sequence of the last record applied
	wholeFrom uint64   // the log needs no record before this one
	rewritten bool     // the end of a rewrite has been read, so the log once had all that its writer did
	unsaved   bool     // the book has what the log has lost
	rewrite   *rewrite // nil unless one is under way
	trimTo    uint64   // where the last rewrite began, if it said

	unswept time.Duration            // when the first player was erased whom the files may still name
	unrated map[string]time.Duration // those of them who had a rating, and when it was erased
	doubts  doubts
}

// Clear makes it the book of an empty log, though its bans hold until [Book.Settle]. It must be called first.
func (b *Book) Clear(leagues int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bans == nil {
		b.bans, b.voidable = newBans(), api.MaxVoidable
	}
	b.contents = contents{
		wholeFrom: 1, ratings: map[string]rating.Rating{}, dropped: map[string]bool{}, matches: map[matchKey]int{},
		leagues: rating.Seats{}.Leagues(leagues), ladder: ladder{banned: b.banned}, unrated: map[string]time.Duration{},
	}
	b.doubt()
}

func (b *Book) apply(r *record, sequence uint64) {
	for _, reset := range r.Resets {
		b.mu.Lock()
		b.ladder.reset(reset)
		b.mu.Unlock()
	}
	for _, e := range r.Players {
		known := len(b.ratings)
		b.mu.Lock() // for each player, so that a Lookup never waits for a whole record
		b.ratings[e.Player] = rating.Rating{Skill: e.Skill, Deviation: e.Deviation, Matches: e.Matches}
		if e.Rank != nil {
			b.ladder.set(e.Player, *e.Rank)
		}
		b.mu.Unlock()
		if len(b.ratings) > known && !b.dropped[e.Player] {
			b.players = append(b.players, e.Player)
		}
		delete(b.dropped, e.Player)
		delete(b.doubts.players, e.Player)
	}
	for _, e := range r.Effects {
		b.effects.set(e, b.voidable)
	}
	for _, ban := range r.Bans {
		b.bans.set(ban)
		delete(b.doubts.bans, ban.Key)
	}
	for _, e := range r.Erasures {
		b.erase(e)
	}
	for _, m := range r.Matches {
		b.matches[m.Key], b.count = m.Number, max(b.count, m.Number)
	}
	if r.Seats != nil {
		b.seats, b.unseen = *r.Seats, len(*r.Seats)
	}
	for _, skill := range r.Played {
		b.seats = b.seats.Add(skill)
	}
	b.unseen += len(r.Played)
	b.entries, b.last = b.entries+r.entries(), sequence
	if r.endsRewrite() { // what came before it is about to go
		maps.DeleteFunc(b.matches, func(_ matchKey, number int) bool { return b.forgets(number) })
		b.entries, b.wholeFrom = b.live(), max(b.wholeFrom, cmp.Or(r.From, sequence))
		b.rewritten, b.trimTo, b.unswept = true, r.From, r.Unswept
		maps.DeleteFunc(b.unrated, func(_ string, at time.Duration) bool { return b.unswept == 0 || at < b.unswept })
		b.blankDropped()
	}
}

func (b *Book) forgets(match int) bool { return match <= b.count-matchesKept }

// DrawLeagues moves the boundaries once a tenth of the seats are new.
func (b *Book) DrawLeagues() {
	if b.unseen <= len(b.seats)/10 {
		return
	}
	leagues := b.seats.Leagues(len(b.leagues) + 1)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.leagues, b.unseen = leagues, 0
}

func (b *Book) rating(player string) rating.Rating {
	if r, ok := b.ratings[player]; ok {
		return r
	}
	return rating.Newcomer()
}

// Players lists those in a range of places who have a rating, and says whether there are more places. A player keeps theirs.
func (b *Book) Players(from, to int) (players []string, more bool) {
	for _, player := range b.players[min(from, len(b.players)):min(to, len(b.players))] {
		if _, rated := b.ratings[player]; rated {
			players = append(players, player)
		}
	}
	return players, to < len(b.players)
}

// Lookup returns a player's rating, or a newcomer's.
func (b *Book) Lookup(player string) api.Rating {
	b.mu.RLock()
	defer b.mu.RUnlock()
	r := b.rating(player)
	return api.Rating{Player: player, Rating: r.Skill, Deviation: r.Deviation, Matches: r.Matches, League: b.leagues.Of(r.Skill)}
}

// Report looks up each of the players, with their standing if there are ranks.
func (b *Book) Report(players []string, ranks *rating.Ranks) api.Ratings {
	ratings := make([]api.Rating, len(players))
	for i, player := range players {
		ratings[i] = b.Lookup(player)
		if ranks != nil {
			ratings[i].Rank = b.Standing(player, ranks)
		}
	}
	b.mu.RLock()
	defer b.mu.RUnlock()
	return api.Ratings{Ratings: ratings, Leagues: b.leagues}
}
