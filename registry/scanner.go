package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mailru/easyjson/jlexer"

	"github.com/caucus/caucus/registry/api"
)

// A scanner reads typed values from a JSON request. The first fault stops it,
// and gathers its path as the loops around it unwind.
type scanner struct {
	lexer jlexer.Lexer
	fault string
	path  string
}

func newScanner(data []byte) scanner {
	s := scanner{lexer: jlexer.Lexer{Data: bytes.TrimPrefix(data, []byte("\uFEFF"))}}
	if len(data) > api.MaxRequest {
		s.lexer.Data = nil
		s.failf("the request is %d bytes; the limit is %d", len(data), api.MaxRequest)
	} else if len(data) > 0 && slices.Min(data) < ' ' {
		s.strict(s.lexer.Data)
	}
	return s
}

func (s *scanner) failf(format string, args ...any) {
	if s.lexer.Ok() {
		s.fault = fmt.Sprintf(format, args...)
		s.lexer.AddError(api.ErrBadRequest)
	}
}

// fields yields the keys of an object, each valid only until the next. The loop
// must read or skip the value. A null counts as left out.
func (s *scanner) fields() iter.Seq[string] {
	return func(yield func(string) bool) {
		if !s.lexer.IsDelim('{') {
			s.failf("must be a JSON object")
		}
		for s.lexer.Delim('{'); !s.lexer.IsDelim('}'); s.lexer.WantComma() {
			key := s.lexer.UnsafeFieldName(false)
			if s.lexer.WantColon(); s.lexer.IsNull() {
				s.lexer.Skip()
			} else if !yield(key) || !s.lexer.Ok() {
				s.path = fmt.Sprintf(".%.64s%s", key, s.path)
				return
			}
		}
		s.lexer.Delim('}')
	}
}

// items yields the indexes of an array. The loop must read each value.
func (s *scanner) items(limit int) iter.Seq[int] {
	return func(yield func(int) bool) {
		if !s.lexer.IsDelim('[') {
			s.failf("must be a list")
		}
		s.lexer.Delim('[')
		for i := 0; !s.lexer.IsDelim(']'); i++ {
			if i == limit {
				s.failf("has more than %d entries", limit)
				return
			}
			if !yield(i) || !s.lexer.Ok() {
				s.path = fmt.Sprintf("[%d]%s", i, s.path)
				return
			}
			s.lexer.WantComma()
		}
		s.lexer.Delim(']')
	}
}

func (s *scanner) skip() { s.strict(s.lexer.Raw()) }

// strict checks what the lexer is lax about, such as 031 or a bare tab in a string.
func (s *scanner) strict(text []byte) {
	if s.lexer.Ok() && !json.Valid(text) {
		s.failf("is not JSON")
	}
}

func (s *scanner) text() string {
	if s.lexer.CurrentToken() != jlexer.TokenString {
		s.failf("must be a string")
	}
	return s.checked(s.lexer.String())
}

// scalar reads a string, or a number or a boolean as it was written.
func (s *scanner) scalar() string {
	if token := s.lexer.CurrentToken(); token == jlexer.TokenNumber || token == jlexer.TokenBool {
		return s.checked(string(s.lexer.Raw()))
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

func (s *scanner) texts() []string {
	var texts []string
	for range s.items(api.MaxList) {
		texts = append(texts, s.text())
	}
	return texts
}

func (s *scanner) number(least, most float64) float64 {
	if s.lexer.CurrentToken() != jlexer.TokenNumber {
		s.failf("must be a number")
	}
	digits := s.lexer.Raw()
	n, plain := plainNumber(digits)
	if !plain {
		s.strict(digits)
		n, _ = strconv.ParseFloat(string(digits), 64) // too large a number comes out infinite
	}
	if n < least || n > most {
		s.failf("must be from %.0f to %.0f, not %.24s", least, most, digits)
		return least
	}
	return n
}

// plainNumber reads a short whole number. Nearly every ping is one.
func plainNumber(digits []byte) (float64, bool) {
	n := 0
	for _, digit := range digits {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		n = 10*n + int(digit-'0')
	}
	return float64(n), 0 < len(digits) && len(digits) < 9 && digits[0] != '0'
}

// finish returns what was wrong with the request, if anything.
func (s *scanner) finish() *api.Error {
	if s.lexer.Consumed(); s.lexer.Ok() {
		return nil
	}
	// The standard decoder says best what is wrong with text that is not JSON.
	syntax, malformed := errors.AsType[*json.SyntaxError](json.Unmarshal(s.lexer.Data, new(json.RawMessage)))
	switch {
	case malformed && (s.fault == "" || s.lexer.Data != nil):
		return api.ErrBadRequest.Errorf("malformed JSON at byte %d: %v", syntax.Offset, syntax).In("body")
	case s.path == "":
		return api.ErrBadRequest.Errorf("%s", s.fault).In("body")
	}
	return api.ErrBadRequest.Errorf("%s", s.fault).In(strings.TrimPrefix(s.path, "."))
}
