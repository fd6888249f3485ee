package ledger

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/caucus/caucus/registry/api"
)

// A digest stands for the id of a ticket, a player or a match. It is 104 bits
// of a SHA-256, so nobody can find an id that passes for another's.
type digest struct {
	high   uint64
	low    uint32
	bucket uint8
}

const (
	ofTicket byte = iota
	ofPlayer
	ofMatch
)

func digestOf(kind byte, id string) digest {
	sum := sha256.Sum256(append(append(make([]byte, 0, 1+api.MaxText), kind), id...))
	return digest{binary.LittleEndian.Uint64(sum[:]) | 1, binary.LittleEndian.Uint32(sum[8:]), sum[12]}
}

// An index maps digests to numbers, and never deletes. With millions of entries
// each look costs one miss of the cache, where a map's costs several. Its
// buckets grow one at a time, so that growing never stalls the leader.
type index [256]bucket

type bucket struct {
	slots []slot // a power of two, at most three quarters full
	used  int
}

type slot struct {
	high   uint64 // zero if it is free
	low    uint32
	number uint32
}

func (x *index) get(d digest) (uint32, bool) {
	if x == nil || x[d.bucket].used == 0 {
		return 0, false
	}
	s := x[d.bucket].place(d.high, d.low)
	return s.number, s.high != 0
}

func (x *index) put(d digest, number uint32) {
	b := &x[d.bucket]
	if 4*b.used >= 3*len(b.slots) {
		b.grow()
	}
	s := b.place(d.high, d.low)
	if s.high == 0 {
		b.used++
	}
	*s = slot{d.high, d.low, number}
}

// place returns the slot that has this digest, or the free one where it belongs.
func (b *bucket) place(high uint64, low uint32) *slot {
	for i := low; ; i++ {
		if s := &b.slots[int(i)&(len(b.slots)-1)]; s.high == 0 || s.high == high && s.low == low {
			return s
		}
	}
}

func (b *bucket) grow() {
	old := b.slots
	b.slots = make([]slot, max(4, 2*len(old)))
	for _, s := range old {
		if s.high != 0 {
			*b.place(s.high, s.low) = s
		}
	}
}
