// Package decimal gives each JSON number one spelling.
package decimal

import (
	"math"
	"math/big"
	"strconv"
)

// Plain writes a JSON number without an exponent or needless zeros, so 3, 3.0
// and 30e-1 are all "3". It is exact, except that a number of over a hundred
// digits is rounded to a float64.
func Plain(number string) string {
	x, _ := strconv.ParseFloat(number, 64) // too large a number comes out infinite
	switch {
	case x == 0:
		return "0"
	case math.Abs(math.Log10(math.Abs(x))) > 100 || len(number) > 256:
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	exact, _ := new(big.Rat).SetString(number)
	digits, _ := exact.FloatPrec()
	return exact.FloatString(digits)
}
