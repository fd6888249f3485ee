package ratings

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/caucus/caucus/internal/log"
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

// A Draft is a record in the making. Each change sees the ones before it, and
// the book sees none until the record is stored.
type Draft struct {
	record
	book     *Book
	changed  map[string]rating.Rating
	restates bool // it is part of a rewrite
}

// Draft begins the log's next record.
func (b *Book) Draft() *Draft { return &Draft{book: b, changed: map[string]rating.Rating{}} }

// Empty reports whether the draft changes nothing.
func (d *Draft) Empty() bool { return d.entries() == 0 && d.Seats == nil }

// Entry returns the draft as it is stored.
func (d *Draft) Entry() (log.Entry, error) {
	data, err := json.Marshal(d.record)
	return log.Entry{Sequence: d.book.last + 1, Format: format, Data: data}, err
}

// Stored applies the draft to its book. If that ends a rewrite, it returns the first sequence that is still needed.
func (d *Draft) Stored() (trimBefore uint64) {
	if d.book.apply(&d.record, d.book.last+1); d.restates {
		d.book.advanceRewrite(&d.record)
	}
	return d.From
}

// Count adds a result, and reports false if its match was counted before.
func (d *Draft) Count(result *api.Result) bool {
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

// Adopt replaces players' ratings.
func (d *Draft) Adopt(ratings []api.ImportedRating) {
	for _, r := range ratings {
		d.set(r.Player, rating.Rating{Skill: *r.Rating, Deviation: cmp.Or(r.Deviation, rating.Newcomer().Deviation), Matches: int(r.Matches)})
	}
}

func (d *Draft) set(player string, r rating.Rating) {
	d.changed[player] = r
	d.Players = append(d.Players, entry{player, r.Skill, r.Deviation, r.Matches})
}

// hundredths keeps records and replies short.
func hundredths(x float64) float64 { return math.Round(x*100) / 100 }
