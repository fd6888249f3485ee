package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/caucus/caucus/internal/text"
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

func (d *document) add(line int, key, message string) {
	d.faults = append(d.faults, Fault{d.file, line, key, message})
}

func (p place) faultf(format string, args ...any) {
	if !p.muted && p.shape != otherShape { // which has its one fault already
		p.doc.add(p.line, p.path(), fmt.Sprintf(format, args...))
	}
}

// refuseIf states a rule between keys. It binds only a key that is given.
func (p place) refuseIf(broken bool, format string, args ...any) {
	if broken && p.given {
		p.faultf(format, args...)
	}
}

// indices are in a path, and not in a table's header.
var indices = regexp.MustCompile(`\[\d+\]`)

// is reports whether the key is given in a shape. If it has another, that is dropped, and the
// fault says what to write, with the key's own name for KEY.
func (p place) is(s shape, instead string) bool {
	if p.given && p.shape != s {
		header := indices.ReplaceAllString(p.path(), "")
		p.doc.add(p.line, header, "must be "+strings.ReplaceAll(instead, "KEY", header))
		*p.node = node{shape: otherShape, asked: true}
	}
	return p.shape == s
}

// findUnknown adds a fault for each key under n that no reader asked for.
func (d *document) findUnknown(n *node, prefix string) {
	for _, item := range n.items {
		d.findUnknown(item, prefix)
	}
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		if child := n.children[name]; !child.asked {
			for _, line := range child.mentions {
				d.add(line, prefix+name, "unknown key"+lookAlikeIn(name))
			}
		} else {
			d.findUnknown(child, prefix+name+".")
		}
	}
}

// A nameSet finds the names that are used twice.
type nameSet map[string]bool

const usedTwice = "%q is used twice; letter case does not count"

func (s nameSet) add(name setting[string]) string {
	folded := text.Fold(name.value)
	name.refuseIf(folded != "" && s[folded], usedTwice, name.value)
	s[folded] = true
	return name.value
}
