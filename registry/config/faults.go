package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A Fault is one thing that is wrong with a config.
type Fault struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"`
	Key     string `json:"key,omitempty"` // such as queue[0].skill.range
	Message string `json:"message"`
}

func (f Fault) String() string {
	where := f.File
	if f.Line > 0 {
		where = fmt.Sprintf("%s:%d", where, f.Line)
	}
	if f.Key != "" {
		where += ": " + f.Key
	}
	return where + ": " + f.Message
}

// Faults is everything that is wrong with a config, in the file's order.
type Faults []Fault

func (faults Faults) Error() string {
	lines := make([]string, len(faults))
	for i, f := range faults {
		lines[i] = f.String()
	}
	return strings.Join(lines, "\n")
}

// A document gathers the faults of one file.
type document struct {
	file   string
	lines  map[string]int // by key
	faults Faults
}

// A place is one table of a document.
type place struct {
	*document
	prefix string
}

// decode fills f. It reports whether that went well enough to look for more faults.
func decode(name string, text []byte, f *file) (place, bool) {
	doc := &document{file: name, lines: keyLines(text)}
	err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(f)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, e := range unknown.Errors {
			line, _ := e.Position()
			doc.faults = append(doc.faults, Fault{name, line, strings.Join(e.Key(), "."), "unknown key"})
		}
		return place{document: doc}, true
	}
	if err != nil {
		fault := Fault{File: name, Message: strings.TrimPrefix(err.Error(), "toml: ")}
		if e, ok := errors.AsType[*toml.DecodeError](err); ok {
			fault.Line, _ = e.Position()
			fault.Key = strings.Join(e.Key(), ".")
		}
		fault.Message = reworded(fault.Message, fault.Key)
		doc.faults = append(doc.faults, fault)
	}
	return place{document: doc}, err == nil
}

// reworded says what to write instead, where the decoder speaks of Go's types or of characters.
func reworded(message, key string) string {
	_, goType, mismatch := strings.Cut(message, " of type config.")
	_, listOf, notList := strings.Cut(message, " of type []config.")
	switch {
	case strings.HasSuffix(message, "at start of value"):
		return message + "; text needs quotes"
	case goType == "setting":
		return "must be one value"
	case listOf == "setting":
		return "must be a list of values, in [ and ]"
	case notList || slices.Contains([]string{"datacenterTable", "queueTable", "roleTable", "signalTable", "tierTable"}, goType):
		return "must be tables, each under [[" + key + "]]"
	case mismatch || message == "cannot store an array table in a struct":
		return "must be one table, [" + key + "]"
	}
	return message
}

func (d *document) sorted() Faults {
	slices.SortStableFunc(d.faults, func(a, b Fault) int { return cmp.Compare(a.Line, b.Line) })
	return d.faults
}

// faultf puts a fault on the key's line or, if it was left out, on its table's.
func (p place) faultf(key, format string, args ...any) {
	line := cmp.Or(p.lines[p.prefix+key], p.lines[strings.TrimSuffix(p.prefix, ".")])
	p.faults = append(p.faults, Fault{p.file, line, p.prefix + key, fmt.Sprintf(format, args...)})
}

func (p place) table(key string) place { return place{p.document, p.prefix + key + "."} }

// tables yields the places of an array of n tables, unless there are too many.
func (p place) tables(key string, n, least, most int) iter.Seq2[int, place] {
	return func(yield func(int, place) bool) {
		if n < least || n > most {
			p.faultf(key, "there must be %d to %d [[%s]] tables, not %d", least, most, key, n)
			return
		}
		for i := range n {
			if !yield(i, p.table(indexed(key, i))) {
				return
			}
		}
	}
}

func (p place) unique(name string, earlier []string) {
	if name != "" && slices.ContainsFunc(earlier, func(other string) bool { return strings.EqualFold(name, other) }) {
		p.faultf("name", "%q is used twice; letter case does not count", name)
	}
}

func indexed(key string, i int) string { return fmt.Sprintf("%s[%d]", key, i) }
