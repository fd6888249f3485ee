package sheet

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	// grouped matches the numbers whose thousands separator can be nothing else, and captures their parts.
	grouped = regexp.MustCompile(`^(-?[1-9]\d?\d?(?:[\pZ'’]\d{3})+)([.,]\d+)?$` +
		`|^(-?[1-9]\d?\d?(?:,\d{3})+)(\.\d+)$|^(-?[1-9]\d?\d?(?:\.\d{3})+)(,\d+)$|^(-?[1-9]\d?\d?(?:(?:,\d{3}){2,}|(?:\.\d{3}){2,}))()$`)
	groupMarks = regexp.MustCompile(`[^-\d]`)
	// eitherWay matches those whose one mark may be a decimal mark or a thousands separator.
	eitherWay = regexp.MustCompile(`^-?[1-9]\d?\d?[.,]\d{3}$`)
)

// Number reads a cell that may end in a unit. A file may have decimal points or decimal
// commas, but only one of them, so that 1,250 is never mistaken for 1.25.
func (s *Sheet) Number(column int, least, most float64, unit string) (float64, error) {
	cell := s.Cell(column)
	digits := strings.Replace(strings.TrimSpace(strings.TrimSuffix(cell, unit)), "−", "-", 1)
	n, err := parse(digits)
	if err != nil {
		if parts := grouped.FindStringSubmatch(digits); parts != nil {
			digits = groupMarks.ReplaceAllString(parts[1]+parts[3]+parts[5]+parts[7], "") + parts[2] + parts[4] + parts[6]
			n, err = parse(digits)
		}
	}
	if err != nil || !(least <= n && n <= most) {
		return 0, s.errorf("%.40s: %.40q must be a plain number from %.0f to %.0f", s.Headings[column], cell, least, most)
	}
	if i := strings.IndexAny(digits, ".,"); i >= 0 && digits[i] != s.decimal {
		// Where cells are separated by semicolons, a point may well be a thousands separator.
		if s.decimal != 0 || most > 1000 && (digits[i] == ',' || s.rows.Comma == ';') && eitherWay.MatchString(digits) {
			return 0, s.errorf("%.40s: %.40q is ambiguous; use one decimal mark throughout, and no thousands separator", s.Headings[column], cell)
		}
		s.decimal = digits[i]
	}
	return n, nil
}

func parse(digits string) (float64, error) {
	return strconv.ParseFloat(strings.Replace(digits, ",", ".", 1), 64)
}
