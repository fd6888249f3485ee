package bench

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"math"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/caucus/caucus/registry/api"
)

const (
	traceFormat  = 1 // of a line that names none
	maxTraceLine = 1 << 20
	maxTraceTime = 4e9 // seconds, which is room for Unix times
)

// A Trace is JSON Lines in order of time: registrations and cancellations, each
// with its time and its queue.
type Trace struct {
	Name string
	io.Reader
}

// A traceLine is one line, and what a trace adds to a registration.
type traceLine struct {
	Format int      `json:"format"`
	At     *float64 `json:"at"`
	Queue  string   `json:"queue"`
	Cancel *string  `json:"cancel"`

	trace  string
	number int
	text   []byte
	at     time.Duration
	fault  *api.Error // why it cannot be placed in time
}

// A cursor is at one line of a trace.
type cursor struct {
	lines *bufio.Scanner
	line  traceLine
	ended bool
}

// merge returns the lines of all traces by time. Each is valid until the next.
func merge(traces []Trace) iter.Seq[traceLine] {
	return func(yield func(traceLine) bool) {
		var cursors []*cursor
		for _, t := range traces {
			c := &cursor{lines: bufio.NewScanner(transform.NewReader(t, unicode.BOMOverride(transform.Nop))), line: traceLine{trace: t.Name}}
			if c.lines.Buffer(nil, maxTraceLine); c.next() {
				cursors = append(cursors, c)
			}
		}
		for len(cursors) > 0 {
			first := slices.MinFunc(cursors, func(a, b *cursor) int { return cmp.Compare(a.line.at, b.line.at) })
			if !yield(first.line) {
				return
			}
			if !first.next() {
				cursors = slices.DeleteFunc(cursors, func(c *cursor) bool { return c == first })
			}
		}
	}
}

// next moves to the next line that is not blank. A failure to read is a last, faulty line.
func (c *cursor) next() bool {
	for !c.ended {
		c.line = traceLine{trace: c.line.trace, number: c.line.number + 1, at: c.line.at}
		if c.ended = !c.lines.Scan(); c.ended {
			if err := c.lines.Err(); errors.Is(err, bufio.ErrTooLong) {
				c.line.fault = api.ErrBadRequest.Errorf("is longer than the limit of %d bytes; the rest was not read", maxTraceLine)
			} else if err != nil {
				c.line.fault = api.ErrBadRequest.Errorf("%v", err)
			}
			return c.line.fault != nil
		}
		if c.line.text = bytes.TrimSpace(c.lines.Bytes()); len(c.line.text) > 0 {
			c.line.fault = c.line.place()
			return true
		}
	}
	return false
}

// place moves the line's time on from that of the line before.
func (l *traceLine) place() *api.Error {
	err := json.Unmarshal(l.text, l)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return api.ErrBadRequest.Errorf("cannot be a JSON %s", wrong.Value).In(cmp.Or(wrong.Field, "the line"))
	}
	switch {
	case err != nil:
		return api.ErrBadRequest.Errorf("malformed JSON: %v; a trace has one object on each line", err)
	case l.Format > traceFormat:
		return api.ErrBadRequest.Errorf("is %d, and this release reads up to %d", l.Format, traceFormat).In("format")
	case l.At == nil || *l.At < 0 || *l.At > maxTraceTime:
		return api.ErrBadRequest.Errorf("must be a number of seconds, from 0 to %.0f", maxTraceTime).In("at")
	}
	at := time.Duration(math.Round(*l.At*1e6)) * time.Microsecond
	if at < l.at {
		return api.ErrBadRequest.Errorf("%.6f is before an earlier line's %.6f; sort the trace by time", *l.At, l.at.Seconds()).In("at")
	}
	l.at = at
	return nil
}
