package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
)

// MaxLine is the most bytes in a line of a file.
const MaxLine = 1 << 20

// A File decodes the requests in a file, and remembers the fields that nothing
// read. Whoever wrote them meant something by them, and should be told.
type File struct {
	Expected []string // fields that are known not to be read
	ignored  []string
}

// Decode is the function of that name, for a request of up to [MaxLine] bytes.
func (f *File) Decode(data []byte, message any) *api.Error {
	return (&decoder{file: f}).decode(data, MaxLine, reflect.ValueOf(message))
}

// Ignored lists the first few fields that were ignored, or returns "".
func (f *File) Ignored() string { return strings.Join(f.ignored, ", ") }

func (f *File) ignore(field string) {
	const most, longest = 20, 64
	field = field[:min(len(field), longest)]
	same := func(other string) bool { return strings.EqualFold(other, field) }
	if f != nil && len(f.ignored) < most && !slices.ContainsFunc(f.Expected, same) && !slices.ContainsFunc(f.ignored, same) {
		f.ignored = append(f.ignored, strings.Clone(field))
	}
}

// A Line is one line of a file, or the reason that it could not be read.
type Line struct {
	Number int
	Text   []byte // valid until the next line
	Fault  *api.Error
}

// Lines yields the lines that are not blank. One with a fault is the last.
func Lines(r io.Reader) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		lines, number := bufio.NewScanner(text.Reader(r)), 1
		for lines.Buffer(nil, MaxLine); lines.Scan(); number++ {
			if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 && !yield(Line{Number: number, Text: line}) {
				return
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(Line{Number: number, Fault: api.ErrBadRequest.Errorf("is longer than the limit of %d bytes; the rest was not read", MaxLine)})
		} else if err != nil {
			yield(Line{Number: number, Fault: api.ErrBadRequest.Errorf("%v", err)})
		}
	}
}
