package world

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/caucus/caucus/registry/api"
)

// The limits of a world's file.
const (
	maxFileSize    = 64 << 20
	maxCities      = 100_000
	maxDatacenters = 1000
	maxRegions     = 100
	maxWeight      = 1e12
)

// heading finds the row that names the columns, and the separator beside latitude.
var heading = regexp.MustCompile(`(?im)^(?:[" ]*latitude[" ]*([,;\t|])|.*([,;\t|])[" ]*latitude[" ]*(?:[,;\t|]|$))`)

var thousands = regexp.MustCompile(`^[1-9]\d?\d?,\d{3}$`)

// separators removes what may differ between a city's name and its datacenter's, as in New York and new-york.
var separators = strings.NewReplacer(" ", "", "-", "", "_", "")

// described are the columns that describe a city. Every other is a datacenter.
var described = []string{"city", "latitude", "longitude", "weight", "region"}

// ReadCSV reads a world from a table with a row to a city. Its columns are
// city, latitude, longitude, weight, optionally region, and one of pings for
// each datacenter.
func ReadCSV(r io.Reader) (*World, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxFileSize>>20)
	}
	s, err := openSheet(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)))
	if err != nil {
		return nil, err
	}

	var cities []City
	lines, regions, weight := map[string]int{}, map[string]string{}, 0.0
	for s.next() {
		city := s.city()
		if first, again := lines[strings.ToLower(city.Name)]; again {
			s.failf("city %q is also on line %d", city.Name, first)
		}
		lines[strings.ToLower(city.Name)] = s.line
		region := strings.ToLower(city.Region)
		city.Region = cmp.Or(regions[region], city.Region) // as it was first spelt
		regions[region] = city.Region
		if cities, weight = append(cities, city), weight+city.Weight; len(cities) > maxCities || len(regions) > maxRegions {
			s.failf("the limits are %d cities and %d regions", maxCities, maxRegions)
		}
	}
	if s.err == nil && weight == 0 {
		return nil, errors.New("nobody lives there: it needs a city with a weight above 0")
	} else if s.err != nil {
		return nil, s.err
	}
	return New(s.datacenters, cities), nil
}

// A sheet reads a table row by row, and stops at its first fault.
type sheet struct {
	rows        *csv.Reader
	above       int            // lines before the heading
	columns     map[string]int // by name in lower case
	headings    []string
	datacenters []string
	decimal     string // the mark, once a number has shown which it is

	row  []string
	line int
	err  error
}

func openSheet(text string) (*sheet, error) {
	found := heading.FindStringSubmatchIndex(text)
	if found == nil {
		return nil, errors.New("no row names the columns; it should read city,latitude,longitude,weight and then the datacenters")
	}
	s := &sheet{rows: csv.NewReader(strings.NewReader(text[found[0]:])), above: strings.Count(text[:found[0]], "\n"), columns: map[string]int{}}
	s.rows.Comma, s.rows.FieldsPerRecord = rune(text[max(found[2], found[4])]), -1
	s.rows.TrimLeadingSpace = s.rows.Comma != '\t'
	s.next()
	s.headings = s.row
	for i, name := range s.headings {
		key := strings.ToLower(name)
		if _, again := s.columns[key]; again && name != "" {
			s.failf("two columns are named %q", name)
		}
		s.columns[key] = i
		if name != "" && !slices.Contains(described, key) {
			s.datacenters = append(s.datacenters, name)
		}
	}
	for _, name := range described[:4] {
		if _, ok := s.columns[name]; !ok {
			s.failf("no column is named %s", name)
		}
	}
	if n := len(s.datacenters); n == 0 || n > maxDatacenters {
		s.failf("it needs from 1 to %d columns of pings, each named for its datacenter, and has %d", maxDatacenters, n)
	}
	return s, s.err
}

// next moves to the next row that is not blank.
func (s *sheet) next() bool {
	for s.err == nil {
		row, err := s.rows.Read()
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			s.line = s.above + malformed.StartLine
			s.failf("%v", malformed.Err)
		}
		if err != nil {
			break
		}
		line, _ := s.rows.FieldPos(0)
		for i := range row {
			row[i] = strings.TrimSpace(row[i])
		}
		s.row, s.line = row, s.above+line
		if slices.Max(row) != "" {
			return true
		}
	}
	return false
}

func (s *sheet) failf(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("line %d: %s", s.line, fmt.Sprintf(format, args...))
	}
}

func (s *sheet) city() City {
	for i := range max(len(s.row), len(s.headings)) {
		named := i < len(s.headings) && s.headings[i] != ""
		if named && i >= len(s.row) {
			s.failf("it ends before column %s; leave a cell empty for a datacenter out of reach", s.headings[i])
			return City{}
		} else if !named && i < len(s.row) && s.row[i] != "" {
			s.failf("%.40q is in column %d, which has no name", s.row[i], i+1)
		}
	}
	city := City{
		Name:      s.cell("city"),
		Latitude:  s.number("latitude", -90, 90),
		Longitude: s.number("longitude", -180, 180),
		Weight:    s.number("weight", 0, maxWeight),
	}
	city.Region = cmp.Or(s.cell("region"), regionAt(city.Latitude, city.Longitude))
	if city.Name == "" {
		s.failf("the city has no name")
	}
	for _, name := range s.datacenters {
		ping := math.Inf(1)
		if s.cell(name) != "" {
			ping = s.number(name, 0, api.MaxPing)
		} else if strings.EqualFold(separators.Replace(name), separators.Replace(city.Name)) {
			ping = 0 // latency tables leave a site's own cell empty
		}
		city.Pings = append(city.Pings, ping)
	}
	return city
}

func (s *sheet) cell(column string) string {
	if i, ok := s.columns[strings.ToLower(column)]; ok {
		return s.row[i]
	}
	return ""
}

// number takes a decimal point or a decimal comma, but only one of them in a
// file, so that 1,250 is never mistaken for 1.25.
func (s *sheet) number(column string, least, most float64) float64 {
	text := s.cell(column)
	if i := strings.IndexAny(text, ".,"); i >= 0 {
		// No coordinate is in the thousands, so one always shows the mark.
		grouped := s.decimal == "" && most > 1000 && thousands.MatchString(text)
		if s.decimal = cmp.Or(s.decimal, text[i:i+1]); grouped || s.decimal != text[i:i+1] {
			s.failf("%s: %.40q is ambiguous; use one decimal mark throughout, and no thousands separator", column, text)
		}
	}
	n, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil || !(least <= n && n <= most) {
		hint := ""
		if !slices.Contains(described, column) {
			hint = "; if this column is not a datacenter's pings, delete it"
		}
		s.failf("%s: %.40q must be a plain number from %.0f to %.0f%s", column, text, least, most, hint)
	}
	return n
}
