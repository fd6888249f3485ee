package config

import (
	"bytes"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/caucus/caucus/internal/text"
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
}

type shape int

const (
	valueShape shape = iota + 1
	listShape
	tableShape
	otherShape // which no key takes: a date, or a value that has been refused for its shape
)

// withLowerKeys returns a copy of a file with its keys in lower case, as far as it is TOML. The library
// then takes [[Queue]] as one more [[queue]], and refuses a key that is given in two spellings.
func withLowerKeys(file []byte) []byte {
	lowered := bytes.Clone(file)
	var visit func(*unstable.Node)
	visit = func(n *unstable.Node) {
		if n.Kind == unstable.Key {
			key := lowered[n.Raw.Offset:][:n.Raw.Length]
			if lower := bytes.ToLower(key); len(lower) == len(key) && !bytes.ContainsRune(key, '\\') {
				copy(key, lower)
			}
		}
		for children := n.Children(); children.Next(); {
			visit(children.Node())
		}
	}
	var parser unstable.Parser
	for parser.Reset(file); parser.NextExpression(); {
		visit(parser.Expression())
	}
	return lowered
}

// tree needs a document of valid TOML.
func (d *document) tree() *node {
	root := &node{shape: tableShape}
	table := root
	var parser unstable.Parser
	for parser.Reset(d.text); parser.NextExpression(); {
		switch e := parser.Expression(); e.Kind {
		case unstable.Table:
			table = d.find(root, e).enter()
		case unstable.ArrayTable:
			list := d.find(root, e)
			list.shape = listShape
			table = &node{shape: tableShape, line: list.mentions[len(list.mentions)-1]}
			list.items = append(list.items, table)
		default:
			d.set(d.find(table, e), e.Value())
		}
	}
	return root
}

// find follows a dotted key, and makes the nodes on its way.
func (d *document) find(n *node, dotted *unstable.Node) *node {
	for key := dotted.Key(); key.Next(); {
		table, name, line := n.enter(), string(key.Node().Data), d.lineAt(int(key.Node().Raw.Offset))
		if table.children == nil {
			table.children = map[string]*node{}
		}
		if table.children[name] == nil {
			table.children[name] = &node{line: line}
		}
		n = table.children[name]
		n.mentions = append(n.mentions, line)
	}
	return n
}

func (d *document) set(n *node, value *unstable.Node) {
	switch children := value.Children(); value.Kind {
	case unstable.InlineTable:
		n.shape = tableShape
		n.inline, n.line = true, d.lineAt(int(value.Raw.Offset))
		for children.Next() {
			d.set(d.find(n, children.Node()), children.Node().Value())
		}
	case unstable.Array:
		n.shape = listShape
		for children.Next() {
			n.items = append(n.items, &node{line: n.line})
			d.set(n.items[len(n.items)-1], children.Node())
		}
	case unstable.String, unstable.Integer, unstable.Float, unstable.Bool:
		n.shape = valueShape
		n.written = text.Trim(string(value.Data))
	default:
		n.shape = otherShape
	}
}

// enter returns the table that takes the next key: of a list, its last item.
func (n *node) enter() *node {
	if len(n.items) > 0 {
		n = n.items[len(n.items)-1]
	}
	n.shape = tableShape
	return n
}
