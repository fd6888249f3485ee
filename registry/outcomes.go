package registry

import (
	"iter"
	"slices"
	"time"

	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff"
)

// outcomes remembers how tickets ended, for those whose reply was lost.
//
// A busy shard has millions, and almost none is ever asked for. So they are
// packed into bytes and indexed by digests, where the garbage collector has
// nothing to follow.
type outcomes struct {
	kept    []*outcome // in the order in which they came
	first   int        // the serial number of kept[0]
	tickets int

	// Nothing is deleted from an index. One is dropped whole, once all that it
	// points to is forgotten, and a new one takes the new outcomes.
	recent, earlier *index
	recentFrom      int // the first serial number in recent

	latest  time.Duration // when the last of them ended
	away    time.Duration // for how long, in all, the registry is known to have been
	scratch []byte
}

// An outcome is an [Ended] without its tickets and its teams, which are packed.
type outcome struct {
	Ended
	match   Match
	away    time.Duration // the registry's, when it ended
	tickets int
	packed  []byte
}

func newOutcomes() outcomes { return outcomes{recent: new(index)} }

func (o *outcomes) add(e *Ended) {
	// Only a checkpoint restates outcomes, which may be here already or be older than ones that are.
	restated := e.At <= o.latest
	if restated && o.endedSince(ofTicket, e.Tickets[0].ID, e.At) {
		return
	}
	o.latest = max(o.latest, e.At)

	serial := uint32(o.first + len(o.kept))
	o.kept, o.tickets = append(o.kept, o.pack(e)), o.tickets+len(e.Tickets)
	if e.Match != nil && !e.Match.Running {
		o.recent.put(digestOf(ofMatch, e.Match.ID), serial)
	}
	for _, stub := range e.Tickets {
		o.recent.put(digestOf(ofTicket, stub.ID), serial)
		for _, player := range stub.Players {
			if e.At == o.latest || !o.endedSince(ofPlayer, player, e.At) {
				o.recent.put(digestOf(ofPlayer, player), serial)
			}
		}
	}
}

func (o *outcomes) endedSince(kind byte, id string, at time.Duration) bool {
	known := o.lookUp(kind, id)
	return known != nil && known.At >= at
}

func (o *outcomes) lookUp(kind byte, id string) *outcome {
	key := digestOf(kind, id)
	serial, ok := o.recent.get(key)
	if !ok {
		serial, ok = o.earlier.get(key)
	}
	// The subtraction is right even after the indexes' numbers have wrapped round.
	if place := serial - uint32(o.first); ok && place < uint32(len(o.kept)) {
		return o.kept[place]
	}
	return nil
}

// find returns the ticket with this id or, given none, the player's latest.
func (o *outcomes) find(id, player string) (*Ended, Stub) {
	kind, key := ofTicket, id
	if id == "" {
		kind, key = ofPlayer, player
	}
	e := o.lookUp(kind, key).unpack()
	if e == nil {
		return nil, Stub{}
	}
	return e, e.Tickets[slices.IndexFunc(e.Tickets, func(s Stub) bool {
		return s.ID == id || id == "" && slices.Contains(s.Players, player)
	})]
}

// all yields the outcomes that there are now, passing over any that are forgotten meanwhile.
func (o *outcomes) all() iter.Seq[*outcome] {
	end := o.first + len(o.kept)
	return func(yield func(*outcome) bool) {
		for serial := o.first; serial < end; serial = max(serial+1, o.first) {
			if !yield(o.kept[serial-o.first]) {
				return
			}
		}
	}
}

// nextForgotten returns when the first outcome may go. A match stays for as
// long as its fleet has not been told.
func (o *outcomes) nextForgotten() time.Duration {
	if len(o.kept) == 0 || o.kept[0].Undelivered {
		return runoff.Never
	}
	return o.kept[0].At + o.grace(o.kept[0]) + api.OutcomeKept
}

func (o *outcomes) grace(kept *outcome) time.Duration { return o.away - kept.away }

func (o *outcomes) forgetOldest() {
	o.tickets -= o.kept[0].tickets
	o.kept[0], o.kept, o.first = nil, o.kept[1:], o.first+1
	switch {
	case len(o.kept) == 0:
		o.kept, o.earlier, o.recent, o.recentFrom = nil, nil, new(index), o.first
	case o.first >= o.recentFrom:
		o.earlier, o.recent, o.recentFrom = o.recent, new(index), o.first+len(o.kept)
	}
}

func (o *outcomes) pack(e *Ended) *outcome {
	kept := &outcome{Ended: *e, tickets: len(e.Tickets), away: o.away - e.Grace}
	if e.Match != nil {
		kept.match, kept.Match = *e.Match, &kept.match
	}
	c := codec.Codec{Data: o.scratch[:0]}
	kept.code(&c)
	o.scratch, kept.packed = c.Data, slices.Clone(c.Data)
	kept.Tickets, kept.match.Teams = nil, nil
	return kept
}

// unpack returns nil for no outcome.
func (kept *outcome) unpack() *Ended {
	if kept == nil {
		return nil
	}
	whole := new(*kept)
	if whole.Match != nil {
		whole.Match = &whole.match
	}
	whole.code(&codec.Codec{Data: kept.packed, Reading: true})
	return &whole.Ended
}

// code is for memory alone. Unlike the journal's format, it is free to change.
func (kept *outcome) code(c *codec.Codec) {
	codec.List(c, &kept.Tickets, func(c *codec.Codec, s *Stub) {
		codec.Text(c, &s.ID)
		codec.Integer(c, &s.Arrived)
		codec.Texts(c, &s.Players)
	})
	codec.List(c, &kept.match.Teams, func(c *codec.Codec, team *[]Seat) {
		codec.List(c, team, func(c *codec.Codec, s *Seat) {
			codec.Text(c, &s.Player)
			codec.Text(c, &s.Role)
			codec.Integer(c, &s.Ping)
			codec.Integer(c, &s.Best)
		})
	})
}
