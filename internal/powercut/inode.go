//go:build linux

package powercut

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// An inode is a file or a folder, both as the process sees it and as the disk has it.
type inode struct {
	at, keptAt place

	flushed []byte
	pending []change // since then
	flushes int      // how many changes came before those

	names, keptNames map[string]*inode // nil for a file
}

type place struct {
	folder *inode
	name   string
}

// A change writes data at an offset or, without data, makes that the file's size.
type change struct {
	offset int
	data   []byte
}

func newFolder() *inode { return &inode{names: map[string]*inode{}, keptNames: map[string]*inode{}} }

func apply(file []byte, changes ...change) []byte {
	for _, c := range changes {
		file = append(file, make([]byte, max(0, c.offset+len(c.data)-len(file)))...)
		if copy(file[c.offset:], c.data); c.data == nil {
			file = file[:c.offset]
		}
	}
	return file
}

func (n *inode) contents() []byte { return apply(slices.Clone(n.flushed), n.pending...) }

func (n *inode) afterCut(rng *rand.Rand) []byte {
	if len(n.pending) == 0 || rng.IntN(2) == 0 {
		return n.flushed
	}
	whole := rng.IntN(len(n.pending))
	torn := n.pending[whole]
	for i := rng.IntN(len(torn.data) + 1); i < len(torn.data); i++ {
		torn.data[i] = byte(rng.Uint32())
	}
	return apply(n.flushed, n.pending[:whole+1]...)
}

// moveTo gives it a name in place of its last, or with the zero place removes it.
func (n *inode) moveTo(p place) {
	if n.at.folder != nil {
		delete(n.at.folder.names, n.at.name)
	}
	if n.at = p; p.folder != nil {
		if replaced := p.folder.names[p.name]; replaced != nil {
			replaced.at = place{}
		}
		p.folder.names[p.name] = n
	}
}

func (n *inode) keepAt(p place) {
	if old := n.keptAt; old.folder != nil && old.folder.keptNames[old.name] == n {
		delete(old.folder.keptNames, old.name)
	}
	n.keptAt, p.folder.keptNames[p.name] = p, n
}

// beginFlush returns what ends it. A flush covers only what was done before it began.
func (n *inode) beginFlush() (end func()) {
	changes, names := n.flushes+len(n.pending), maps.Clone(n.names)
	return func() {
		if due := changes - n.flushes; due > 0 {
			n.flushed, n.pending, n.flushes = apply(n.flushed, n.pending[:due]...), n.pending[due:], changes
		}
		maps.DeleteFunc(n.keptNames, func(name string, _ *inode) bool { return names[name] == nil && n.names[name] == nil })
		for name, child := range names {
			if n.names[name] == child {
				child.keepAt(child.at)
			}
		}
		// POSIX keeps a name only when its folder is flushed. NATS counts on more, which ext4, XFS
		// and Btrfs give: that flushing a new file also keeps the names that lead to it.
		for ; n.belongsToNATS(); n = n.at.folder {
			n.keepAt(n.at)
		}
	}
}

func (n *inode) belongsToNATS() bool {
	return n.at.folder != nil && (n.at.name == "jetstream" || n.at.folder.belongsToNATS())
}
