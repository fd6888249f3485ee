package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/caucus/caucus/internal/decimal"
	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
)

// A scanner reads typed values from a JSON request. It knows only the plain
// forms, which are nearly all that it meets, and hands any other to encoding/json.
// The first fault stops it, and gathers its path as the loops around it unwind.
type scanner struct {
	json        string
	at          int // the first byte that has not been read
	fault, path string
}

func newScanner(data []byte) scanner {
	// Nothing changes a request while it is read, and all that is kept of it is copied.
	return scanner{json: strings.TrimPrefix(unsafe.String(unsafe.SliceData(data), len(data)), "\uFEFF")}
}

func (s *scanner) failf(format string, args ...any) {
	if s.fault == "" {
		s.fault, s.at = fmt.Sprintf(format, args...), len(s.json)
	}
}

// peek moves to the next token and returns its first byte, or zero.
func (s *scanner) peek() byte {
	for ; s.at < len(s.json); s.at++ {
		if c := s.json[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

// takeWord must follow a peek.
func (s *scanner) takeWord(word string) bool {
	if !strings.HasPrefix(s.json[s.at:], word) {
		return false
	}
	s.at += len(word)
	return true
}

// more reports whether an object or a list has an ith element.
func (s *scanner) more(i int, end byte) bool {
	switch c := s.peek(); {
	case c == end || c == ',' && i > 0:
		s.at++
		return c != end
	case i > 0:
		s.failf("lacks a comma")
	}
	return s.fault == ""
}

// fields yields the keys of an object, which must be cloned to be kept. The loop
// must read or skip the value. A null counts as left out.
func (s *scanner) fields() iter.Seq[string] {
	return func(yield func(string) bool) {
		if !s.take('{') {
			s.failf("must be a JSON object")
		}
		for i := 0; s.more(i, '}'); i++ {
			key := s.quoted()
			switch {
			case !s.take(':'):
				s.failf("lacks a colon")
			case s.peek() == 'n' && s.takeWord("null"):
			case !yield(key) || s.fault != "":
				s.path = fmt.Sprintf(".%.64s%s", key, s.path)
				return
			}
		}
	}
}

// items yields the indexes of an array. The loop must read each value.
func (s *scanner) items(limit int) iter.Seq[int] {
	return func(yield func(int) bool) {
		if !s.take('[') {
			s.failf("must be a list")
		}
		for i := 0; s.more(i, ']'); i++ {
			if i == limit {
				s.failf("has more than %d entries", limit)
			} else if !yield(i) || s.fault != "" {
				s.path = fmt.Sprintf("[%d]%s", i, s.path)
				return
			}
		}
	}
}

// skip passes over any value, and returns it as it was written.
func (s *scanner) skip() json.RawMessage {
	s.peek()
	value := json.RawMessage(s.json[s.at:][:extent(s.json[s.at:])])
	if !json.Valid(value) {
		s.failf("is not JSON")
		return nil
	}
	s.at += len(value)
	return value
}

// extent returns the length of the value with which text begins, if that is JSON.
func extent(text string) int {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			if inString = !inString; !inString && depth == 0 {
				return i + 1
			}
		case inString:
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == '}' || c == ']' || c == ',' || c <= ' '):
			return i
		case c == '}' || c == ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// special marks the bytes that end the plain part of a string.
var special = func() (special [256]bool) {
	for c := range special {
		special[c] = c < ' ' || c == '"' || c == '\\'
	}
	return special
}()

func (s *scanner) quoted() string {
	if s.peek() != '"' {
		s.failf("must be a string")
		return ""
	}
	rest := s.json[s.at+1:]
	i := 0
	for i < len(rest) && !special[rest[i]] {
		i++
	}
	if i == len(rest) || rest[i] != '"' {
		return s.escaped()
	}
	s.at += i + 2
	return rest[:i]
}

func (s *scanner) escaped() (text string) {
	// encoding/json would mend bad UTF-8, and so make two ids one.
	if written := s.skip(); !utf8.Valid(written) || json.Unmarshal(written, &text) != nil {
		s.failf("is not valid UTF-8")
	}
	return text
}

// keep returns a copy of text, which must be fit to be stored and sent back.
func (s *scanner) keep(text string, limit int) string { return strings.Clone(s.fit(text, limit)) }

func (s *scanner) fit(text string, limit int) string {
	if len(text) > limit {
		s.failf("is %d bytes long; the limit is %d", len(text), limit)
	} else if !utf8.ValidString(text) {
		s.failf("is not valid UTF-8")
	}
	return text
}

// keepNormal is keep for a value that people type. The limit binds both of its spellings.
func (s *scanner) keepNormal(value string, limit int) string {
	return strings.Clone(s.normal(value, limit))
}

func (s *scanner) normal(value string, limit int) string {
	if len(value) <= limit {
		value = text.Normal(value)
	}
	return s.fit(value, limit)
}

// scalar reads a string, a number or a boolean, as text.
func (s *scanner) scalar() string {
	switch c := s.peek(); {
	case c == 't' || c == 'f':
		return strconv.FormatBool(s.boolean())
	case c == '-' || c-'0' <= 9:
		return decimal.Plain(string(s.skip()))
	}
	return s.quoted()
}

func (s *scanner) boolean() bool {
	value := s.peek() == 't' && s.takeWord("true")
	if !value && !s.takeWord("false") {
		s.failf("must be true or false")
	}
	return value
}

// counter reads a whole number that a float64 may be too coarse for.
func (s *scanner) counter() uint64 {
	quoted := s.peek() == '"'
	n, err := strconv.ParseUint(s.scalar(), 10, 64)
	if quoted || err != nil {
		s.failf("must be a whole number from 0 to %d", uint64(math.MaxUint64))
	}
	return n
}

// notFinite matches what many languages print for such a number. It is not JSON.
var notFinite = regexp.MustCompile(`^(?i)[-+]?(?:nan|inf(?:inity)?)`)

// coordinate reads anything but a number as NaN, so that one bad position does not cost a batch.
func (s *scanner) coordinate() float64 {
	s.peek()
	n, length := plainNumber(s.json[s.at:])
	if length == 0 {
		n, length = math.NaN(), len(notFinite.FindString(s.json[s.at:]))
	}
	s.at += length
	if length == 0 {
		_ = (*api.Coordinate)(&n).UnmarshalJSON(s.skip()) // it never fails
	}
	return n
}

func (s *scanner) number(least, most float64) float64 {
	if c := s.peek(); c != '-' && c-'0' > 9 {
		s.failf("must be a number")
		return least
	}
	start := s.at
	n, length := plainNumber(s.json[start:])
	s.at += length
	if length == 0 {
		n, _ = strconv.ParseFloat(string(s.skip()), 64) // too large a number comes out infinite
	}
	if n < least || n > most {
		s.failf("must be from %.0f to %.0f, not %.24s", least, most, s.json[start:s.at])
		return least
	}
	return n
}

// plainNumber reads a decimal without an exponent from the start of text, or nothing. A short one's
// digits and their scale are exact as floats, so their quotient is what ParseFloat would give.
func plainNumber(text string) (n float64, length int) {
	i, scale := 0, int64(1)
	if text != "" && text[0] == '-' {
		i, scale = 1, -1
	}
	first, digits := i, int64(0)
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		digits = 10*digits + int64(text[i]-'0')
	}
	if i == first || text[first] == '0' && i > first+1 {
		return 0, 0
	}
	if i+1 < len(text) && text[i] == '.' && text[i+1]-'0' <= 9 {
		for i++; i < len(text) && text[i]-'0' <= 9; i++ {
			digits, scale = 10*digits+int64(text[i]-'0'), 10*scale
		}
	}
	if i < len(text) && text[i]|0x20 == 'e' {
		return 0, 0
	}
	if i > 15 { // as most engines print a double
		if n, err := strconv.ParseFloat(text[:i], 64); err == nil {
			return n, i
		}
		return 0, 0
	}
	if scale == 1 {
		return float64(digits), i
	}
	return float64(digits) / float64(scale), i
}

// finish returns what was wrong with the request, if anything.
func (s *scanner) finish() *api.Error {
	s.peek()
	if s.fault == "" && s.at == len(s.json) {
		return nil
	}
	// The standard decoder says best what is wrong with text that is not JSON.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(s.json), new(json.RawMessage))); ok {
		line := 1 + strings.Count(s.json[:max(0, syntax.Offset-1)], "\n")
		if line > 1 {
			return api.ErrBadRequest.Errorf("malformed JSON on line %d: %v", line, syntax).In("body")
		}
		return api.ErrBadRequest.Errorf("malformed JSON at byte %d: %v", syntax.Offset, syntax).In("body")
	}
	return s.refusal()
}

func (s *scanner) refusal() *api.Error {
	return api.ErrBadRequest.Errorf("%s", s.fault).In(cmp.Or(strings.TrimPrefix(s.path, "."), "body"))
}
