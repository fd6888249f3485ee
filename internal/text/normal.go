// Package text reads what people have typed, pasted or saved. It has the one
// normal form of their values, and the one way from a file's bytes to its text.
package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Normal gives one spelling to values that look the same. That is Unicode's NFKC, without
// invisible characters, with ASCII's quotes and hyphen, and with one space between words
// and none around them. Letter case is kept. What is not UTF-8 is left as it is, to be refused.
func Normal(value string) string {
	if isPlain(value) || !utf8.ValidString(value) {
		return value
	}
	// Letters are composed last, since an invisible character may stand between one and its accent.
	value = norm.NFKC.String(strings.Map(plainRune, norm.NFKD.String(value)))
	return strings.Join(strings.Fields(value), " ")
}

// Fold is [Normal] in lower case, for the values whose letter case does not count.
func Fold(value string) string { return recase(value, strings.ToLower) }

// Upper is [Normal] in upper case, for codes.
func Upper(value string) string { return recase(value, strings.ToUpper) }

func recase(value string, change func(string) string) string {
	if isPlain(value) {
		return change(value)
	}
	// Some letters compose with their accent in only one case.
	return Normal(change(Normal(value)))
}

// Same reports whether two values have one [Fold].
func Same(a, b string) bool {
	if isPlain(a) && isPlain(b) {
		return len(a) == len(b) && strings.EqualFold(a, b)
	}
	return Fold(a) == Fold(b)
}

// Trim takes what cannot be seen from both ends of an id or a token, and leaves the rest exact.
func Trim(id string) string {
	if isPlain(id) {
		return id
	}
	return strings.TrimFunc(id, func(r rune) bool { return isBlank(r) || unicode.Is(unicode.Cf, r) })
}

// isPlain reports whether a value is ASCII and normal already, as nearly all are.
func isPlain(value string) bool {
	for i := range len(value) {
		if c := value[i]; (c <= ' ' || c > '~') && (c != ' ' || i == 0 || i == len(value)-1 || value[i-1] == ' ') {
			return false
		}
	}
	return true
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

// plainRune also undoes a word processor's punctuation, which NFKC keeps.
func plainRune(r rune) rune {
	switch {
	case isBlank(r):
		return ' '
	case r < utf8.RuneSelf:
		return r
	case unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
		return -1
	case '‐' <= r && r <= '―' || r == '−':
		return '-'
	case r == '‘' || r == '’':
		return '\''
	case r == '“' || r == '”':
		return '"'
	}
	return r
}
