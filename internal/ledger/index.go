package ledger

import "hash/maphash"

// A name is what an outcome can be asked for by.
type name struct {
	of kind
	id string
}

type kind uint8

const (
	ofTicket kind = iota
	ofPlayer
	ofMatch
)

// seed is secret, so nobody can choose ids that collide. No result depends on it.
var seed = maphash.MakeSeed()

// A hash is a name's bucket in an index, and its tag there.
type hash struct {
	bucket uint8
	tag    uint32 // never zero
}

func (n name) hash() hash {
	sum := maphash.String(seed, n.id)
	return hash{uint8(sum) + uint8(n.of), uint32(sum>>32) | 1}
}

// An index finds outcomes by their names, in eight bytes a name. It stores only
// hashes: the shelf says whether an outcome really has the name.
//
// With millions of entries, a look costs one miss of the cache where a map's
// costs several. Nothing is deleted. A bucket that fills up is built again without
// what has been forgotten, and there are many, so that this never stalls the leader.
type index [256]bucket

type bucket struct {
	slots []slot // in about the order of their tags, and never all used
	used  int
}

type slot struct {
	tag    uint32 // zero if it is free
	serial uint32
}

// get returns the outcome that was last put under a name, unless it is forgotten.
func (x *index) get(n name, in *shelf) outcome {
	h := n.hash()
	if x == nil || x[h.bucket].used == 0 {
		return outcome{}
	}
	if s := x[h.bucket].find(h.tag, n, in); s.tag != 0 {
		return in.get(s.serial)
	}
	return outcome{}
}

func (x *index) put(n name, serial uint32, in *shelf) {
	h := n.hash()
	b := &x[h.bucket]
	if 5*(b.used+1) > 4*len(b.slots) {
		b.rebuild(in)
	}
	s := b.find(h.tag, n, in)
	if s.tag == 0 {
		b.used++
	}
	*s = slot{h.tag, serial}
}

// find returns the slot that has a name, or the free one where it belongs.
func (b *bucket) find(tag uint32, n name, in *shelf) *slot {
	for i := b.home(tag); ; i = b.after(i) {
		if s := &b.slots[i]; s.tag == 0 || s.tag == tag && in.get(s.serial).has(n) {
			return s
		}
	}
}

func (b *bucket) home(tag uint32) int { return int(uint64(tag) * uint64(len(b.slots)) >> 32) }

func (b *bucket) after(i int) int {
	if i+1 == len(b.slots) {
		return 0
	}
	return i + 1
}

// rebuild leaves the bucket half full.
func (b *bucket) rebuild(in *shelf) {
	live := b.slots[:0]
	for _, s := range b.slots {
		if s.tag != 0 && in.holds(s.serial) {
			live = append(live, s)
		}
	}
	b.slots, b.used = make([]slot, 2*len(live)+4), len(live)
	for _, s := range live {
		i := b.home(s.tag)
		for b.slots[i].tag != 0 {
			i = b.after(i)
		}
		b.slots[i] = s
	}
}
