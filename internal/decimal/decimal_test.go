package decimal_test

import (
	"encoding/json"
	"strconv"
	"testing"

	"github.com/caucus/caucus/internal/decimal"
)

func FuzzPlainKeepsTheValue(f *testing.F) {
	for _, number := range []string{"3", "30e-1", "-0.250", "1e300", "1e-999999999", "7.6561198000000001e16"} {
		f.Add(number)
	}
	f.Fuzz(func(t *testing.T, number string) {
		want, err := strconv.ParseFloat(number, 64)
		if err != nil || !json.Valid([]byte(number)) {
			return
		}
		plain := decimal.Plain(number)
		if got, err := strconv.ParseFloat(plain, 64); err != nil || got != want || decimal.Plain(plain) != plain {
			t.Errorf("it gave %s, which gives %s", plain, decimal.Plain(plain))
		}
	})
}
