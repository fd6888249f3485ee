package journal

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/caucus/caucus/datacenter"
)

// A codec either appends values to data or takes them from it. One description
// of each record serves both ways, so the two cannot drift apart.
type codec struct {
	data    []byte
	reading bool
	short   bool // a read ran past the end
}

func (c *codec) take(n int) []byte {
	if n < 0 || n > len(c.data) {
		c.short, c.data = true, nil
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

func integer[T ~int | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint64](c *codec, n *T) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, int64(*n))
		return
	}
	value, size := binary.Varint(c.data)
	if size == 0 {
		size = -1
	}
	c.take(size)
	*n = T(value)
}

// length codes the size of something that takes at least a byte per element,
// so that damage cannot ask for more memory than the page itself has.
func (c *codec) length(n int) int {
	if integer(c, &n); c.reading && (n < 0 || n > len(c.data)) {
		c.take(-1)
		return 0
	}
	return n
}

func text[T ~string](c *codec, s *T) {
	if n := c.length(len(*s)); c.reading {
		*s = T(c.take(n))
	} else {
		c.data = append(c.data, *s...)
	}
}

func float(c *codec, f *float64) {
	// With its bytes reversed, a round number is short.
	n := bits.ReverseBytes64(math.Float64bits(*f))
	if integer(c, &n); c.reading {
		*f = math.Float64frombits(bits.ReverseBytes64(n))
	}
}

func flag(c *codec, b *bool) {
	n := 0
	if *b {
		n = 1
	}
	if integer(c, &n); c.reading {
		*b = n != 0
	}
}

func list[S ~[]T, T any](c *codec, items *S, code func(*codec, *T)) {
	if n := c.length(len(*items)); c.reading && n > 0 {
		*items = make(S, n)
	}
	for i := range *items {
		code(c, &(*items)[i])
	}
}

func texts(c *codec, s *[]string) { list(c, s, text[string]) }

func optional[T any](c *codec, item **T, code func(*codec, *T)) {
	present := *item != nil
	if flag(c, &present); !present {
		return
	}
	if c.reading {
		*item = new(T)
	}
	code(c, *item)
}

// pings are most of a journal, so they go at a fixed two bytes each.
func pings(c *codec, p *datacenter.Pings) {
	n := c.length(len(*p))
	if !c.reading {
		for _, ping := range *p {
			c.data = binary.LittleEndian.AppendUint16(c.data, uint16(ping))
		}
	} else if data := c.take(2 * n); !c.short {
		*p = make(datacenter.Pings, n)
		for i := range *p {
			(*p)[i] = datacenter.Ping(binary.LittleEndian.Uint16(data[2*i:]))
		}
	}
}
