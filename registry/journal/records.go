package journal

import (
	"fmt"

	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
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

	// The first release knows none from here on, so each is wrapped as an addendum is.
	recent
	cooled
	finished
	logged
	published
	unseated
)

func (k kind) blank() ledger.Record {
	switch k {
	case numbered:
		return new(ledger.Numbered)
	case queued:
		return new(ledger.Queued)
	case held:
		return new(ledger.Held)
	case proposed:
		return new(ledger.Proposed)
	case dissolved:
		return new(ledger.Dissolved)
	case ended:
		return new(ledger.Ended)
	case delivered:
		return new(ledger.Delivered)
	case drained:
		return new(ledger.Drained)
	case remembered:
		return new(ledger.Remembered)
	case reserved:
		return new(ledger.Reserved)
	case released:
		return new(ledger.Released)
	case migrated:
		return new(ledger.Migrated)
	case recent:
		return new(ledger.Recent)
	case cooled:
		return new(ledger.Cooldown)
	case finished:
		return new(ledger.Finished)
	case logged:
		return new(ledger.Logged)
	case published:
		return new(ledger.Published)
	case unseated:
		return new(ledger.Unseated)
	}
	return nil
}

// begin writes a record's kind. A reader has taken it already, to make the blank.
func begin(c *codec.Codec, k kind) {
	if !c.Reading {
		codec.Integer(c, &k)
	}
}

func codeRecord(c *codec.Codec, record ledger.Record) {
	switch r := record.(type) {
	case *ledger.Numbered:
		begin(c, numbered)
		codec.Texts(c, &r.Datacenters)
	case *ledger.Queued:
		begin(c, queued)
		codec.Text(c, &r.Ticket)
		poolKey(c, &r.Pool)
		codec.Integer(c, &r.Arrived)
		codec.List(c, &r.Members, member)
		codec.Integer(c, &r.Attempts)
	case *ledger.Held:
		begin(c, held)
		codec.Text(c, &r.Ticket)
		codec.Text(c, &r.Inbox)
		codec.Integer(c, &r.Since)
		codec.Integer(c, &r.Until)
	case *ledger.Proposed:
		begin(c, proposed)
		codec.Optional(c, &r.Match, match)
		codec.Texts(c, &r.Tickets)
		codec.Texts(c, &r.Unready)
	case *ledger.Dissolved:
		begin(c, dissolved)
		codec.Text(c, &r.Match)
	case *ledger.Ended:
		begin(c, ended)
		outcome(c, r)
	case *ledger.Delivered:
		begin(c, delivered)
		codec.Text(c, &r.Match)
	case *ledger.Drained:
		begin(c, drained)
		codec.Text(c, &r.Drain.Datacenter)
		codec.Text(c, &r.Drain.Queue)
		codec.Text(c, &r.Drain.Version)
		codec.Flag(c, &r.Undo)
	case *ledger.Remembered:
		begin(c, remembered)
		poolKey(c, &r.Pool)
		history(c, &r.History)
	case *ledger.Reserved:
		begin(c, reserved)
		codec.Text(c, &r.Queue)
		codec.Text(c, &r.Server)
		codec.Text(c, &r.Datacenter)
		serverSeat(c, &r.Seat)
	case *ledger.Released:
		begin(c, released)
		codec.Text(c, &r.Queue)
		codec.Text(c, &r.Player)
	case *ledger.Migrated:
		begin(c, migrated)
		codec.Text(c, &r.Queue)
		codec.Text(c, &r.ID)
		codec.Integer(c, &r.Phase)
		codec.List(c, &r.Moves, move)
	case *ledger.Recent:
		begin(c, recent)
		outcome(c, &r.Ended)
	case *ledger.Cooldown:
		begin(c, cooled)
		codec.Text(c, &r.Queue)
		codec.Text(c, &r.Player)
		codec.Integer(c, &r.At)
		codec.Integer(c, &r.For)
		codec.Integer(c, &r.Forgiven)
	case *ledger.Finished:
		begin(c, finished)
		codec.Text(c, &r.Queue)
		codec.Text(c, &r.Match)
		codec.Texts(c, &r.Players)
	case *ledger.Logged:
		begin(c, logged)
		codec.Integer(c, &r.Serial)
		codec.Text(c, &r.Queue)
		codec.Text(c, &r.ID)
		codec.Text(c, &r.Event)
	case *ledger.Published:
		begin(c, published)
		codec.Integer(c, &r.Through)
	case *ledger.Unseated:
		begin(c, unseated)
		codec.Text(c, &r.Ticket)
		codec.Integer(c, &r.Ended)
		codec.Text(c, &r.Reason)
	default:
		panic(fmt.Sprintf("journal: no format for %T", record))
	}
}

func outcome(c *codec.Codec, r *ledger.Ended) {
	codec.Integer(c, &r.At)
	codec.Text(c, &r.Queue)
	codec.Text(c, &r.State)
	codec.Text(c, &r.Reason)
	codec.List(c, &r.Tickets, summary)
	codec.Optional(c, &r.Match, match)
	codec.Flag(c, &r.Undelivered)
	codec.Integer(c, &r.Grace)
}

func poolKey(c *codec.Codec, k *model.PoolKey) {
	codec.Text(c, &k.Queue)
	codec.Text(c, &k.Version)
}

func member(c *codec.Codec, m *model.Member) {
	codec.Text(c, &m.ID)
	codec.Float(c, &m.Skill)
	codec.Pings(c, &m.Pings)
	codec.Optional(c, &m.Details, details)
}

func details(c *codec.Codec, w *model.Details) {
	codec.Texts(c, &w.Roles)
	codec.List(c, &w.Attributes, attribute)
	codec.Texts(c, &w.CrossPlay)
	codec.Texts(c, &w.Avoid)
	codec.Texts(c, &w.Friends)
	codec.Integer(c, &w.League)
}

func attribute(c *codec.Codec, a *model.Attribute) {
	codec.Text(c, &a.Name)
	codec.Text(c, &a.Value)
}

func summary(c *codec.Codec, s *ledger.TicketSummary) {
	codec.Text(c, &s.ID)
	codec.Integer(c, &s.Arrived)
	codec.Texts(c, &s.Players)
}

func match(c *codec.Codec, m *model.Match) {
	codec.Text(c, &m.ID)
	poolKey(c, &m.Pool)
	codec.Text(c, &m.Datacenter)
	codec.List(c, &m.Teams, func(c *codec.Codec, team *[]model.Seat) { codec.List(c, team, seat) })
	codec.Text(c, &m.Address)
	codec.Text(c, &m.Server)
	codec.Text(c, &m.Secret)
	codec.Flag(c, &m.Running)
}

func seat(c *codec.Codec, s *model.Seat) {
	codec.Text(c, &s.Player)
	codec.Text(c, &s.Role)
	codec.Integer(c, &s.Ping)
	codec.Integer(c, &s.Best)
}

func history(c *codec.Codec, h *runoff.History) {
	codec.Integer(c, &h.Since)
	codec.Integer(c, &h.Until)
	codec.List(c, &h.Arrivals, func(c *codec.Codec, a *runoff.Arrival) {
		codec.Integer(c, &a.At)
		codec.Integer(c, &a.Seats)
		codec.Float(c, &a.Skill)
		codec.Integer(c, &a.League)
		codec.Integer(c, &a.Circle)
		codec.Pings(c, &a.Pings)
	})
}
