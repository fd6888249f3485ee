package sheet

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

var (
	// grouped matches a number with thousands separators, and captures its whole part and its fraction.
	grouped   = regexp.MustCompile(`^(-?[1-9]\d?\d?(?:(?:[\pZ'’]\d{3})+|(?:,\d{3})+|(?:\.\d{3})+))([.,]\d+)?$`)
	groupMark = regexp.MustCompile(`[^-\d]`)
	// eitherWay matches a number whose one mark may be a decimal mark or a thousands separator.
	eitherWay = regexp.MustCompile(`^-?[1-9]\d?\d?[.,]\d{3}$`)
)

// Number reads a cell that may end in a unit. A file may have decimal points or decimal commas, but
// only one of them. Until it has shown which, 1,250 is refused, unless [Sheet.Thousands] says otherwise.
func (s *Sheet) Number(column int, least, most float64, unit string) (float64, error) {
	cell := s.Cell(column)
	digits := strings.TrimSpace(strings.TrimSuffix(cell, unit))
	if strings.ContainsFunc(digits, func(r rune) bool { return r > '~' }) {
		digits = strings.Replace(width.Fold.String(digits), "−", "-", 1)
	}
	n, err := parse(digits)
	mark, ambiguous := markOf(digits), false
	// Where cells are separated by semicolons, even a point may well be a thousands separator.
	suspect := mark != s.decimal && (s.decimal != 0 || mark == ',' || s.rows.Comma == ';') && most > 1000 && eitherWay.MatchString(digits)
	if err != nil || suspect {
		if parts := grouped.FindStringSubmatch(digits); parts != nil {
			n, err = parse(groupMark.ReplaceAllString(parts[1], "") + parts[2])
			mark = cmp.Or(markOf(parts[2]), otherMark[markOf(parts[1])])
			ambiguous = mark != 0 && mark == markOf(parts[1])
		}
	}
	if err != nil || !(least <= n && n <= most) {
		return 0, s.errorf("%.40s: %.40q must be a plain number from %.0f to %.0f", s.Headings[column], cell, least, most)
	}
	guessed := suspect && s.decimal == 0
	if ambiguous || guessed && s.Thousands == nil || mark != 0 && mark != cmp.Or(s.decimal, mark) {
		return 0, s.errorf("%.40s: %.40q is ambiguous; use one decimal mark throughout, and no thousands separator", s.Headings[column], cell)
	}
	if s.decimal = cmp.Or(s.decimal, mark); guessed {
		s.Thousands(cell, n)
	}
	return n, nil
}

var otherMark = map[byte]byte{'.': ',', ',': '.'}

// markOf returns a number's first point or comma, or 0.
func markOf(digits string) byte {
	if i := strings.IndexAny(digits, ".,"); i >= 0 {
		return digits[i]
	}
	return 0
}

func parse(digits string) (float64, error) {
	return strconv.ParseFloat(strings.Replace(digits, ",", ".", 1), 64)
}
