package journal

import (
	"maps"
	"slices"

	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
)

func move(c *codec.Codec, m *ledger.Move) {
	serverSeat(c, &m.Seat)
	codec.Text(c, &m.From)
	codec.Text(c, &m.To)
	codec.Text(c, &m.Address)
	codec.Text(c, &m.Token)
	codec.Integer(c, &m.Zone.Column)
	codec.Integer(c, &m.Zone.Row)
}

func serverSeat(c *codec.Codec, s *api.Seat) {
	codec.Text(c, &s.Player)
	codec.Text(c, &s.Party)
	codec.Integer(c, &s.Team)
	codec.Text(c, &s.Role)
	codec.Integer(c, &s.Since)
	named(c, &s.Pings, codec.Float)
	codec.Float(c, &s.Skill)
	codec.Integer(c, &s.League)
	named(c, &s.Attributes, codec.Text[string])
	codec.Texts(c, &s.CrossPlay)
	codec.Texts(c, &s.Avoid)
}

// named codes a map as its sorted keys, and then their values.
func named[M ~map[string]V, V any](c *codec.Codec, m *M, code func(*codec.Codec, *V)) {
	names := slices.Sorted(maps.Keys(*m))
	codec.Texts(c, &names)
	if c.Reading && len(names) > 0 {
		*m = make(M, len(names))
	}
	for _, name := range names {
		value := (*m)[name]
		code(c, &value)
		if c.Reading {
			(*m)[name] = value
		}
	}
}
