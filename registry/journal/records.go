package journal

import (
	"fmt"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/runoff"
)

// A kind precedes each record. The numbers are stored, so they never change.
type kind uint8

const (
	endOfRecords kind = iota
	numbered
	queued
	held
	proposed
	dissolved
	ended
	delivered
	drained
	remembered
	reserved
	released
	migrated
)

func (k kind) blank() registry.Record {
	switch k {
	case numbered:
		return new(registry.Numbered)
	case queued:
		return new(registry.Queued)
	case held:
		return new(registry.Held)
	case proposed:
		return new(registry.Proposed)
	case dissolved:
		return new(registry.Dissolved)
	case ended:
		return new(registry.Ended)
	case delivered:
		return new(registry.Delivered)
	case drained:
		return new(registry.Drained)
	case remembered:
		return new(registry.Remembered)
	case reserved:
		return new(registry.Reserved)
	case released:
		return new(registry.Released)
	case migrated:
		return new(registry.Migrated)
	}
	return nil
}

// begin writes a record's kind. A reader has taken it already, to make the blank.
func (c *codec) begin(k kind) {
	if !c.reading {
		integer(c, &k)
	}
}

func codeRecord(c *codec, record registry.Record) {
	switch r := record.(type) {
	case *registry.Numbered:
		c.begin(numbered)
		texts(c, &r.Datacenters)
	case *registry.Queued:
		c.begin(queued)
		text(c, &r.Ticket)
		poolKey(c, &r.Pool)
		integer(c, &r.Arrived)
		list(c, &r.Members, member)
		integer(c, &r.Attempts)
	case *registry.Held:
		c.begin(held)
		text(c, &r.Ticket)
		text(c, &r.Inbox)
		integer(c, &r.Since)
		integer(c, &r.Until)
	case *registry.Proposed:
		c.begin(proposed)
		optional(c, &r.Match, match)
		texts(c, &r.Tickets)
		texts(c, &r.Unready)
	case *registry.Dissolved:
		c.begin(dissolved)
		text(c, &r.Match)
	case *registry.Ended:
		c.begin(ended)
		integer(c, &r.At)
		text(c, &r.Queue)
		text(c, &r.State)
		text(c, &r.Reason)
		list(c, &r.Tickets, stub)
		optional(c, &r.Match, match)
		flag(c, &r.Undelivered)
	case *registry.Delivered:
		c.begin(delivered)
		text(c, &r.Match)
	case *registry.Drained:
		c.begin(drained)
		text(c, &r.Drain.Datacenter)
		text(c, &r.Drain.Queue)
		text(c, &r.Drain.Version)
		flag(c, &r.Undo)
	case *registry.Remembered:
		c.begin(remembered)
		poolKey(c, &r.Pool)
		history(c, &r.History)
	case *registry.Reserved:
		c.begin(reserved)
		text(c, &r.Queue)
		text(c, &r.Server)
		text(c, &r.Datacenter)
		serverSeat(c, &r.Seat)
	case *registry.Released:
		c.begin(released)
		text(c, &r.Queue)
		text(c, &r.Player)
	case *registry.Migrated:
		c.begin(migrated)
		text(c, &r.Queue)
		text(c, &r.ID)
		integer(c, &r.Phase)
		list(c, &r.Moves, move)
	default:
		panic(fmt.Sprintf("journal: no format for %T", record))
	}
}

func poolKey(c *codec, k *registry.PoolKey) {
	text(c, &k.Queue)
	text(c, &k.Version)
}

func member(c *codec, m *registry.Member) {
	text(c, &m.ID)
	float(c, &m.Skill)
	pings(c, &m.Pings)
	optional(c, &m.Wishes, wishes)
}

func wishes(c *codec, w *registry.Wishes) {
	texts(c, &w.Roles)
	list(c, &w.Attributes, func(c *codec, a *registry.Attribute) {
		text(c, &a.Name)
		text(c, &a.Value)
	})
	texts(c, &w.CrossPlay)
	texts(c, &w.Avoid)
	texts(c, &w.Friends)
	integer(c, &w.League)
}

func stub(c *codec, s *registry.Stub) {
	text(c, &s.ID)
	integer(c, &s.Arrived)
	texts(c, &s.Players)
}

func match(c *codec, m *registry.Match) {
	text(c, &m.ID)
	poolKey(c, &m.Pool)
	text(c, &m.Datacenter)
	list(c, &m.Teams, func(c *codec, team *[]registry.Seat) { list(c, team, seat) })
	text(c, &m.Address)
	text(c, &m.Server)
	text(c, &m.Secret)
	flag(c, &m.Running)
}

func seat(c *codec, s *registry.Seat) {
	text(c, &s.Player)
	text(c, &s.Role)
	integer(c, &s.Ping)
	integer(c, &s.Best)
}

func history(c *codec, h *runoff.History) {
	integer(c, &h.Since)
	integer(c, &h.Until)
	list(c, &h.Arrivals, func(c *codec, a *runoff.Arrival) {
		integer(c, &a.At)
		integer(c, &a.Seats)
		float(c, &a.Skill)
		integer(c, &a.League)
		integer(c, &a.Circle)
		pings(c, &a.Pings)
	})
}
