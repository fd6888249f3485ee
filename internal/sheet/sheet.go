// Package sheet reads a table of text, as spreadsheets and databases export it:
// with any usual separator, titles above it, blank rows, and either decimal mark.
package sheet

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/caucus/caucus/internal/text"
)

const (
	maxRow     = 1 << 20 // bytes, as may be all that is above the headings
	separators = ",;\t|"
)

// ErrNoHeadings means that no row near the top names the columns.
var ErrNoHeadings = errors.New("no row names the columns")

// A Sheet reads a table row by row, and stops at its first fault.
type Sheet struct {
	Headings []string // in their normal form
	Line     int      // on which the present row begins
	// Thousands, if set, has 1,250 read as 1250 where nothing shows which it is, and is told of that.
	Thousands func(cell string, n float64)

	rows    *csv.Reader
	room    *io.LimitedReader // for the next row
	above   int               // lines before the headings
	row     []string
	decimal byte // the mark, once a number has shown which it is
	err     error
}

var punctuation = strings.NewReplacer(" ", "", "-", "", "_", "", ".", "")

// Key is the same for all ways to write a heading, such as Player ID and player_id.
func Key(heading string) string { return punctuation.Replace(text.Fold(heading)) }

// Open finds the headings: the first row of several cells whose [Key]s the caller recognises.
func Open(r io.Reader, recognise func(keys []string) bool) (*Sheet, error) {
	s := &Sheet{room: &io.LimitedReader{R: text.Reader(r), N: maxRow}}
	for lines := bufio.NewReader(s.room); ; s.above++ {
		line, err := lines.ReadString('\n')
		if separator, found := separatorOf(line, recognise); found {
			s.rows = newReader(io.MultiReader(strings.NewReader(line), lines), separator)
			break
		} else if err == io.EOF {
			return nil, ErrNoHeadings
		} else if err != nil {
			return nil, err
		}
	}
	s.Next()
	seen := map[string]bool{}
	for _, heading := range s.row {
		if heading != "" && seen[text.Fold(heading)] {
			s.Failf("two columns are named %.40q", heading)
		}
		s.Headings, seen[text.Fold(heading)] = append(s.Headings, text.Normal(heading)), true
	}
	return s, s.err
}

func separatorOf(line string, recognise func([]string) bool) (rune, bool) {
	for _, separator := range separators {
		if !strings.ContainsRune(line, separator) {
			continue
		}
		cells, _ := newReader(strings.NewReader(line), separator).Read() // a title may be no CSV at all
		for i := range cells {
			cells[i] = Key(cells[i])
		}
		if len(cells) > 1 && recognise(cells) {
			return separator, true
		}
	}
	return 0, false
}

func newReader(r io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma, rows.FieldsPerRecord, rows.TrimLeadingSpace, rows.ReuseRecord = separator, -1, separator != '\t', true
	return rows
}

// Column returns the first column that has one of some [Key]s, in their order, or -1.
func (s *Sheet) Column(keys ...string) int {
	for _, key := range keys {
		if i := slices.IndexFunc(s.Headings, func(heading string) bool { return Key(heading) == key }); i >= 0 {
			return i
		}
	}
	return -1
}

// IsIndex reports whether a column only numbers the rows, as data tools have one do.
func (s *Sheet) IsIndex(column int) bool {
	return slices.Contains([]string{"unnamed:0", "index", "row", "#"}, Key(s.Headings[column])) || column == 0 && s.Headings[0] == ""
}

// Next moves to the next row that is not blank.
func (s *Sheet) Next() bool {
	for s.err == nil {
		s.room.N = maxRow
		row, err := s.rows.Read()
		malformed, isMalformed := errors.AsType[*csv.ParseError](err)
		switch {
		case s.room.N == 0:
			s.Failf("the row after this is longer than the limit of %d bytes, or has a quote that is never closed", maxRow)
		case isMalformed:
			s.Line = s.above + malformed.StartLine
			s.Failf("%v", malformed.Err)
		case err == io.EOF:
			return false
		case err != nil:
			s.err = err
		default:
			if s.take(row) {
				return s.err == nil
			}
		}
	}
	return false
}

// take makes a row the present one, and reports whether anything is in it.
func (s *Sheet) take(row []string) (filled bool) {
	line, _ := s.rows.FieldPos(0)
	s.row, s.Line = row, s.above+line
	for i := range row {
		if row[i] = text.Trim(row[i]); row[i] == "" {
			continue
		}
		if filled = true; s.Headings != nil && i >= len(s.Headings) { // so the cells before it may have shifted
			s.Failf("%.40q is in column %d, which has no name", row[i], i+1)
		}
	}
	return filled
}

// Cell returns a cell of the present row, without the spaces around it.
// It is empty for column -1, and for one that the row does not [Sheet.Reach].
func (s *Sheet) Cell(column int) string {
	if column < 0 || column >= len(s.row) {
		return ""
	}
	return s.row[column]
}

// Reach returns an error if the row ends before a column, as the last of a file that was cut short does.
func (s *Sheet) Reach(column int) error {
	if column >= len(s.row) {
		return s.errorf("it ends before column %.40s; leave a cell empty if it has no value", s.Headings[column])
	}
	return nil
}

// Missing reports whether a cell is empty, or has what some tool writes for no number.
func (s *Sheet) Missing(column int) bool {
	switch strings.ToLower(s.Cell(column)) {
	case "", "null", `\n`, "na", "n/a", "#n/a", "nan", "none", "-":
		return true
	}
	return false
}

// Err returns the first fault, which names its line.
func (s *Sheet) Err() error { return s.err }

// Fail stops the reading, unless err is nil.
func (s *Sheet) Fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// Failf stops the reading at the present row.
func (s *Sheet) Failf(format string, args ...any) { s.Fail(s.errorf(format, args...)) }

func (s *Sheet) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %s", s.Line, fmt.Sprintf(format, args...))
}
