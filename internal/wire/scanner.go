package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/caucus/caucus/registry/api"
)

// A scanner reads typed values from a JSON request. It knows only the plain
// forms, which are nearly all that it meets, and hands any other to encoding/json.
// The first fault stops it, and gathers its path as the loops around it unwind.
type scanner struct {
	whole, rest string
	fault, path string
}

func newScanner(data []byte) (s scanner) {
	if len(data) > api.MaxRequest {
		s.whole = "{}"
		s.failf("the request is %d bytes; the limit is %d", len(data), api.MaxRequest)
		return s
	}
	// Nothing changes a request while it is read, and all that is kept of it is copied.
	s.whole = strings.TrimPrefix(unsafe.String(unsafe.SliceData(data), len(data)), "\uFEFF")
	s.rest = s.whole
	return s
}

func (s *scanner) failf(format string, args ...any) {
	if s.fault == "" {
		s.fault, s.rest = fmt.Sprintf(format, args...), ""
	}
}

// peek returns the first byte of the next token, or zero.
func (s *scanner) peek() byte {
	for ; s.rest != ""; s.rest = s.rest[1:] {
		if c := s.rest[0]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// more reports whether an object or a list has an ith element.
func (s *scanner) more(i int, end byte) bool {
	if s.take(end) {
		return false
	}
	if i > 0 && !s.take(',') {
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
			case s.peek() == 'n':
				s.skip()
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
	var value json.RawMessage
	decoder := json.NewDecoder(strings.NewReader(s.rest))
	if decoder.Decode(&value) != nil {
		s.failf("is not JSON")
		return nil
	}
	s.rest = s.rest[decoder.InputOffset():]
	return value
}

func (s *scanner) quoted() string {
	if s.peek() != '"' {
		s.failf("must be a string")
		return ""
	}
	for i := 1; i < len(s.rest) && s.rest[i] >= ' ' && s.rest[i] != '\\'; i++ {
		if s.rest[i] == '"' {
			text := s.rest[1:i]
			s.rest = s.rest[i+1:]
			return text
		}
	}
	var text string
	// encoding/json would mend bad UTF-8, and so make two ids one.
	if escaped := s.skip(); !utf8.Valid(escaped) || json.Unmarshal(escaped, &text) != nil {
		s.failf("is not valid UTF-8")
	}
	return text
}

func (s *scanner) text() string { return s.checked(strings.Clone(s.quoted())) }

// scalar reads a string, or a number or a boolean as it was written.
func (s *scanner) scalar() string {
	if strings.IndexByte("-0123456789tf", s.peek()) >= 0 {
		return s.checked(string(s.skip()))
	}
	return s.text()
}

// checked passes on text that is fit to be stored and sent back.
func (s *scanner) checked(text string) string {
	if len(text) > api.MaxText {
		s.failf("is %d bytes long; the limit is %d", len(text), api.MaxText)
	} else if !utf8.ValidString(text) {
		s.failf("is not valid UTF-8")
	}
	return text
}

func (s *scanner) texts(most int) []string {
	var texts []string
	for range s.items(most) {
		texts = append(texts, s.text())
	}
	return texts
}

func (s *scanner) number(least, most float64) float64 {
	if c := s.peek(); c != '-' && (c < '0' || c > '9') {
		s.failf("must be a number")
		return least
	}
	n, written := plainNumber(s.rest)
	if s.rest = s.rest[len(written):]; written == "" {
		written = string(s.skip())
		n, _ = strconv.ParseFloat(written, 64) // too large a number comes out infinite
	}
	if n < least || n > most {
		s.failf("must be from %.0f to %.0f, not %.24s", least, most, written)
		return least
	}
	return n
}

// plainNumber reads a short decimal without an exponent from the start of text,
// or nothing. Its digits and their scale are exact as floats, so their quotient
// is what ParseFloat would give.
func plainNumber(text string) (n float64, written string) {
	i, scale := 0, 1
	if text[0] == '-' {
		i, scale = 1, -1
	}
	first, digits := i, 0
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		digits = 10*digits + int(text[i]-'0')
	}
	if i == first || text[first] == '0' && i > first+1 {
		return 0, ""
	}
	if i+1 < len(text) && text[i] == '.' && text[i+1]-'0' <= 9 {
		for i++; i < len(text) && text[i]-'0' <= 9; i++ {
			digits, scale = 10*digits+int(text[i]-'0'), 10*scale
		}
	}
	if i > 9 || i < len(text) && text[i]|0x20 == 'e' {
		return 0, ""
	}
	return float64(digits) / float64(scale), text[:i]
}

// finish returns what was wrong with the request, if anything.
func (s *scanner) finish() *api.Error {
	if s.peek(); s.fault == "" && s.rest == "" {
		return nil
	}
	// The standard decoder says best what is wrong with text that is not JSON.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(s.whole), new(json.RawMessage))); ok {
		return api.ErrBadRequest.Errorf("malformed JSON at byte %d: %v", syntax.Offset, syntax).In("body")
	}
	return api.ErrBadRequest.Errorf("%s", s.fault).In(cmp.Or(strings.TrimPrefix(s.path, "."), "body"))
}
