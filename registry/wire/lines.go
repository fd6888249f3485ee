package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"unicode"
	"unsafe"

	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
)

// MaxLine is the most bytes in a line of a file.
const MaxLine = 1 << 20

// A Line is one request of a file, or the reason that it could not be read.
type Line struct {
	Number int    // of the line on which it begins
	Text   []byte // valid until the next
	Fault  *api.Error
}

// Lines yields the requests in a file. One with a fault is the last.
//
// They are its lines that are not blank, unless it is a JSON array, or begins with an object
// that is spread over lines. Then they are its objects, however those are laid out.
func Lines(r io.Reader) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		s, requests := splitter{line: 1}, bufio.NewScanner(text.Reader(r))
		requests.Split(s.split)
		for requests.Buffer(nil, MaxLine); requests.Scan(); {
			if len(requests.Bytes()) > 0 && !yield(Line{Number: s.began, Text: requests.Bytes()}) {
				return
			}
		}
		switch err := requests.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			yield(Line{Number: s.line, Fault: api.ErrBadRequest.Errorf("is longer than the limit of %d bytes; the rest was not read", MaxLine)})
		case err != nil:
			yield(Line{Number: s.line, Fault: api.ErrBadRequest.Errorf("%v", err)})
		case s.inArray:
			yield(Line{Number: s.began, Fault: api.ErrBadRequest.Errorf("the JSON array has no ] after this, so the file may be cut short")})
		}
	}
}

// A splitter cuts a file into requests.
type splitter struct {
	line    int  // the one that it has reached
	began   int  // the line of the last request, or 0 before the first
	spread  bool // a request need not be one line
	inArray bool
}

func (s *splitter) split(data []byte, atEOF bool) (advance int, request []byte, _ error) {
	for advance < len(data) && s.passOver(data[advance]) {
		advance++
	}
	rest := data[advance:]
	if len(rest) == 0 {
		return advance, nil, nil
	}
	var whole bool
	if !s.spread {
		request, _, whole = bytes.Cut(rest, []byte("\n"))
		s.spread = s.began == 0 && whole && string(bytes.TrimSpace(request)) == "{"
	}
	if s.spread {
		request = rest[:max(1, extent(unsafe.String(&rest[0], len(rest))))]
		whole = len(request) < len(rest)
	}
	if !whole && !atEOF {
		return advance, nil, nil
	}
	s.began = s.line
	s.line += bytes.Count(request, []byte("\n"))
	advance += len(request)
	if request = bytes.TrimFunc(request, isPadding); len(request) == 0 {
		request = []byte{} // nil would end the scan at the end of the file
	}
	return advance, request, nil
}

// passOver reports whether a byte is one of those between requests, and takes note of it.
func (s *splitter) passOver(c byte) bool {
	switch {
	case c == '\n':
		s.line++
	case c == '[' && !s.inArray && (s.spread || s.began == 0):
		s.spread, s.inArray = true, true
	case c == ']' && s.inArray:
		s.inArray = false
	default:
		return c == ' ' || c == '\t' || c == ',' && s.spread
	}
	return true
}

// isPadding includes the byte order mark that begins each part of files that were joined.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }
