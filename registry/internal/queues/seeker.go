package queues

import (
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/backfill"
	"github.com/caucus/caucus/fleet/running/eligible"
	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff"
)

// A seeker is an entry with all that it asks of a running server.
type seeker struct {
	backfill.Ticket
	ballot   *runoff.Ticket
	join     api.Join     // empty unless it names its server
	position *zones.Point // nil if it has not said
}

func (s *servers) seeker(e *Entry, members []model.Member, version string) *seeker {
	t := &e.ticket
	k := &seeker{Ticket: backfill.Ticket{Party: &t.Party, Version: version, Pings: t.Pings}, ballot: t}
	if len(s.ledger.Drains()) > 0 {
		k.Pings = slices.Clone(t.Pings)
		for _, site := range s.sites.All {
			if site.Drained {
				k.Pings[site.ID] = datacenter.Unreachable
			}
		}
	}
	// A party has all its members' friends, and the attributes of the first to state each.
	for _, m := range slices.Backward(members) {
		if m.Details == nil {
			continue
		}
		k.Friends = append(k.Friends, m.Details.Friends...)
		for _, a := range m.Details.Attributes {
			if k.Attributes == nil {
				k.Attributes = map[string]string{}
			}
			k.Attributes[text.Fold(a.Name)] = text.Fold(api.Choices(a.Value)[0])
		}
	}
	k.Friends = k.Friends[:min(len(k.Friends), api.MaxList)]
	if w := members[0].Details; w != nil {
		k.position = w.Position
		if w.Join != nil {
			k.join = *w.Join
		}
	}
	return k
}

// seat returns where a seeker would sit on one server, or what keeps it off.
func (s *servers) seat(k *seeker, server *seats.Server, now time.Duration) (backfill.Placement, eligible.Bar) {
	if server.State != seats.Silent && s.sites.All[server.Datacenter].Drained {
		return backfill.Placement{}, eligible.Closing
	}
	party := eligible.Party{Party: k.Party, Version: k.Version, Ping: k.ballot.Pings[server.Datacenter], Code: k.join.Code, Friend: k.join.Player}
	place, bar := s.rules.Seat(server, party, now)
	return backfill.Placement{Server: server, Team: place.Team, Roles: place.Roles}, bar
}

// cost is in milliseconds.
func (s *servers) cost(k *seeker, server *seats.Server) float64 {
	return s.queue.rules.Cost(k.ballot, server.Datacenter).Milliseconds()
}
