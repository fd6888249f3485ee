package ledger

import (
	"cmp"
	"slices"

	"github.com/caucus/caucus/internal/codec"
)

// Logged keeps an event until it is published. It is stored as it will be sent, so every leader sends the same.
type Logged struct {
	Serial int64 // rises with each
	Queue  string
	ID     string
	Event  string // JSON
}

func (r *Logged) code(c *codec.Codec) {
	codec.Integer(c, &r.Serial)
	codec.Text(c, &r.Queue)
	codec.Text(c, &r.ID)
	codec.Text(c, &r.Event)
	codec.Room(c)
}

// Published notes that the events up to a serial number are in their stream.
type Published struct{ Through int64 }

func (r *Published) code(c *codec.Codec) {
	codec.Integer(c, &r.Through)
	codec.Room(c)
}

// An outbox is the events that have yet to be published.
type outbox struct {
	events    []*Logged // by serial number
	bytes     int
	published int64
}

// Unpublished returns the events that have yet to be published, oldest first, and their size.
// The slice is valid until the next record.
func (l *Ledger) Unpublished() (events []*Logged, bytes int) { return l.outbox.events, l.outbox.bytes }

// LastSerial returns that of the newest event, or zero.
func (l *Ledger) LastSerial() int64 {
	if n := len(l.outbox.events); n > 0 {
		return l.outbox.events[n-1].Serial
	}
	return l.outbox.published
}

func (r *Logged) applyTo(l *Ledger) {
	// A checkpoint may restate one that is here already, or that is older than some which are.
	o := &l.outbox
	at, known := slices.BinarySearchFunc(o.events, r.Serial, func(other *Logged, serial int64) int { return cmp.Compare(other.Serial, serial) })
	if !known && r.Serial > o.published {
		o.events, o.bytes = slices.Insert(o.events, at, r), o.bytes+len(r.Event)
	}
}

func (r *Published) applyTo(l *Ledger) {
	o := &l.outbox
	o.published = max(o.published, r.Through)
	for len(o.events) > 0 && o.events[0].Serial <= o.published {
		o.bytes -= len(o.events[0].Event)
		o.events[0], o.events = nil, o.events[1:]
	}
}

func (l *Ledger) restateOutbox(yield func(Record) bool) bool {
	o := &l.outbox
	if o.published > 0 && !yield(&Published{o.published}) {
		return false
	}
	for _, e := range slices.Clone(o.events) {
		if e.Serial > o.published && !yield(e) {
			return false
		}
	}
	return true
}
