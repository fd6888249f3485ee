// Package ratingfile reads the ratings that a studio brings along, as CSV or as JSON.
package ratingfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"

	"golang.org/x/text/unicode/norm"

	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/wire"
)

// derived are the fields of an export that follow from the rest.
var derived = []string{"league", "season", "tier", "position", "placements_left"}

var beginsAsJSON = regexp.MustCompile(`^\s*(\{|\[\s*[]{])`)

// A file is what has been read so far.
type file struct {
	ratings  []api.ImportedRating
	lines    []int // of each
	warnings []string
}

// Read returns all of a file's ratings and what is doubtful in it, or else its first fault.
func Read(r io.Reader) (ratings []api.ImportedRating, warnings []string, _ error) {
	var f file
	buffered, read := bufio.NewReader(text.Reader(r)), f.readCSV
	switch start, err := buffered.Peek(buffered.Size()); {
	case err != nil && err != io.EOF:
		return nil, nil, err
	case beginsAsJSON.Match(start) || text.Trim(string(start)) == "":
		read = f.readJSON
	}
	if err := read(buffered); err != nil {
		return nil, nil, err
	}
	if err := f.checkPlayers(); err != nil {
		return nil, nil, err
	}
	f.checkScale()
	return f.ratings, f.warnings, nil
}

func (f *file) add(r api.ImportedRating, line int) {
	f.ratings, f.lines = append(f.ratings, r), append(f.lines, line)
}

func (f *file) warnf(format string, args ...any) {
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

func (f *file) readJSON(r io.Reader) error {
	fields := wire.File{Expected: derived, Exported: true}
	for line := range wire.Lines(r) {
		var rating api.ImportedRating
		if fault := cmp.Or(line.Fault, fields.Decode(line.Text, &rating)); fault != nil {
			hint := ""
			if fields.Ignored() != "" {
				hint = "; these fields are unknown: " + fields.Ignored()
			}
			return fmt.Errorf("line %d: %s%s\n"+`Each rating must be a JSON object, such as {"player": "ada", "rating": 1720}`, line.Number, fault.Message, hint)
		}
		f.add(rating, line.Number)
	}
	if ignored := fields.Ignored(); ignored != "" {
		f.warnf("these fields are unknown, and were ignored: %s", ignored)
	}
	return nil
}

func (f *file) checkPlayers() error {
	if len(f.ratings) == 0 {
		return errors.New("it has no ratings") // as a failed export leaves it
	}
	lineOf, warned := make(map[string]int, len(f.ratings)), false
	for i, r := range f.ratings {
		if first, again := lineOf[r.Player]; again {
			return fmt.Errorf("line %d: %q is on line %d too", f.lines[i], r.Player, first)
		}
		lineOf[r.Player] = f.lines[i]
		if typed := norm.NFC.String(text.Trim(r.Player)); !warned && typed != r.Player {
			warned = true
			f.warnf("line %d: ids are exact, so %+q is not the player %+q", f.lines[i], r.Player, typed)
		}
	}
	return nil
}

// checkScale notices TrueSkill's 25, Glicko-2's 0, and ladders that count in tens of thousands.
func (f *file) checkScale() {
	const least, most = 500, 4000
	const advice = "most of its ratings are %s %d, so they seem not to be on Elo's scale, where a newcomer is 1500 " +
		"and a lead of 200 wins three duels in four; convert them, and import again"
	under, over := 0, 0
	for _, r := range f.ratings {
		if *r.Rating < least {
			under++
		} else if *r.Rating > most {
			over++
		}
	}
	if half := len(f.ratings) / 2; under > half {
		f.warnf(advice, "under", least)
	} else if over > half {
		f.warnf(advice, "over", most)
	}
}

// Pages divides ratings into lists that each fit in one [api.Import].
func Pages(ratings []api.ImportedRating) iter.Seq[[]api.ImportedRating] {
	const besideID, perEscape = 220, 6 // the most bytes in the rest of a rating's JSON, and for a byte of its id
	return func(yield func([]api.ImportedRating) bool) {
		for rest := ratings; len(rest) > 0; {
			n := 0
			for size := besideID; n < min(len(rest), api.MaxRatings); n++ {
				if size += besideID + perEscape*len(rest[n].Player); size > api.MaxRequest {
					break
				}
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}
