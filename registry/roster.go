package registry

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/seats"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff/lineup"
)

// These bound a seat, so that orders and journal records fit in a message.
const (
	seatPings      = 32
	seatAvoidBytes = 2 << 10
)

// seated returns one of a ticket's players as a server will know them.
func (q *queue) seated(t *ticket, place Seat, team int, now time.Duration) seats.Player {
	i := slices.IndexFunc(t.Players, func(p lineup.Player) bool { return p.ID == place.Player })
	p := seats.Player{Player: t.Players[i], Team: team, Role: q.role(place.Role), Since: now.Truncate(time.Millisecond)}
	if len(t.Players) > 1 {
		p.Party = t.ID
	}
	if q.Running.World != nil {
		p.Pings = t.member(i).Pings
	}
	return p
}

// role returns a role's index, or [seats.NoRole].
func (q *Queue) role(name string) int {
	if q.Rules.Lineup.Roles == nil {
		return seats.NoRole
	}
	return slices.IndexFunc(q.Rules.Lineup.Roles.Roles, func(role lineup.Role) bool { return strings.EqualFold(role.Name, name) })
}

// seat puts a player in terms of names, for their server and for the journal.
func (c *Config) seat(q *Queue, p *seats.Player) api.Seat {
	rules := &q.Rules.Lineup
	seat := api.Seat{Player: p.ID, Party: p.Party, Team: p.Team, Since: p.Since.Milliseconds(), Skill: p.Skill, Pings: c.nearest(p.Pings, q.Rules.MaxPing)}
	if p.Role != seats.NoRole {
		seat.Role = rules.Roles.Roles[p.Role].Name
	}
	if p.Traits == nil {
		return seat
	}
	seat.League, seat.Avoid = p.Traits.League, p.Traits.Avoid
	for i, bytes := 0, 0; i < len(seat.Avoid); i++ {
		encoded, _ := json.Marshal(seat.Avoid[i]) // a string always encodes, at up to six times its length
		if bytes += len(encoded); bytes > seatAvoidBytes {
			seat.Avoid = seat.Avoid[:i]
		}
	}
	for i, attribute := range p.Traits.Attributes {
		if put(&seat.Attributes, rules.Attributes[i], attribute.Value); attribute.CrossPlay {
			seat.CrossPlay = append(seat.CrossPlay, rules.Attributes[i])
		}
	}
	return seat
}

// nearest names the best of the pings that are within a limit.
func (c *Config) nearest(pings datacenter.Pings, limit datacenter.Ping) map[string]float64 {
	if len(pings) == 0 {
		return nil
	}
	if len(pings) > seatPings {
		limit = min(limit, slices.Sorted(slices.Values(pings))[seatPings-1])
	}
	named := make(map[string]float64, min(len(pings), seatPings))
	for id, ping := range pings {
		if ping <= limit && len(named) < seatPings {
			named[c.Directory.Name(datacenter.ID(id))] = ping.Milliseconds()
		}
	}
	return named
}

// player checks a seat, and undoes [Config.seat].
func (c *Config) player(q *Queue, seat *api.Seat) (seats.Player, *api.Error) {
	rules := &q.Rules.Lineup
	p := seats.Player{
		Player: lineup.Player{ID: seat.Player, Skill: seat.Skill},
		Party:  seat.Party, Team: seat.Team, Role: q.role(seat.Role), Since: time.Duration(seat.Since) * time.Millisecond,
	}
	var check checker
	check.required("player", seat.Player)
	check.text("party", seat.Party)
	check.between("team", float64(seat.Team), 0, float64(rules.Teams-1))
	check.between("since", float64(seat.Since), 0, float64(math.MaxInt64/2/time.Millisecond))
	check.between("skill", seat.Skill, -api.MaxSkill, api.MaxSkill)
	check.texts("avoid", seat.Avoid)
	check.attributes(seat.Attributes)
	if rules.Roles != nil && p.Role == seats.NoRole {
		check.failf("role", "must be one of %s, not %.64q", listed(roleNames(rules.Roles)), seat.Role)
	}

	if len(seat.Pings) > 0 && q.Running.World != nil {
		p.Pings = datacenter.NoPings(c.Directory.Len())
		for name, ms := range seat.Pings {
			check.between("pings", ms, 0, api.MaxPing)
			if id, ok := c.Directory.Find(name); ok && check.err == nil {
				p.Pings[id] = min(p.Pings[id], datacenter.PingOf(ms))
			}
		}
	}
	if len(seat.Attributes)+len(seat.Avoid) > 0 || seat.League != 0 {
		wishes := &Wishes{CrossPlay: seat.CrossPlay, Avoid: seat.Avoid, League: seat.League}
		for _, name := range slices.Sorted(maps.Keys(seat.Attributes)) {
			wishes.Attributes = append(wishes.Attributes, Attribute{name, seat.Attributes[name]})
		}
		p.Traits, _ = q.traits(wishes) // only roles can be at fault
	}
	return p, check.err
}

func (c *Config) players(q *Queue, field string, listed []api.Seat) ([]seats.Player, *api.Error) {
	if len(listed) > seats.MaxRoster {
		return nil, api.ErrBadRequest.Errorf("has more than %d entries", seats.MaxRoster).In(field)
	}
	players := make([]seats.Player, len(listed))
	for i := range listed {
		var err *api.Error
		if players[i], err = c.player(q, &listed[i]); err != nil {
			place := fmt.Sprintf("%s[%d].", field, i)
			return nil, &api.Error{Code: err.Code, Field: place + err.Field, Message: place + err.Message}
		}
	}
	return players, nil
}

func put[M ~map[string]V, V any](m *M, key string, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}
