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
//
// # The stream
//
// It is CAUCUS_JOURNAL_<SHARD>. One write is in flight at a time, and there is no other lock, lease or consensus. A
// page is one flush however much it holds, on two nodes of three in a cluster. On a lone node, allocations and events
// gather for up to 50 ms when over 320 come in a second, and are flushed as one atomic batch.
//
//   - What is decided together may need several pages. It counts, and is told, only once the last of them is stored.
//   - An idle leader writes every 200 ms, and a standby tries after one second of silence. The old leader's next
//     write then fails, so nothing that it decided gets out.
//   - A busy leader that has no write in flight says so, and standbys wait. After 3 s without a write it counts as
//     stuck, and stops saying so. A leader that cannot write stands down when it hears that another can.
//   - On SIGTERM the leader writes a page that invites a standby in at once, and requests in between are answered
//     busy. Held requests are in the journal, so the new leader answers them.
//   - A standby waits 2 s longer if its config differs from the leader's, or if it would write a newer format than an
//     old standby could read.
//   - Allocations are sent after their page is stored, and again by any new leader until the journal says that they
//     were kept.
//   - When a journal is 1 MiB over three times its live state, the leader restates that state, a slice with each
//     write, and deletes the pages before. So disk use and restart time follow the tickets waiting and the last two
//     minutes' outcomes.
//   - The standing runoff's recent ballots are journaled every 15 s, and at a handover.
//   - Each page lists the queues that its shard holds. To gain a queue, a leader first writes that it is taking it,
//     and then reads the other shards' last pages. So one shard serves a queue, whatever the configs say.
//
// # The format
//
// Each page starts with its format, now 2, and ends with a checksum. A journal that has a newer format, a record or a
// field that this release does not know, or a page missing or damaged, is left untouched. NATS repairs its own files
// as it starts: if a failing disk has spoilt the newest pages it drops them, and the registry cannot tell.
package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/internal/log"
	"github.com/caucus/caucus/registry/ledger"
)

// Format is the first byte of every page written, and every older one must stay readable. A new
// field or kind of record needs no new number: a release refuses one that it does not know.
const Format = 2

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

	breaksOff // amid records that belong together, which count only if the next page carries on
	carriesOn // with the records at which the last page broke off
)

// A Signature is on each page: its leader's name, and a note for other shards and for its successors.
type Signature struct{ Leader, Note string }

// A header follows a page's records, so that it can be written last. A page is
// the format, the records, a zero, the header, and a CRC-32C of all that.
type header struct {
	sequence int64 // a page is refused anywhere else in the stream
	Signature
	at    time.Duration
	marks Marks
}

func (h *header) code(c *codec.Codec) {
	codec.Integer(c, &h.sequence)
	codec.Text(c, &h.Leader)
	codec.Integer(c, &h.at)
	codec.Integer(c, &h.marks)
	codec.Added(c, func() { codec.Text(c, &h.Note) })
	if i := strings.LastIndexAny(h.Leader, "\t/"); c.Format1 && i >= 0 && h.Leader[i] == '\t' { // where that kept the note
		h.Leader, h.Note = h.Leader[:i], h.Leader[i+1:]
	}
}

// seal finishes a page whose format and records are in data.
func seal(data []byte, h header) []byte {
	c := codec.Codec{Data: append(data, 0)}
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

	c := codec.Codec{Data: data[1:body], Reading: true, Format1: data[0] == 1}
	records = ledger.Read(&c)
	switch h.code(&c); {
	case c.Newer:
		return h, nil, fmt.Errorf("%w: it has a record or a field that this release does not know", ErrNewerFormat)
	case c.Short || len(c.Data) > 0:
		return h, nil, fmt.Errorf("%w: its records do not add up to its size", ErrDamaged)
	}
	return h, records, nil
}
