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
		offset := int(parts.Node().Raw.Offset)
		f.line, f.offset = f.line+bytes.Count(f.text[f.offset:max(offset, f.offset)], []byte("\n")), max(offset, f.offset)
		path = strings.TrimPrefix(path+"."+strings.ToLower(string(parts.Node().Data)), ".")
		if parts.IsLast() && node.Kind == unstable.ArrayTable {
			f.arrays[path]++
		}
		if n := f.arrays[path]; n > 0 {
			path = indexed(path, n-1)
		}
		if f.lines[path] == 0 {
			f.lines[path] = f.line
		}
	}
	return path
}

func (f *lineFinder) value(path string, node *unstable.Node) {
	for i, children := 0, node.Children(); children.Next(); i++ {
		if child := children.Node(); child.Kind == unstable.KeyValue {
			f.value(f.key(path, child), child.Value())
		} else {
			f.value(indexed(path, i), child)
		}
	}
}
