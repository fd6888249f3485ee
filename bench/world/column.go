package world

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/caucus/caucus/internal/sheet"
	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
)

// noteHeadings are no datacenter's name, even over a column that is empty or has numbers.
var noteHeadings = slices.Concat([]string{"note", "notes", "comment", "comments", "country", "source", "timezone"}, cityHeadings, weightHeadings, regionHeadings)

// A column is one that does not describe the cities. Only its last row shows whether it holds pings or notes.
type column struct {
	index          int
	name           string
	namedAsNotes   bool
	pings          []float64 // by city; +Inf for a cell that has none
	numbers, words int       // how many cells begin as each does
	fault          error     // the first, if it does hold pings
}

func newColumn(index int, heading string) *column {
	name, key := strings.TrimSpace(strings.TrimSuffix(heading, "(ms)")), sheet.Key(heading)
	return &column{index: index, name: name, namedAsNotes: slices.Contains(noteHeadings, key) || key == "id" && index == 0}
}

func (c *column) read(s *sheet.Sheet) {
	ping, cell := math.Inf(1), s.Cell(c.index)
	switch {
	case s.Missing(c.index):
	case unicode.IsLetter([]rune(cell)[0]):
		c.words++
	default:
		c.numbers++
	}
	switch {
	case c.fault != nil || c.namedAsNotes || c.name == "" && s.Missing(c.index):
	case c.name == "":
		c.fault = fmt.Errorf("line %d: %.40q is in column %d, which has no name", s.Line, cell, c.index+1)
	case s.Missing(c.index):
		c.fault = s.Reach(c.index)
	default:
		if ping, c.fault = s.Number(c.index, 0, api.MaxPing, "ms"); c.fault != nil {
			c.fault = fmt.Errorf("%w; if this column is not a datacenter's pings, name it notes", c.fault)
		}
	}
	if c.name != "" {
		c.pings = append(c.pings, ping)
	}
}

func (c *column) isNotes() bool { return c.words > c.numbers || c.namedAsNotes }

// A doubt is something in a world's file that may not mean what it was taken to.
type doubt struct {
	datacenter string // empty if it concerns none
	ofEmpty    bool   // it is about an empty cell, of which one example is enough
	says       string
}

// settle decides what the column's empty cells and zeros mean. Tables of pings have either
// for "not measured", and also for a datacenter's own city, which is home, or else -1.
func (c *column) settle(cities []City, home int) (doubts []doubt) {
	if home >= 0 && math.IsInf(c.pings[home], 1) {
		c.pings[home] = 0
	}
	nearest := -1 // of the cities whose ping is not in doubt
	for i, ping := range c.pings {
		if (ping > 0 || i == home) && (nearest < 0 || ping < c.pings[nearest]) {
			nearest = i
		}
	}
	said := map[string]bool{}
	for i, city := range cities {
		const empty = "an empty cell means out of reach; the first is in the row of %q, under %q"
		var format string
		switch {
		case math.IsInf(c.pings[i], 1):
			format = empty
		case c.pings[i] > 0 || i == home:
			continue
		case nearest >= 0 && !couldShare(city, cities[nearest], c.pings[nearest]):
			c.pings[i] = math.Inf(1)
			format = "the 0 in the row of %q, under %q, is too far from the datacenter to be a ping; any such 0 is taken as unmeasured, and so out of reach"
		default:
			format = "the 0 in the row of %q, under %q, is taken to mean that the datacenter is in that city; empty the cell if it was not measured"
		}
		if !said[format] {
			doubts, said[format] = append(doubts, doubt{c.name, format == empty, fmt.Sprintf(format, city.Name, c.name)}), true
		}
	}
	return doubts
}

// couldShare reports whether a datacenter in one city could have such a ping to another.
func couldShare(in, other City, ping float64) bool {
	const kmPerMs = 100 // of a round trip, for light in a fibre
	const slack = 300   // km, for rounded pings and rough coordinates
	return greatCircle(in.Latitude, in.Longitude, other.Latitude, other.Longitude) <= slack+kmPerMs*ping
}

// Warnings returns the first few things that are doubtful in the world's file, as far as they concern its datacenters.
func (w *World) Warnings() (warnings []string) {
	const most = 20
	empty := ""
	for _, d := range w.doubts {
		switch {
		case d.datacenter != "" && !slices.ContainsFunc(w.Datacenters, func(name string) bool { return text.Same(name, d.datacenter) }):
		case d.ofEmpty:
			empty = cmp.Or(empty, d.says)
		case len(warnings) < most:
			warnings = append(warnings, d.says)
		}
	}
	if empty != "" {
		warnings = append(warnings, empty)
	}
	return warnings
}
