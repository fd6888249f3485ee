package journal

import (
	"fmt"
	"slices"
	"time"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/ledger"
)

// lease is how long a standby lets the leader be silent. It bears only on how
// fast a failover is: a leader that was wrongly deposed is fenced all the same.
const lease = 5 * Heartbeat

// A Reader adds a journal's pages up to a ledger, as a standby does.
type Reader struct {
	ledger     *ledger.Ledger
	last       header
	bytes      int
	wanted     func(ledger.Record) bool // nil for every record
	unfinished []ledger.Record          // of the pages that have broken off

	// A journal that has been trimmed is read from the start of a checkpoint,
	// and is not whole until that completes.
	begun, whole bool
}

// NewReader returns a reader that has read nothing.
func NewReader() *Reader { return &Reader{ledger: ledger.New()} }

// Read takes the next page, which is stored at this sequence.
func (r *Reader) Read(sequence uint64, data []byte) error {
	if next := r.Sequence() + 1; next > 1 && sequence != next {
		return fmt.Errorf("%w: page %d follows page %d", ErrDamaged, sequence, next-1)
	}
	h, records, err := open(data)
	if err != nil {
		return fmt.Errorf("page %d: %w", sequence, err)
	}
	if uint64(h.sequence) != sequence {
		return fmt.Errorf("%w: page %d was written as page %d", ErrDamaged, sequence, h.sequence)
	}

	r.last, r.bytes = h, r.bytes+len(data)
	r.begun = r.begun || sequence == 1 || h.marks&begins != 0
	r.whole = r.whole || sequence == 1 || r.begun && h.marks&completes != 0
	if r.wanted != nil {
		records = slices.DeleteFunc(records, func(record ledger.Record) bool { return !r.wanted(record) })
	}
	if h.marks&carriesOn != 0 {
		records = append(r.unfinished, records...)
	}
	if r.unfinished = nil; h.marks&breaksOff != 0 {
		r.unfinished, records = records, nil
	}
	if r.begun {
		r.ledger.Apply(h.at, records)
	}
	return nil
}

// Sequence returns that of the last page read.
func (r *Reader) Sequence() uint64 { return uint64(r.last.sequence) }

// Signature returns that of the last page read.
func (r *Reader) Signature() Signature { return r.last.Signature }

// Resigned reports whether the last page read ended its leader's term in good order.
func (r *Reader) Resigned() bool { return r.last.marks&Resigning != 0 }

// Time returns when the last page read was written, by its leader's clock.
func (r *Reader) Time() time.Duration { return r.last.at }

// Patience returns how long to wait for the next page before claiming it.
func (r *Reader) Patience() time.Duration {
	const perTicket = 10 * time.Microsecond // several times what rebuilding takes
	switch {
	case r.Sequence() == 0 || r.Resigned():
		return 0
	case r.last.marks&Rebuilding != 0:
		return lease + time.Duration(r.ledger.Waiting())*perTicket
	}
	return lease
}

// Claim returns the page that makes its writer the leader, if it is stored
// next. The name must be one that no leader has had.
func (r *Reader) Claim(by Signature) (*Page, error) {
	if r.Sequence() > 0 && !r.whole {
		return nil, fmt.Errorf("%w: its start is gone, and no complete checkpoint remains", ErrDamaged)
	}
	h := header{sequence: r.last.sequence + 1, Signature: by, at: r.last.at, marks: Rebuilding}
	return &Page{Sequence: uint64(h.sequence), Data: seal([]byte{Format}, h)}, nil
}

// Ledger returns what the pages so far add up to.
func (r *Reader) Ledger() *ledger.Ledger { return r.ledger }

// Writer carries on after a claim that was stored, for a registry made from the ledger.
func (r *Reader) Writer(by Signature, from *registry.Registry) *Writer {
	return &Writer{signature: by, registry: from, ledger: r.Ledger(), next: r.Sequence() + 2, bytes: r.bytes, slack: slack, growth: growth}
}
