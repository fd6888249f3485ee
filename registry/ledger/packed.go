package ledger

import (
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/codec"
)

const perBlock = 64

// A packedQueue holds outcomes, numbered in the order in which they came.
// They lie in blocks that give the garbage collector nothing to follow.
type packedQueue struct {
	blocks     []*block
	first, end int         // the serial numbers of the oldest outcome, and of the next
	codec      codec.Codec // kept, since one for each outcome would be allocated
}

type block struct {
	data        []byte
	directories []*datacenter.Directory // by which the outcomes' runoffs were counted; nearly always one
	headers     [perBlock]header
}

// A header is the part of an outcome that is read often, or that changes.
type header struct {
	at, recall        time.Duration
	until             time.Duration // of a recent match: when it is next looked at, to be forgotten
	away              time.Duration // the registry's total time unreachable, when it ended
	from, to          uint32        // in its block's data
	tickets           int32
	directory         uint8 // among its block's
	undelivered, over bool
	failed            bool // its players are owed their wait
}

// An outcome is an [Ended] in a packedQueue. The zero value stands for none.
type outcome struct {
	*header
	block *block
}

func (kept outcome) exists() bool   { return kept.header != nil }
func (kept outcome) packed() []byte { return kept.block.data[kept.from:kept.to] }

func (s *packedQueue) len() int { return s.end - s.first }

// holds is right even after the serial numbers have outgrown 32 bits.
func (s *packedQueue) holds(serial uint32) bool { return serial-uint32(s.first) < uint32(s.len()) }

func (s *packedQueue) get(serial uint32) outcome {
	if !s.holds(serial) {
		return outcome{}
	}
	place := s.first%perBlock + int(serial-uint32(s.first))
	b := s.blocks[place/perBlock]
	return outcome{&b.headers[place%perBlock], b}
}

func (s *packedQueue) oldest() outcome { return s.get(uint32(s.first)) }

// push returns the new outcome's serial number.
func (s *packedQueue) push(e *Ended, away time.Duration) uint32 {
	if s.end%perBlock == 0 {
		s.addBlock()
	}
	b := s.blocks[len(s.blocks)-1]
	l := &b.headers[s.end%perBlock]
	*l = header{at: e.At, recall: e.Recall, away: away, from: uint32(len(b.data)), tickets: int32(len(e.Tickets)), undelivered: e.Undelivered, over: e.Over}
	s.codec.Data = b.data
	pack(&s.codec, e)
	b.data = s.codec.Data
	l.to = uint32(len(b.data))

	var directory *datacenter.Directory
	if e.Match != nil {
		directory = e.Match.Numbered
	}
	if !slices.Contains(b.directories, directory) {
		b.directories = append(b.directories, directory)
	}
	l.directory = uint8(slices.Index(b.directories, directory))
	s.end++
	return uint32(s.end - 1)
}

// addBlock cuts the full block's data to size, and gives its room to the new one.
func (s *packedQueue) addBlock() {
	next := new(block)
	if len(s.blocks) > 0 {
		full := s.blocks[len(s.blocks)-1]
		next.data, full.data = full.data[:0], slices.Clone(full.data)
	}
	s.blocks = append(s.blocks, next)
}

func (s *packedQueue) dropOldest() {
	if s.first++; s.first%perBlock == 0 {
		s.blocks[0], s.blocks = nil, s.blocks[1:]
	}
}
