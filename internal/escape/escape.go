// Package escape spells out the characters that a terminal, a log viewer or a
// browser would act on or hide: controls, direction marks and their kind. Ids
// and versions come from players, and may hold any of them.
package escape

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Line returns text that shows as itself on one line, with escapes as Go writes them.
func Line(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return safe.String()
}

// Writer returns a writer of text that lets newlines and tabs through, and
// escapes the rest as JSON does. So JSON that passes through it keeps its value.
// It is safe for concurrent use, and makes one write to w for each of its own.
func Writer(w io.Writer) io.Writer { return &writer{to: w} }

type writer struct {
	mu      sync.Mutex
	to      io.Writer
	partial []byte // the start of a character that the last write cut in two
	escaped []byte // kept for its room
}

func (w *writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	text, escaped := p, w.escaped[:0]
	if len(w.partial) > 0 {
		text = slices.Concat(w.partial, p)
	}
	for utf8.FullRune(text) {
		r, size := utf8.DecodeRune(text)
		text = text[size:]
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	w.partial, w.escaped = append(w.partial[:0], text...), escaped
	if _, err := w.to.Write(escaped); err != nil {
		return 0, err
	}
	return len(p), nil
}
