package sheet_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/caucus/caucus/internal/sheet"
)

func TestANumberIsReadByWhatItsFileHasShown(t *testing.T) {
	for cells, want := range map[string]string{
		"1.250|2":              "1.25 2",
		"1,25|1,250|1.250":     "1.25 1.25 1250",
		"0.5|1,250|1.250":      "0.5 1250 1.25",
		"1,250.5|1,250":        "1250.5 1250",
		"1.250,5|1,250":        "1250.5 1.25",
		"1,000,000|1,250":      "1000000 1250",
		"1 250|1’250|1,250":    "1250 1250 ambiguous",
		"１２．５|−3|4 ms|1e3":     "12.5 -3 4 1000",
		"0.5|1,25":             "0.5 ambiguous",
		"0,5|1,250.5":          "0.5 ambiguous",
		"1,250,5":              "ambiguous",
		"12,34,567|10²|NaN|1x": "plain plain plain plain",
	} {
		s, err := sheet.Open(strings.NewReader("n\tother\n"+strings.ReplaceAll(cells, "|", "\n")), func([]string) bool { return true })
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for s.Next() {
			switch n, err := s.Number(0, -1e9, 1e9, "ms"); {
			case err == nil:
				got = append(got, strconv.FormatFloat(n, 'f', -1, 64))
			case strings.Contains(err.Error(), "is ambiguous"):
				got = append(got, "ambiguous")
			case strings.Contains(err.Error(), "must be a plain number"):
				got = append(got, "plain")
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %q, not %s", cells, got, want)
		}
	}
}
