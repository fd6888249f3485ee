package model

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff/lineup"
)

// seatPings bounds a seat, so that orders and journal records fit in a message.
const seatPings = 32

// SeatOf puts a player in terms of names, for their server and for the journal.
func SeatOf(known *datacenter.Directory, q *Queue, p *seats.Player) api.Seat {
	rules := &q.Rules.Lineup
	seat := api.Seat{Player: p.ID, Party: p.Party, Team: p.Team, Since: p.Since.Milliseconds(), Skill: p.Skill, Pings: nearest(known, p.Pings, q.Rules.MaxPing)}
	if p.Data != "" {
		seat.Data = json.RawMessage(p.Data)
	}
	if p.Role != seats.NoRole {
		seat.Role = rules.Roles.Roles[p.Role].Name
	}
	if p.Traits == nil {
		return seat
	}
	seat.League, seat.Avoid = p.Traits.League, p.Traits.Avoid
	for i, bytes := 0, 0; i < len(seat.Avoid); i++ { // a server may report a longer list than a ticket can have
		if bytes += jsonSize(seat.Avoid[i]); bytes > q.seatAvoidBytes() {
			seat.Avoid = seat.Avoid[:i]
		}
	}
	if len(p.Traits.Attributes) > 0 {
		seat.Attributes = api.Attributes{}
	}
	for i, attribute := range p.Traits.Attributes {
		seat.Attributes[rules.Attributes[i]] = attribute.Value
		if attribute.CrossPlay {
			seat.CrossPlay = append(seat.CrossPlay, rules.Attributes[i])
		}
	}
	return seat
}

// nearest names the best of the pings that are within a limit.
func nearest(known *datacenter.Directory, pings datacenter.Pings, limit datacenter.Ping) map[string]float64 {
	if len(pings) == 0 {
		return nil
	}
	if len(pings) > seatPings {
		limit = min(limit, slices.Sorted(slices.Values(pings))[seatPings-1])
	}
	named := make(map[string]float64, min(len(pings), seatPings))
	for id, ping := range pings {
		if ping <= limit && len(named) < seatPings {
			named[known.Name(datacenter.ID(id))] = ping.Milliseconds()
		}
	}
	return named
}

// PlayerOf undoes [SeatOf]. It refuses a team or a role that the queue lacks.
func PlayerOf(known *datacenter.Directory, q *Queue, seat *api.Seat) (seats.Player, *api.Error) {
	rules := &q.Rules.Lineup
	p := seats.Player{
		Player: lineup.Player{ID: seat.Player, Skill: seat.Skill},
		Party:  seat.Party, Team: seat.Team, Role: q.RoleIndex(seat.Role), Since: time.Duration(seat.Since) * time.Millisecond,
	}
	switch {
	case p.Team < 0 || p.Team >= rules.TeamCount():
		return p, api.ErrBadRequest.Errorf("must be from 0 to %d, not %d", rules.TeamCount()-1, p.Team).In("team")
	case rules.Roles != nil && p.Role == seats.NoRole:
		return p, api.ErrBadRequest.Errorf("must be one of %s, not %.64q", RoleNames(rules.Roles), seat.Role).In("role")
	}

	if q.Running.World != nil {
		p.Data = string(seat.Data)
	}
	if len(seat.Pings) > 0 && q.Running.World != nil {
		p.Pings = datacenter.NoPings(known.Len())
		measured := false
		for name, ms := range seat.Pings {
			if id, ok := known.Find(name); ok {
				p.Pings[id] = min(p.Pings[id], datacenter.PingOf(ms))
			}
			measured = measured || ms > 0
		}
		if measured {
			p.Pings.DropZeros()
		}
	}
	if len(seat.Attributes)+len(seat.Avoid) > 0 || seat.League != 0 {
		details := &Details{CrossPlay: seat.CrossPlay, Avoid: seat.Avoid, League: seat.League}
		for _, name := range slices.Sorted(maps.Keys(seat.Attributes)) {
			details.Attributes = append(details.Attributes, Attribute{name, seat.Attributes[name]})
		}
		p.Traits, _ = statedTraits(q, details) // only roles can be at fault
	}
	return p, nil
}
