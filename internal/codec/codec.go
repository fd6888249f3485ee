// Package codec is the compact binary form in which the registry stores things.
// The journal's formats are made of it, so what it writes must never change.
package codec

import (
	"encoding/binary"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/caucus/caucus/datacenter"
)

// A Codec either appends values to Data or takes them from it. One description
// of a type serves both ways, so the two cannot drift apart.
type Codec struct {
	Data    []byte
	Reading bool
	Format1 bool     // what is read has that format, which knew nothing of [Added] or [Known]
	Names   []string // what [Known] may refer to

	Short bool // a read ran past the end
	Newer bool // a read met a field that only a later release knows

	adding bool // it is reading added fields, which are empty once Data is
}

func (c *Codec) take(n int) []byte {
	if n < 0 || n > len(c.Data) {
		c.Short, c.Data = true, nil
		return nil
	}
	taken := c.Data[:n]
	c.Data = c.Data[n:]
	return taken
}

// Integer codes a whole number as a varint.
func Integer[T ~int | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint64](c *Codec, n *T) {
	if !c.Reading {
		c.Data = binary.AppendVarint(c.Data, int64(*n))
		return
	}
	value, size := binary.Varint(c.Data)
	if size == 0 && (len(c.Data) > 0 || !c.adding) {
		size = -1
	}
	c.take(size)
	*n = T(value)
}

// Length codes the size of something that takes at least a byte per element,
// so that damage cannot ask for more memory than the page itself has.
func (c *Codec) Length(n int) int {
	Integer(c, &n)
	if c.Reading && (n < 0 || n > len(c.Data)) {
		c.take(-1)
		return 0
	}
	return n
}

// Text codes a string after its length.
func Text[T ~string](c *Codec, s *T) {
	if c.Reading {
		*s = T(c.Bytes())
	} else {
		c.Data = append(binary.AppendVarint(c.Data, int64(len(*s))), *s...)
	}
}

// Bytes reads a [Text] without copying it.
func (c *Codec) Bytes() []byte { return c.take(c.Length(0)) }

// Float codes a number exactly.
func Float(c *Codec, f *float64) {
	// With its bytes reversed, a round number is short.
	n := bits.ReverseBytes64(math.Float64bits(*f))
	Integer(c, &n)
	if c.Reading {
		*f = math.Float64frombits(bits.ReverseBytes64(n))
	}
}

// Fixed codes a number in four bytes, whatever it is.
func Fixed[T ~uint32](c *Codec, n *T) {
	if !c.Reading {
		c.Data = binary.LittleEndian.AppendUint32(c.Data, uint32(*n))
	} else if data := c.take(4); !c.Short {
		*n = T(binary.LittleEndian.Uint32(data))
	}
}

// Flag codes a truth value.
func Flag(c *Codec, b *bool) {
	n := 0
	if *b {
		n = 1
	}
	Integer(c, &n)
	if c.Reading {
		*b = n != 0
	}
}

// List codes a slice after its length. An empty one is read as nil.
func List[S ~[]T, T any](c *Codec, items *S, code func(*Codec, *T)) {
	if n := c.Length(len(*items)); c.Reading && n > 0 {
		*items = make(S, n)
	}
	for i := range *items {
		code(c, &(*items)[i])
	}
}

// Texts codes a list of strings.
func Texts(c *Codec, s *[]string) { List(c, s, Text[string]) }

// Optional codes what a pointer points to, if anything.
func Optional[T any](c *Codec, item **T, code func(*Codec, *T)) {
	present := *item != nil
	Flag(c, &present)
	if !present {
		return
	}
	if c.Reading {
		*item = new(T)
	}
	code(c, *item)
}

// Known codes a text as its place among the codec's Names, if it is one of them.
func Known(c *Codec, s *string) {
	place := -1
	if !c.Reading {
		place = slices.Index(c.Names, *s)
	}
	if !c.Format1 {
		Integer(c, &place)
	}
	switch {
	case place < 0:
		Text(c, s)
	case place >= len(c.Names):
		c.take(-1)
	case c.Reading:
		*s = c.Names[place]
	}
}

// Added codes the fields that a type has gained, and is its room for more: a new one goes
// last. Each must be written as zeros when it is empty. So data that is older than a field
// reads as if that were empty, and data that uses a field unknown here sets Newer.
func Added(c *Codec, fields func()) {
	switch {
	case c.Format1:
	case c.Reading:
		added, adding := c.Bytes(), c.adding
		rest := c.Data
		c.Data, c.adding = added, true
		fields()
		c.Newer = c.Newer || !Empty(c.Data)
		c.Data, c.adding = rest, adding
	default:
		start := len(c.Data)
		if fields(); Empty(c.Data[start:]) {
			c.Data = append(c.Data[:start], 0)
			return
		}
		var length [binary.MaxVarintLen64]byte
		c.Data = slices.Insert(c.Data, start, binary.AppendVarint(length[:0], int64(len(c.Data)-start))...)
	}
}

// Room is [Added] for a type that has gained no field yet.
func Room(c *Codec) { Added(c, func() {}) }

// Empty reports whether data has only zeros.
func Empty(data []byte) bool { return !slices.ContainsFunc(data, func(b byte) bool { return b != 0 }) }

// Addendum returns a reader of the fields that format 1 kept apart from their record. As in [Added], missing ones are empty.
func Addendum(data []byte) *Codec {
	return &Codec{Data: data, Reading: true, Format1: true, adding: true}
}

// Map codes a map as its sorted keys, and then their values.
func Map[M ~map[string]V, V any](c *Codec, m *M, code func(*Codec, *V)) {
	names := slices.Sorted(maps.Keys(*m))
	Texts(c, &names)
	if c.Reading && len(names) > 0 {
		*m = make(M, len(names))
	}
	for _, name := range names {
		value := (*m)[name]
		code(c, &value)
		if c.Reading {
			(*m)[name] = value
		}
	}
}

// Pings are most of a journal, so they go at a fixed two bytes each.
func Pings(c *Codec, p *datacenter.Pings) {
	n := c.Length(len(*p))
	if !c.Reading {
		data := c.Data
		for _, ping := range *p {
			data = binary.LittleEndian.AppendUint16(data, uint16(ping))
		}
		c.Data = data
	} else if data := c.take(2 * n); !c.Short {
		*p = make(datacenter.Pings, n)
		for i := range *p {
			(*p)[i] = datacenter.Ping(binary.LittleEndian.Uint16(data[2*i:]))
		}
	}
}
