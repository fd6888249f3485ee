// Package codec is the compact binary form in which the registry stores things.
// The journal's formats are made of it, so what it writes must never change.
package codec

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/caucus/caucus/datacenter"
)

// A Codec either appends values to Data or takes them from it. One description
// of a type serves both ways, so the two cannot drift apart.
type Codec struct {
	Data    []byte
	Reading bool
	Short   bool // a read ran past the end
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
	if size == 0 {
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
