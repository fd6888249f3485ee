package journal

import (
	"slices"
	"strings"

	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry"
)

// An addendum holds the fields that a record has gained since format 1. It follows
// the record, and is left out if they are all empty.
//
// To the first release it looks like the dissolving of a match that was never
// proposed, which changes nothing. So old and new processes can follow one another
// through an upgrade, and an old one loses only what it has no use for.
//
// Fields are only ever added at an addendum's end. A reader ignores those that it
// does not know, and takes those that are missing as empty.
const addendumMark = "\x00\x01" // no match's id begins so; the second byte is a version

func appendAddendum(c *codec.Codec, record registry.Record) {
	start := len(c.Data)
	codeAddendum(c, record)
	fields := c.Data[start:]
	c.Data = c.Data[:start]
	if slices.ContainsFunc(fields, func(b byte) bool { return b != 0 }) {
		codeRecord(c, &registry.Dissolved{Match: addendumMark + string(fields)})
	}
}

// readAddendum reports whether a record is the addendum of the one before it, which it then completes.
func readAddendum(record, before registry.Record) bool {
	d, ok := record.(*registry.Dissolved)
	if ok = ok && strings.HasPrefix(d.Match, addendumMark); ok {
		codeAddendum(&codec.Codec{Data: []byte(d.Match[len(addendumMark):]), Reading: true}, before)
	}
	return ok
}

// codeAddendum must write nothing but zeros for fields that are empty.
func codeAddendum(c *codec.Codec, record registry.Record) {
	switch r := record.(type) {
	case *registry.Queued:
		codec.List(c, &r.Also, alternative)
	case *registry.Proposed:
		matchAddendum(c, r.Match)
	case *registry.Ended:
		for i := range r.Tickets {
			codec.Text(c, &r.Tickets[i].Queue)
		}
		matchAddendum(c, r.Match)
	case *registry.Remembered:
		for i := range r.History.Arrivals {
			codec.Integer(c, &r.History.Arrivals[i].Entries)
		}
	}
}

func matchAddendum(c *codec.Codec, m *registry.Match) {
	if m != nil {
		codec.List(c, &m.Attributes, attribute)
	}
}

func alternative(c *codec.Codec, a *registry.Alternative) {
	codec.Text(c, &a.Queue)
	codec.List(c, &a.Standings, func(c *codec.Codec, s *registry.Standing) {
		codec.Float(c, &s.Skill)
		codec.Integer(c, &s.League)
	})
}
