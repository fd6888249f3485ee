package ratingfile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/caucus/caucus/internal/sheet"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// What other systems call the columns, as a [sheet.Key].
var (
	otherPlayer    = regexp.MustCompile(`id$|^(player|user|nick|display)?name$|^(user|gamertag)$`)
	otherRating    = regexp.MustCompile(`^(elo|mmr|skill|mu|(elo|glicko|skill)rating)$`)
	otherDeviation = regexp.MustCompile(`^(rd|sigma|ratingdeviation)$`)
	otherMatches   = regexp.MustCompile(`^(games|(games|matches)played)$`)
)

var (
	// A spreadsheet takes a long id for a number, and keeps only its first digits.
	rounded = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+\d+$`)
	// A data frame takes a whole column of ids for floats.
	floated = regexp.MustCompile(`^\d{1,15}\.0$`)
	// A spreadsheet may end in a row about all the others.
	summary = regexp.MustCompile(`^(?i)((grand )?totals?|sum|average|mean):?$`)
)

// A table is a CSV file of ratings. A column that it lacks is -1.
type table struct {
	*sheet.Sheet
	file *file
	used []int

	player, rating, deviation, matches int
	points, change, rankMatches, wins  int
}

func (f *file) readCSV(r io.Reader) error {
	s, err := sheet.Open(r, func(keys []string) bool {
		return (slices.Contains(keys, "player") || slices.ContainsFunc(keys, otherPlayer.MatchString)) &&
			(slices.Contains(keys, "rating") || slices.ContainsFunc(keys, otherRating.MatchString))
	})
	if errors.Is(err, sheet.ErrNoHeadings) {
		return fmt.Errorf("it is not JSON, and as CSV %w player and rating; give it a first line such as player,rating,deviation", err)
	} else if err != nil {
		return err
	}
	s.Thousands = func(cell string, n float64) {
		f.warnf("line %d: %s was read as %v, and the rest likewise", s.Line, cell, n)
	}
	t := &table{Sheet: s, file: f}
	t.player, t.rating = t.find("player", otherPlayer), t.find("rating", otherRating)
	t.deviation, t.matches = t.find("deviation", otherDeviation), t.find("matches", otherMatches)
	t.points, t.change, t.rankMatches, t.wins = t.find("rankpoints", nil), t.find("rankchange", nil), t.find("rankmatches", nil), t.find("rankwins", nil)
	t.warnOfTheRest()
	for s.Next() {
		f.add(t.read(), s.Line)
	}
	if n := len(f.ratings); n > 1 && summary.MatchString(f.ratings[n-1].Player) {
		s.Fail(fmt.Errorf("line %d: %q seems to sum up the rest; delete that row, or move it up if it is a player's", f.lines[n-1], f.ratings[n-1].Player))
	}
	if !slices.ContainsFunc(f.ratings, func(r api.ImportedRating) bool { return !floated.MatchString(r.Player) }) {
		for i := range f.ratings {
			f.ratings[i].Player = strings.TrimSuffix(f.ratings[i].Player, ".0")
		}
	}
	return s.Err()
}

// find returns the column that has a name, or else the only one that has another system's name for it.
func (t *table) find(name string, other *regexp.Regexp) int {
	found := t.Column(name)
	if found < 0 && other != nil {
		for i, heading := range t.Headings {
			if !other.MatchString(sheet.Key(heading)) {
				continue
			} else if found >= 0 {
				t.Failf("either %.40q or %.40q could be the column %s; give the right one that name", t.Headings[found], heading, name)
			}
			found = i
		}
		if found >= 0 {
			t.file.warnf("the column %.40q was read as %s", t.Headings[found], name)
		}
	}
	t.used = append(t.used, found)
	return found
}

func (t *table) warnOfTheRest() {
	var ignored []string
	for i, heading := range t.Headings {
		key := strings.TrimPrefix(sheet.Key(heading), "rank")
		isDerived := slices.ContainsFunc(derived, func(field string) bool { return sheet.Key(field) == key })
		if heading != "" && !isDerived && !t.IsIndex(i) && !slices.Contains(t.used, i) {
			ignored = append(ignored, fmt.Sprintf("%.40s", heading))
		}
	}
	if len(ignored) > 0 {
		t.file.warnf("these columns are unknown, and were ignored: %s", model.Listed(ignored))
	}
}

func (t *table) read() api.ImportedRating {
	t.Fail(t.Reach(slices.Max(t.used)))
	if last := len(t.Headings) - 1; t.Headings[last] == "" {
		t.checkUnnamed(last)
	}
	r := api.ImportedRating{Player: strings.Clone(t.Cell(t.player))}
	if !utf8.ValidString(r.Player) {
		t.Failf("%.40q is not UTF-8; save the file as CSV UTF-8", r.Player)
	} else if strings.Contains(r.Player, "+") && rounded.MatchString(r.Player) {
		t.Failf("the id %s has lost digits in a spreadsheet; export that column as text", r.Player)
	}
	if !t.Missing(t.rating) {
		r.Rating = new(t.number(t.rating, -api.MaxRating, api.MaxRating))
	}
	r.Deviation, r.Matches = t.number(t.deviation, 0, api.MaxDeviation), float64(t.whole(t.matches, 0, math.MaxInt32))
	if !t.Missing(t.points) {
		r.Rank = &api.ImportedRank{
			Points: new(t.whole(t.points, 0, api.MaxPoints)), Change: t.whole(t.change, -api.MaxPoints, api.MaxPoints), Wins: t.whole(t.wins, 0, math.MaxInt32),
		}
		if !t.Missing(t.rankMatches) {
			r.Rank.Matches = new(t.whole(t.rankMatches, 0, math.MaxInt32))
		}
	}
	if fault := r.Check(); fault != nil {
		t.Failf("%s", fault.Message)
	}
	return r
}

// checkUnnamed refuses a number in the spare columns at the end, since a stray separator may have pushed it there.
func (t *table) checkUnnamed(last int) {
	for i := last; t.Headings[i] == ""; i-- {
		if cell := t.Cell(i); cell != "" && cell[0]-'0' <= 9 {
			t.Failf("%.40q is in column %d, which has no name", cell, i+1)
		}
	}
}

// number returns 0 for a cell that has none.
func (t *table) number(column int, least, most float64) float64 {
	if t.Missing(column) {
		return 0
	}
	n, err := t.Number(column, least, most, "")
	t.Fail(err)
	return n
}

func (t *table) whole(column int, least, most float64) int {
	n := t.number(column, least, most)
	if n != math.Trunc(n) {
		t.Failf("%.40s: %q must be a whole number", t.Headings[column], t.Cell(column))
	}
	return int(n)
}
