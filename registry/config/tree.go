package config

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A node is a value, a list or a table as it was written. The library's decoder would
// keep no lines, and would stop at the first value of a wrong type.
type node struct {
	shape    shape
	inline   bool
	line     int
	mentions []int // every line that names it
	asked    bool

	written  string
	children map[string]*node // by name in lower case
	items    []*node
	headers  []string // how the [[headers]] of a list have been spelt
}

type shape int

const (
	valueShape shape = iota + 1
	listShape
	tableShape
	otherShape // which no key takes: a date, or a key in two letter cases and two shapes
)

// tree needs a document of valid TOML.
func (d *document) tree() *node {
	root := &node{shape: tableShape}
	table := root
	var parser unstable.Parser
	for parser.Reset(d.text); parser.NextExpression(); {
		switch e := parser.Expression(); e.Kind {
		case unstable.Table:
			n, _ := d.find(root, e)
			table = n.enter()
		case unstable.ArrayTable:
			list, spelling := d.find(root, e)
			if !slices.Contains(list.headers, string(spelling)) { // to TOML [[Queue]] is a new list, and a key's last value wins
				list.items, list.headers = nil, append(list.headers, string(spelling))
			}
			list.become(listShape)
			table = &node{shape: tableShape, line: list.mentions[len(list.mentions)-1]}
			list.items = append(list.items, table)
		default:
			n, _ := d.find(table, e)
			d.set(n, e.Value())
		}
	}
	return root
}

// find follows a dotted key, and makes the nodes on its way.
func (d *document) find(n *node, dotted *unstable.Node) (found *node, spelling []byte) {
	for key := dotted.Key(); key.Next(); {
		spelling = append(spelling, key.Node().Data...)
		table, name, line := n.enter(), strings.ToLower(string(key.Node().Data)), d.lineAt(int(key.Node().Raw.Offset))
		if table.children == nil {
			table.children = map[string]*node{}
		}
		if table.children[name] == nil {
			table.children[name] = &node{line: line}
		}
		n = table.children[name]
		n.mentions = append(n.mentions, line)
	}
	return n, spelling
}

func (d *document) set(n *node, value *unstable.Node) {
	switch children := value.Children(); value.Kind {
	case unstable.InlineTable:
		n.become(tableShape)
		n.inline, n.line = true, d.lineAt(int(value.Raw.Offset))
		for children.Next() {
			child, _ := d.find(n, children.Node())
			d.set(child, children.Node().Value())
		}
	case unstable.Array:
		n.become(listShape)
		for n.items = nil; children.Next(); {
			n.items = append(n.items, &node{line: n.line})
			d.set(n.items[len(n.items)-1], children.Node())
		}
	case unstable.String, unstable.Integer, unstable.Float, unstable.Bool:
		n.become(valueShape)
		n.written = string(value.Data)
	default:
		n.shape = otherShape
	}
}

// enter returns the table that takes the next key: of a list, its last item.
func (n *node) enter() *node {
	if len(n.items) > 0 {
		n = n.items[len(n.items)-1]
	}
	n.become(tableShape)
	return n
}

func (n *node) become(s shape) {
	if n.shape != 0 && n.shape != s {
		s = otherShape
	}
	n.shape = s
}
