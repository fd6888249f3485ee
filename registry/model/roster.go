package model

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff/rules"
)

// seatPings bounds a seat, so that orders and journal records fit in a message.
const seatPings = 32

// SeatOf puts a player in terms of names, for their server and for the journal.
func SeatOf(known *datacenter.Directory, q *Queue, p *seats.Player) api.Seat {
	l := &q.Rules.Lineup
	seat := api.Seat{Player: p.ID, Party: p.Party, Team: p.Team, Since: p.Since.Milliseconds(), Skill: p.Skill, Pings: nearest(known, p.Pings, q.Rules.MaxPing)}
	if p.Data != "" {
		seat.Data = json.RawMessage(p.Data)
	}
	if p.Role != seats.NoRole {
		seat.Role = l.Roles.Roles[p.Role].Name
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
	if len(p.Traits.Choices)+len(p.Traits.Numbers) > 0 {
		seat.Attributes = api.Attributes{}
	}
	for i, c := range p.Traits.Choices {
		seat.Attributes[l.Share[i].Name] = c.Values[0]
		if c.CrossPlay {
			seat.CrossPlay = append(seat.CrossPlay, l.Share[i].Name)
		}
	}
	for i, x := range p.Traits.Numbers {
		if !math.IsNaN(x) {
			seat.Attributes[q.ownNear()[i].Name] = strconv.FormatFloat(x, 'g', -1, 64)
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

// PlayerOf undoes [SeatOf]. It refuses a team or a role that the queue lacks, and a number that is none.
func PlayerOf(known *datacenter.Directory, q *Queue, seat *api.Seat) (seats.Player, *api.Error) {
	l := &q.Rules.Lineup
	p := seats.Player{
		Player: rules.Player{ID: seat.Player, Skill: seat.Skill},
		Party:  seat.Party, Team: seat.Team, Role: q.RoleIndex(seat.Role), Since: time.Duration(seat.Since) * time.Millisecond,
	}
	switch {
	case p.Team < 0 || p.Team >= l.TeamCount():
		return p, api.ErrBadRequest.Errorf("must be from 0 to %d, not %d", l.TeamCount()-1, p.Team).In("team")
	case l.Roles != nil && p.Role == seats.NoRole:
		return p, api.ErrBadRequest.Errorf("must be one of %s, not %.64q", RoleNames(l.Roles), seat.Role).In("role")
	}

	if q.Running.World != nil {
		p.Data = string(seat.Data)
	}
	if len(seat.Pings) > 0 && (q.Running.World != nil || l.MaxPingGap > 0) {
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
		var err *api.Error
		if p.Traits, err = statedTraits(q, details); err != nil {
			return p, err
		}
	}
	if l.MaxPingGap > 0 {
		p.Traits = WithPings(p.Traits, p.Pings)
	}
	return p, nil
}
