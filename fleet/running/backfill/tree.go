package backfill

import (
	"math/bits"

	"github.com/caucus/caucus/fleet/running/seats"
)

// A node is a server, or a fork in a crit-bit tree over servers. Keys have one
// word for each axis and are compared with their bits interleaved, so the tree
// halves space as a k-d tree does, yet never needs rebalancing.
type node struct {
	summary
	key      []uint64 // of the server; at a fork, of any server that was below it
	split    bit      // where the keys below a fork first differ
	children [2]*node
	server   *seats.Server // nil at a fork
}

// A summary bounds what the servers below a node can offer.
type summary struct {
	fixed  float64 // the highest sum of the fixed signals
	points []span  // by spatial signal
	serial uint64  // the lowest

	room   int    // the largest party that fits
	skills span   // the mean skills; an empty server has them all
	marks  uint64 // see Placer.offer
}

// A bit is a position in an interleaved key. Greater ones are compared first.
type bit struct{ level, axis int }

func (a bit) before(b bit) bool { return a.level > b.level || a.level == b.level && a.axis < b.axis }

func (a bit) of(key []uint64) uint64 { return key[a.axis] >> a.level & 1 }

func firstDifference(a, b []uint64) bit {
	first := bit{level: -1}
	for axis := range a {
		if level := bits.Len64(a[axis]^b[axis]) - 1; level > first.level {
			first = bit{level, axis}
		}
	}
	return first
}

// with returns the tree with a leaf added. Its key must be new.
func (n *node) with(leaf *node) *node {
	if n == nil {
		return leaf
	}
	if split := firstDifference(n.key, leaf.key); n.server != nil || split.before(n.split) {
		fork := &node{key: leaf.key, split: split, summary: summary{points: make([]span, len(leaf.points))}}
		fork.children[split.of(leaf.key)], fork.children[split.of(n.key)] = leaf, n
		return fork.summarize()
	}
	side := n.split.of(leaf.key)
	n.children[side] = n.children[side].with(leaf)
	return n.summarize()
}

// without returns the tree with one of its leaves removed.
func (n *node) without(leaf *node) *node {
	if n == leaf {
		return nil
	}
	side := n.split.of(leaf.key)
	if n.children[side] = n.children[side].without(leaf); n.children[side] == nil {
		return n.children[1-side]
	}
	return n.summarize()
}

func (n *node) summarize() *node {
	a, b := n.children[0], n.children[1]
	n.fixed, n.serial = max(a.fixed, b.fixed), min(a.serial, b.serial)
	n.room, n.skills, n.marks = max(a.room, b.room), a.skills.union(b.skills), a.marks|b.marks
	for i := range n.points {
		n.points[i] = a.points[i].union(b.points[i])
	}
	return n
}
