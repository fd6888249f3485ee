package ledger

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/internal/model"
	"github.com/caucus/caucus/registry/api"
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

	undelivered map[string]*outcome // by match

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
	match   model.Match
	away    time.Duration // the registry's, when it ended
	tickets int
	packed  []byte
}

// Outcome returns how a ticket ended or, given no ticket, how a player's latest
// did. It returns nil if that is not known.
func (l *Ledger) Outcome(ticket, player string) (*Ended, Stub) {
	kind, key := ofTicket, ticket
	if ticket == "" {
		kind, key = ofPlayer, player
	}
	e := l.outcomes.lookUp(kind, key).unpack()
	if e == nil {
		return nil, Stub{}
	}
	return e, e.Tickets[slices.IndexFunc(e.Tickets, func(s Stub) bool {
		return s.ID == ticket || ticket == "" && slices.Contains(s.Players, player)
	})]
}

// Started returns the outcome that is a match, or nil.
func (l *Ledger) Started(match string) *Ended { return l.outcomes.lookUp(ofMatch, match).unpack() }

// IsUndelivered reports whether a match's allocation has yet to be stored for its fleet.
func (l *Ledger) IsUndelivered(match string) bool { return l.outcomes.undelivered[match] != nil }

// Undelivered returns every match for which that is so, oldest first.
func (l *Ledger) Undelivered() (matches []*Ended) {
	byAge := func(a, b *outcome) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.match.ID, b.match.ID)) }
	for _, kept := range slices.SortedFunc(maps.Values(l.outcomes.undelivered), byAge) {
		matches = append(matches, kept.unpack())
	}
	return matches
}

// NextExpiry returns when Expire next has an outcome to forget.
func (l *Ledger) NextExpiry() time.Duration { return l.outcomes.nextForgotten() }

// Expire forgets at most so many of the outcomes that have been kept long enough.
// A match whose fleet has not been told goes to the back, and is kept as long again.
func (l *Ledger) Expire(now time.Duration, most int) {
	for ; most > 0 && l.outcomes.nextForgotten() <= now; most-- {
		if old := l.outcomes.forgetOldest(); old.Undelivered {
			e := old.unpack()
			e.Grace = now - e.At
			l.outcomes.keep(e)
		}
	}
}

// WasAway keeps every outcome for so much longer, since nobody could ask for it.
func (l *Ledger) WasAway(d time.Duration) { l.outcomes.away += d }

func (o *outcomes) add(e *Ended) {
	// Only a checkpoint restates outcomes, which may be here already or be older than ones that are.
	restated := e.At <= o.latest
	if restated && o.endedSince(ofTicket, e.Tickets[0].ID, e.At) {
		return
	}
	o.latest = max(o.latest, e.At)
	o.keep(e)
}

func (o *outcomes) keep(e *Ended) {
	kept, serial := o.pack(e), uint32(o.first+len(o.kept))
	o.kept, o.tickets = append(o.kept, kept), o.tickets+len(e.Tickets)
	if e.Undelivered {
		o.undelivered[e.Match.ID] = kept
	}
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

// nextForgotten returns when the first outcome may go.
func (o *outcomes) nextForgotten() time.Duration {
	if len(o.kept) == 0 {
		return alarm.Never
	}
	return o.kept[0].At + o.grace(o.kept[0]) + api.OutcomeKept
}

func (o *outcomes) grace(kept *outcome) time.Duration { return o.away - kept.away }

func (o *outcomes) forgetOldest() *outcome {
	oldest := o.kept[0]
	o.tickets -= oldest.tickets
	o.kept[0], o.kept, o.first = nil, o.kept[1:], o.first+1
	switch {
	case len(o.kept) == 0:
		o.kept, o.earlier, o.recent, o.recentFrom = nil, nil, new(index), o.first
	case o.first >= o.recentFrom:
		o.earlier, o.recent, o.recentFrom = o.recent, new(index), o.first+len(o.kept)
	}
	return oldest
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
		codec.Text(c, &s.Queue)
	})
	codec.List(c, &kept.match.Teams, func(c *codec.Codec, team *[]model.Seat) {
		codec.List(c, team, func(c *codec.Codec, s *model.Seat) {
			codec.Text(c, &s.Player)
			codec.Text(c, &s.Role)
			codec.Integer(c, &s.Ping)
			codec.Integer(c, &s.Best)
		})
	})
}
