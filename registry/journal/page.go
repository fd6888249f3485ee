// Package journal keeps a shard's records in a JetStream stream, and elects the
// shard's leader by the same means.
//
// The leader packs all that has happened since its last write into one page,
// and appends it on the condition that nobody else has written since. Nothing
// that a page decides is told to anyone until the page is stored. That one rule
// gives group commit, fences a deposed leader, and lets standbys follow along.
// An idle leader writes empty pages; when those stop, a standby writes the next
// page itself, and so becomes the leader.
//
// [Writer] and [Reader] are pure. [Stream] is their edge.
package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/internal/log"
	"github.com/caucus/caucus/registry/ledger"
)

// Format is the first byte of every page written. A change that an addendum
// cannot hold needs a new one, and every older one must stay readable.
const Format = 1

var (
	// ErrNewerFormat means that a later release wrote the journal.
	ErrNewerFormat = errors.New("the journal was written by a newer release")
	// ErrDamaged means that part of the journal is missing or unreadable.
	ErrDamaged = log.ErrDamaged
)

// Marks say what a page is, beside its records.
type Marks uint8

const (
	begins    Marks = 1 << iota // a checkpoint, with the page's first record
	completes                   // a checkpoint

	// Rebuilding warns standbys that the leader will be silent while it builds its pools.
	Rebuilding
	// Resigning invites a standby to take over at once.
	Resigning
)

// A header follows a page's records, so that it can be written last. A page is
// the format, the records, a zero, the header, and a CRC-32C of all that.
type header struct {
	sequence int64 // a page is refused anywhere else in the stream
	leader   string
	at       time.Duration
	marks    Marks
}

func (h *header) code(c *codec.Codec) {
	codec.Integer(c, &h.sequence)
	codec.Text(c, &h.leader)
	codec.Integer(c, &h.at)
	codec.Integer(c, &h.marks)
}

// seal finishes a page whose format and records are in data.
func seal(data []byte, h header) []byte {
	c := codec.Codec{Data: append(data, byte(endOfRecords))}
	h.code(&c)
	return binary.LittleEndian.AppendUint32(c.Data, log.Checksum(c.Data))
}

func open(data []byte) (h header, records []ledger.Record, err error) {
	// The checksum comes first, so that damage is not taken for a newer format.
	// Every format must therefore keep it.
	body := len(data) - crc32.Size
	if body < 1 || log.Checksum(data[:body]) != binary.LittleEndian.Uint32(data[body:]) {
		return h, nil, fmt.Errorf("%w: its checksum is wrong", ErrDamaged)
	}
	if data[0] > Format {
		return h, nil, fmt.Errorf("%w: it has format %d, and this release reads up to %d", ErrNewerFormat, data[0], Format)
	}

	c := codec.Codec{Data: data[1:body], Reading: true}
	for !c.Short {
		var k kind
		codec.Integer(&c, &k)
		if k == endOfRecords {
			break
		}
		record := k.blank()
		if record == nil {
			return h, nil, fmt.Errorf("%w: it has a record of unknown kind %d", ErrDamaged, k)
		}
		codeRecord(&c, record)
		records = addRecord(records, record)
	}
	h.code(&c)
	if c.Short || len(c.Data) > 0 {
		return h, nil, fmt.Errorf("%w: its records do not add up to its size", ErrDamaged)
	}
	return h, records, nil
}
