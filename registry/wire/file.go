package wire

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
)

// A File decodes the requests in a file, and remembers the fields that nothing
// read. Whoever wrote them meant something by them, and should be told.
type File struct {
	Expected []string // fields that are known not to be read
	// Exported says that a database or a spreadsheet wrote the file. A number may then
	// be in quotes, an id may be a whole number, and "" counts as left out.
	Exported bool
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
	same := func(other string) bool { return text.Same(other, field) }
	if f != nil && len(f.ignored) < most && !slices.ContainsFunc(f.Expected, same) && !slices.ContainsFunc(f.ignored, same) {
		f.ignored = append(f.ignored, strings.Clone(field))
	}
}

// exported is [decoder.value] for a field of a file that is [File.Exported].
func (d *decoder) exported(v reflect.Value, form *Form) {
	switch c := d.peek(); {
	case d.takeWord(`""`):
	case v.Kind() == reflect.String && (c == '-' || c-'0' <= 9):
		written := string(d.skip())
		id := wholeID.FindStringSubmatch(written)
		if id == nil {
			d.failf("must be text or a whole number; %.40s may have lost digits, so export it as text", written)
			return
		}
		v.SetString(d.keep(id[1]+id[2], int(form.Max)))
	case v.Kind() != reflect.String && c == '"':
		written := d.quoted()
		inner := decoder{scanner: scanner{json: text.Trim(written)}}
		if inner.value(v, form); inner.fault == "" && inner.peek() != 0 {
			inner.failf("must be a plain number, not %.40q", written)
		}
		if inner.fault != "" {
			d.failf("%s", inner.fault)
		}
	default:
		d.value(v, form)
	}
}

// wholeID matches digits, and also the 12.0 of a tool that has kept them as a float, if that is too short to be rounded.
var wholeID = regexp.MustCompile(`^(?:(-?\d+)|(-?\d{1,15})\.0+)$`)
