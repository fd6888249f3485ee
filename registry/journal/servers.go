package journal

import (
	"maps"
	"slices"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
)

func move(c *codec, m *registry.Move) {
	serverSeat(c, &m.Seat)
	text(c, &m.From)
	text(c, &m.To)
	text(c, &m.Address)
	text(c, &m.Token)
	integer(c, &m.Zone.Column)
	integer(c, &m.Zone.Row)
}

func serverSeat(c *codec, s *api.Seat) {
	text(c, &s.Player)
	text(c, &s.Party)
	integer(c, &s.Team)
	text(c, &s.Role)
	integer(c, &s.Since)
	named(c, &s.Pings, float)
	float(c, &s.Skill)
	integer(c, &s.League)
	named(c, &s.Attributes, text[string])
	texts(c, &s.CrossPlay)
	texts(c, &s.Avoid)
}

// named codes a map as its sorted keys, and then their values.
func named[M ~map[string]V, V any](c *codec, m *M, code func(*codec, *V)) {
	names := slices.Sorted(maps.Keys(*m))
	if texts(c, &names); c.reading && len(names) > 0 {
		*m = make(M, len(names))
	}
	for _, name := range names {
		value := (*m)[name]
		if code(c, &value); c.reading {
			(*m)[name] = value
		}
	}
}
