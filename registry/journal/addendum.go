package journal

import (
	"slices"

	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// An addendum holds what the journal has gained since format 1: the new fields of
// the record before it, or a whole record of a new kind.
//
// To the first release it looks like the dissolving of a match that was never
// proposed, which changes nothing. So old and new processes can follow one another
// through an upgrade, and an old one loses only what it has no use for.
//
// Fields are only ever added at an addendum's end. A reader ignores the fields and
// kinds that it does not know, and takes fields that are missing as empty.
const (
	// No match's id begins with a zero.
	newFields = "\x00\x01"
	newRecord = "\x00\x02"
)

// appendRecord writes a record, and an addendum if it needs one.
func appendRecord(c *codec.Codec, record ledger.Record) {
	start := len(c.Data)
	codeRecord(c, record)
	end := len(c.Data)
	codeAddendum(c, record)

	var k kind
	codec.Integer(&codec.Codec{Data: c.Data[start:], Reading: true}, &k)
	mark := newFields
	// The first release would read the drain of a host as that of the version "".
	if d, isDrain := record.(*ledger.Drained); k > migrated || isDrain && d.Drain.Host != "" {
		mark, end = newRecord, start
	}
	added := c.Data[end:]
	if !slices.ContainsFunc(added, func(b byte) bool { return b != 0 }) {
		c.Data = c.Data[:end]
		return
	}
	// With this before them, the added bytes read as the Match of a Dissolved.
	wrapper := codec.Codec{Data: make([]byte, 0, 16)}
	begin(&wrapper, dissolved)
	wrapper.Length(len(mark) + len(added))
	c.Data = slices.Insert(c.Data, end, append(wrapper.Data, mark...)...)
}

// addRecord adds one that has been read to those before it, and unwraps it if it is an addendum.
func addRecord(records []ledger.Record, record ledger.Record) []ledger.Record {
	d, ok := record.(*ledger.Dissolved)
	if !ok || len(d.Match) < len(newFields) || d.Match[0] != 0 {
		return append(records, record)
	}
	mark, c := d.Match[:len(newFields)], &codec.Codec{Data: []byte(d.Match[len(newFields):]), Reading: true}
	if mark == newFields && len(records) > 0 {
		codeAddendum(c, records[len(records)-1])
	}
	if mark == newRecord {
		var k kind
		codec.Integer(c, &k)
		if record := k.blank(); record != nil {
			codeRecord(c, record)
			codeAddendum(c, record)
			return append(records, record)
		}
	}
	return records
}

// codeAddendum must write nothing but zeros for fields that are empty.
func codeAddendum(c *codec.Codec, record ledger.Record) {
	switch r := record.(type) {
	case *ledger.Queued:
		codec.List(c, &r.Also, alternative)
		teamDetails(c, r.Members)
		for i := range r.Members {
			memberData(c, &r.Members[i])
		}
		destination(c, r.Members)
	case *ledger.Proposed:
		matchAddendum(c, r.Match)
		codec.Texts(c, &r.Accepted)
		bots(c, r.Match)
		hosting(c, r.Match)
	case *ledger.Drained:
		codec.Text(c, &r.Drain.Host)
	case *ledger.Recent:
		codeAddendum(c, &r.Ended)
	case *ledger.Ended:
		for i := range r.Tickets {
			codec.Text(c, &r.Tickets[i].Queue)
		}
		matchAddendum(c, r.Match)
		codec.Integer(c, &r.Recall)
		bots(c, r.Match)
		codec.List(c, &r.Profiles, profile)
		codec.Flag(c, &r.Over)
		hosting(c, r.Match)
	case *ledger.Reserved:
		codec.Text(c, &r.Ticket)
		codec.Integer(c, &r.Waited)
		profile(c, &r.Profile)
		codec.List(c, &r.Played, attribute)
		codec.Text(c, &r.Code)
		seatData(c, &r.Seat)
	case *ledger.Migrated:
		for i := range r.Moves {
			seatData(c, &r.Moves[i].Seat)
		}
	case *ledger.Remembered:
		for i := range r.History.Arrivals {
			codec.Integer(c, &r.History.Arrivals[i].Entries)
		}
	}
}

func matchAddendum(c *codec.Codec, m *model.Match) {
	if m != nil {
		codec.List(c, &m.Attributes, attribute)
	}
}

func hosting(c *codec.Codec, m *model.Match) {
	if m != nil {
		codec.Text(c, &m.Kind)
		codec.Text(c, &m.Host)
		codec.Text(c, &m.Code)
	}
}

func teamDetails(c *codec.Codec, members []model.Member) {
	var w model.Details
	if len(members) > 0 && members[0].Details != nil {
		w = *members[0].Details
	}
	codec.List(c, &w.Sides, codec.Integer[int])
	codec.Flag(c, &w.NoFill)
	if c.Reading && len(members) > 0 && (len(w.Sides) > 0 || w.NoFill) {
		*members[0].EditDetails() = w
	}
}

func destination(c *codec.Codec, members []model.Member) {
	var w model.Details
	if len(members) > 0 && members[0].Details != nil {
		w = *members[0].Details
	}
	codec.Optional(c, &w.Join, func(c *codec.Codec, j *api.Join) {
		codec.Text(c, &j.Server)
		codec.Text(c, &j.Player)
		codec.Text(c, &j.Code)
		codec.Flag(c, &j.Create)
	})
	codec.Optional(c, &w.Position, func(c *codec.Codec, p *zones.Point) {
		codec.Float(c, &p.X)
		codec.Float(c, &p.Y)
	})
	if c.Reading && len(members) > 0 && (w.Join != nil || w.Position != nil) {
		*members[0].EditDetails() = w
	}
}

func seatData(c *codec.Codec, s *api.Seat) {
	data := string(s.Data)
	codec.Text(c, &data)
	if c.Reading && data != "" {
		s.Data = []byte(data)
	}
}

func bots(c *codec.Codec, m *model.Match) {
	if m != nil {
		codec.List(c, &m.Bots, func(c *codec.Codec, b *api.Bot) {
			codec.Integer(c, &b.Team)
			codec.Text(c, &b.Role)
			codec.Optional(c, &b.Skill, codec.Float)
		})
	}
}

func alternative(c *codec.Codec, a *model.Alternative) {
	codec.Text(c, &a.Queue)
	codec.List(c, &a.Strengths, func(c *codec.Codec, s *model.Strength) {
		codec.Float(c, &s.Skill)
		codec.Integer(c, &s.League)
	})
}

func memberData(c *codec.Codec, m *model.Member) {
	details := m.Details
	if details == nil { // and so it has no data
		details = new(model.Details)
	}
	codec.Text(c, &details.Data)
}

func profile(c *codec.Codec, p *ledger.Profile) {
	codec.Text(c, &p.Player)
	codec.Optional(c, &p.Skill, codec.Float)
	codec.List(c, &p.Attributes, attribute)
	codec.Text(c, &p.Data)
}
