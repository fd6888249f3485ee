package config

import (
	"bytes"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A lineFinder notes the line of every key, which the decoder does not keep.
type lineFinder struct {
	text         []byte
	offset, line int
	lines        map[string]int
	arrays       map[string]int // how many tables each has so far
}

func keyLines(text []byte) map[string]int {
	f := lineFinder{text: text, line: 1, lines: map[string]int{}, arrays: map[string]int{}}
	var parser unstable.Parser
	table := ""
	for parser.Reset(text); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			f.value(f.key(table, node), node.Value())
		} else {
			table = f.key("", node)
		}
	}
	return f.lines
}

// key notes a node's key, and returns it in full.
func (f *lineFinder) key(path string, node *unstable.Node) string {
	for parts := node.Key(); parts.Next(); {
		path = strings.TrimPrefix(path+"."+strings.ToLower(string(parts.Node().Data)), ".")
		if parts.IsLast() && node.Kind == unstable.ArrayTable {
			f.arrays[path]++
		}
		if n := f.arrays[path]; n > 0 {
			path = indexed(path, n-1)
		}
		f.note(path, parts.Node())
	}
	return path
}

// note gives a path the line of a node, unless it has one. Nodes come in the text's order.
func (f *lineFinder) note(path string, node *unstable.Node) {
	offset := max(int(node.Raw.Offset), f.offset)
	f.line, f.offset = f.line+bytes.Count(f.text[f.offset:offset], []byte("\n")), offset
	if f.lines[path] == 0 {
		f.lines[path] = f.line
	}
}

func (f *lineFinder) value(path string, node *unstable.Node) {
	if node.Kind == unstable.InlineTable { // where a key that it lacks is reported
		f.note(path, node)
	}
	for i, children := 0, node.Children(); children.Next(); i++ {
		if child := children.Node(); child.Kind == unstable.KeyValue {
			f.value(f.key(path, child), child.Value())
		} else {
			f.value(indexed(path, i), child)
		}
	}
}
