package ledger

import (
	"cmp"
	"math"
	"slices"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/rating"
)

// A record is one message of the log. It holds ratings as they became, and not
// the results that led to them, so a later formula can read an earlier log.
type record struct {
	Players []entry   `json:"players,omitempty"`
	Matches []counted `json:"matches,omitempty"`
	Played  []float64 `json:"played,omitempty"` // seats to add

	// A record without entries ends a rewrite, and has only these.
	Seats *rating.Seats `json:"seats,omitempty"` // to replace all earlier ones
	From  uint64        `json:"from,omitempty"`  // where the rewrite began; the first release did not say
}

type entry struct {
	Player    string  `json:"p"`
	Skill     float64 `json:"s"`
	Deviation float64 `json:"d"`
	Matches   int     `json:"m"`
}

// counted is a match whose result is in the ratings, and which one it was in order.
type counted struct {
	Key    matchKey `json:"k"`
	Number int      `json:"n"`
}

func (r *record) entries() int { return len(r.Players) + len(r.Matches) }

// A draft is a record in the making. Each change sees the ones before it, and
// the book sees none until the record is stored.
type draft struct {
	record
	book    *book
	changed map[string]rating.Rating
}

func newDraft(b *book) *draft { return &draft{book: b, changed: map[string]rating.Rating{}} }

// count adds a result, and reports false if its match was counted before.
func (d *draft) count(result *api.Result) bool {
	key := keyOf(result.Match)
	if d.book.matches[key] > 0 || slices.ContainsFunc(d.Matches, func(m counted) bool { return m.Key == key }) {
		return false
	}
	d.Matches = append(d.Matches, counted{key, d.book.count + len(d.Matches) + 1})

	teams := make([][]rating.Rating, len(result.Teams))
	for t, team := range result.Teams {
		for _, player := range team {
			teams[t] = append(teams[t], cmp.Or(d.changed[player], d.book.rating(player)))
		}
	}
	rating.Update(teams, result.Places)
	for t, team := range result.Teams {
		for i, player := range team {
			r := teams[t][i]
			r.Skill, r.Deviation = hundredths(r.Skill), hundredths(r.Deviation)
			d.set(player, r)
			d.Played = append(d.Played, r.Skill)
		}
	}
	return true
}

func (d *draft) adopt(ratings []api.ImportedRating) {
	for _, r := range ratings {
		d.set(r.Player, rating.Rating{Skill: *r.Rating, Deviation: cmp.Or(r.Deviation, rating.Newcomer().Deviation), Matches: int(r.Matches)})
	}
}

func (d *draft) set(player string, r rating.Rating) {
	d.changed[player] = r
	d.Players = append(d.Players, entry{player, r.Skill, r.Deviation, r.Matches})
}

// hundredths keeps records and replies short.
func hundredths(x float64) float64 { return math.Round(x*100) / 100 }
