package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"sync"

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

func keyOf(match string) matchKey {
	sum := sha256.Sum256([]byte(match))
	return matchKey(binary.BigEndian.Uint64(sum[:]))
}

// A book is the sum of a log's records. One goroutine changes it; any may call
// lookup and report.
type book struct {
	mu sync.RWMutex // held to change, or from another goroutine to read, ratings and leagues
	contents
}

type contents struct {
	ratings map[string]rating.Rating
	leagues rating.Leagues

	players []string         // in a fixed order, to page through
	matches map[matchKey]int // the number of each match counted
	count   int              // of matches ever
	seats   rating.Seats
	unseen  int // seats since the leagues were drawn
	entries int // in the log
}

// clear makes it the book of an empty log.
func (b *book) clear(leagues int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.contents = contents{ratings: map[string]rating.Rating{}, matches: map[matchKey]int{}, leagues: rating.Seats{}.Leagues(leagues)}
}

func (b *book) apply(r *record) {
	for _, e := range r.Players {
		known := len(b.ratings)
		b.mu.Lock() // for each player, so that a lookup never waits for a whole record
		b.ratings[e.Player] = rating.Rating{Skill: e.Skill, Deviation: e.Deviation, Matches: e.Matches}
		b.mu.Unlock()
		if len(b.ratings) > known {
			b.players = append(b.players, e.Player)
		}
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
	b.entries += r.entries()
	if r.entries() == 0 { // a rewrite has ended, and what came before it is about to go
		maps.DeleteFunc(b.matches, func(_ matchKey, number int) bool { return b.forgets(number) })
		b.entries = len(b.players) + len(b.matches)
	}
}

func (b *book) forgets(match int) bool { return match <= b.count-matchesKept }

// drawLeagues moves the boundaries once a tenth of the seats are new.
func (b *book) drawLeagues() {
	if b.unseen <= len(b.seats)/10 {
		return
	}
	leagues := b.seats.Leagues(len(b.leagues) + 1)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.leagues, b.unseen = leagues, 0
}

// bloated reports whether most of the log is outdated.
func (b *book) bloated() bool {
	return b.entries > 2*(len(b.players)+min(len(b.matches), matchesKept))+slack
}

func (b *book) rating(player string) rating.Rating {
	if r, ok := b.ratings[player]; ok {
		return r
	}
	return rating.Newcomer()
}

func (b *book) lookup(player string) api.Rating {
	b.mu.RLock()
	defer b.mu.RUnlock()
	r := b.rating(player)
	return api.Rating{Player: player, Rating: r.Skill, Deviation: r.Deviation, Matches: r.Matches, League: b.leagues.Of(r.Skill)}
}

func (b *book) report(players []string) api.Ratings {
	ratings := make([]api.Rating, len(players))
	for i, player := range players {
		ratings[i] = b.lookup(player)
	}
	b.mu.RLock()
	defer b.mu.RUnlock()
	return api.Ratings{Ratings: ratings, Leagues: b.leagues}
}
