package ledger

import (
	"hash/maphash"
	"iter"
)

// A name is what a ticket or an outcome can be asked for by.
type name struct {
	of nameKind
	id string
}

type nameKind uint8

const (
	ofTicket nameKind = iota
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

// An index lists numbers under the hashes of names, in eight bytes each and with no
// pointers. Its caller must check that what a number stands for really has the name.
//
// With millions of entries, a look costs one miss of the cache where a map's costs
// several. Its buckets grow one at a time, so that growing never stalls the leader.
type index [256]bucket

type bucket struct {
	slots []slot // each entry is at the home of its tag, or follows it with no free slot between
	used  int
}

type slot struct {
	tag    uint32 // zero if it is free
	number uint32
}

// under yields the numbers that are listed under a hash. The loop may change them.
func (x *index) under(h hash) iter.Seq[*uint32] {
	return func(yield func(*uint32) bool) {
		b := &x[h.bucket]
		for i := b.home(h.tag); b.used > 0 && b.slots[i].tag != 0; i = b.after(i) {
			if s := &b.slots[i]; s.tag == h.tag && !yield(&s.number) {
				return
			}
		}
	}
}

// add lists a number. If that takes more room, the numbers that are no longer wanted are dropped first.
func (x *index) add(h hash, number uint32, wanted func(number uint32) bool) {
	b := &x[h.bucket]
	if 5*(b.used+1) > 4*len(b.slots) {
		b.rebuild(wanted)
	}
	b.insert(slot{h.tag, number})
}

// remove takes out a number that is listed.
func (x *index) remove(h hash, number uint32) {
	b := &x[h.bucket]
	i := b.home(h.tag)
	for b.slots[i] != (slot{h.tag, number}) {
		i = b.after(i)
	}
	b.take(i)
	for i = b.after(i); b.slots[i].tag != 0; i = b.after(i) { // these may have been cut off from their homes
		b.insert(b.take(i))
	}
}

func (b *bucket) home(tag uint32) int { return int(uint64(tag) * uint64(len(b.slots)) >> 32) }

func (b *bucket) after(i int) int {
	if i+1 == len(b.slots) {
		return 0
	}
	return i + 1
}

func (b *bucket) insert(s slot) {
	i := b.home(s.tag)
	for b.slots[i].tag != 0 {
		i = b.after(i)
	}
	b.slots[i] = s
	b.used++
}

func (b *bucket) take(i int) (s slot) {
	s, b.slots[i] = b.slots[i], slot{}
	b.used--
	return s
}

// rebuild leaves the bucket half full.
func (b *bucket) rebuild(wanted func(number uint32) bool) {
	kept := b.slots[:0]
	for _, s := range b.slots {
		if s.tag != 0 && wanted(s.number) {
			kept = append(kept, s)
		}
	}
	*b = bucket{slots: make([]slot, 2*len(kept)+8)}
	for _, s := range kept {
		b.insert(s)
	}
}
