package ledger

import (
	"slices"
	"time"

	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/model"
)

// Queued puts a ticket in the queue, or changes it.
type Queued struct {
	Ticket   string
	Pool     model.PoolKey
	Arrived  time.Duration
	Members  []model.Member
	Also     []model.Alternative
	Attempts int           // how many of its matches the fleets have turned down
	Credit   time.Duration // of waiting, beside that since it arrived
	ReadyIn  time.Duration // from its arrival to when its players want to play
	Unnamed  bool          // its players gave it no key, and so must be told of its end: see [Told]

	// Hastened is when a renewal brought ReadyIn forward, if this record is of that. It is for the trace, and is not stored.
	Hastened time.Duration
}

func (r *Queued) code(c *codec.Codec) {
	codec.Text(c, &r.Ticket)
	r.Pool.Code(c)
	codec.Integer(c, &r.Arrived)
	codec.List(c, &r.Members, model.CodeMember)
	codec.Integer(c, &r.Attempts)
	codec.Added(c, func() {
		codec.List(c, &r.Also, model.CodeAlternative)
		codec.Flag(c, &r.Unnamed)
		codec.Integer(c, &r.Credit)
		codec.Integer(c, &r.ReadyIn)
	})
}

func (r *Queued) applyTo(l *Ledger) {
	t := l.Ticket(r.Ticket)
	if t == nil {
		t = &Ticket{id: r.Ticket}
		l.tickets.add(t)
	} else {
		l.tickets.unlistPlayers(t)
	}
	t.origin, t.arrived, t.attempts = l.numbering.originOf(r.Pool), r.Arrived, uint8(r.Attempts)
	t.unnamed, t.credit, t.readyIn = r.Unnamed, int32(r.Credit.Milliseconds()), int32(r.ReadyIn.Milliseconds())
	l.lastArrival = max(l.lastArrival, r.Arrived)
	if r.Also != nil || t.extra != nil {
		t.edit().also = r.Also
	}
	t.setMembers(r.Members)
	l.tickets.listPlayers(t)
}

// Held notes a request whose reply waits for a ticket to end.
type Held struct {
	Ticket string
	Inbox  string
	Since  time.Duration
	Until  time.Duration
	Member int // which of the ticket's asked, counted from 1; zero if that is not known
	// Dropped says that the request's sender went away, and that no other is held.
	Dropped bool
}

func (r *Held) code(c *codec.Codec) {
	codec.Text(c, &r.Ticket)
	codec.Text(c, &r.Inbox)
	codec.Integer(c, &r.Since)
	codec.Integer(c, &r.Until)
	codec.Added(c, func() {
		codec.Integer(c, &r.Member)
		codec.Flag(c, &r.Dropped)
	})
}

func (r *Held) applyTo(l *Ledger) {
	// An unknown ticket is one that the checkpoint has yet to restate.
	if t := l.Ticket(r.Ticket); t != nil {
		t.hold(r)
	}
}

// Proposed sets tickets aside for a match that its players or its fleet have
// yet to agree to.
type Proposed struct {
	Match    *model.Match
	Tickets  []string
	Accepted []string // the players who have accepted, of those tickets
	Unready  []string // the tickets yet to accept; with none, the fleet is being asked
	Offers   []string // what each of Tickets knows its ready check by; with none, the match's id
}

func (r *Proposed) code(c *codec.Codec) {
	codec.Optional(c, &r.Match, model.CodeMatch)
	codec.Texts(c, &r.Tickets)
	codec.Texts(c, &r.Unready)
	codec.Added(c, func() {
		codec.Texts(c, &r.Accepted)
		codec.Texts(c, &r.Offers)
	})
}

// OfferTo returns the id by which one of its tickets accepts the match.
func (r *Proposed) OfferTo(ticket string) string {
	if i := slices.Index(r.Tickets, ticket); i < len(r.Offers) {
		return r.Offers[i]
	}
	return r.Match.ID
}

func (r *Proposed) applyTo(l *Ledger) { l.proposals[r.Match.ID] = r }

// Dissolved puts the tickets of a proposed match back in the queue.
type Dissolved struct{ Match string }

func (r *Dissolved) code(c *codec.Codec) {
	codec.Text(c, &r.Match)
	codec.Room(c)
}

func (r *Dissolved) applyTo(l *Ledger) { delete(l.proposals, r.Match) }
