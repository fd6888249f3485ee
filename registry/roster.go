package registry

import (
	"slices"
	"time"

	"github.com/caucus/caucus/fleet/seats"
	"github.com/caucus/caucus/internal/model"
	"github.com/caucus/caucus/runoff/lineup"
)

// seated returns one of a ticket's players as a server will know them.
func (q *queue) seated(t *ticket, place Seat, team int, now time.Duration) seats.Player {
	i := slices.IndexFunc(t.Players, func(p lineup.Player) bool { return p.ID == place.Player })
	p := seats.Player{Player: t.Players[i], Team: team, Role: model.RoleIndex(q.Queue, place.Role), Since: now.Truncate(time.Millisecond)}
	if len(t.Players) > 1 {
		p.Party = t.ID
	}
	if q.Running.World != nil {
		p.Pings = t.member(i).Pings
	}
	return p
}
