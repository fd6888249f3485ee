package queues

import (
	"math"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/backfill"
	"github.com/caucus/caucus/fleet/running/eligible"
	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff"
)

// pickedAmong is how many servers are in the record of a pick, which is kept for every join.
const pickedAmong = 3

// choose returns the seats for a ticket that names no server. The pick is nil if there
// are none, or if it is better off waiting for a new server.
func (s *servers) choose(k *seeker, p *runoff.Pool, now time.Duration) (backfill.Placement, *api.Pick) {
	if found, ok := s.ownSeat(k, now); ok {
		return found, &api.Pick{By: "own_seat"}
	}
	if s.placer.Vacant() == 0 {
		return backfill.Placement{}, nil
	}
	terms, alternative := s.terms(k, p, now)
	var offers []backfill.Offer
	if s.priced {
		offers = s.placer.Choose(&k.Ticket, terms, now)
	} else {
		offers = s.byScore(k, 1, now)
	}
	if found, ok := s.nearPosition(k, offers, terms, now); ok {
		return found, &api.Pick{By: "position"}
	}
	if len(offers) == 0 {
		return backfill.Placement{}, nil
	}
	by := "cost"
	if !s.priced {
		by = "score"
	}
	return offers[0].Placement, &api.Pick{By: by, Servers: s.ranked(k, offers[:min(len(offers), pickedAmong)]), NewServer: alternative}
}

// ownSeat sends players back to a server that still lists them.
func (s *servers) ownSeat(k *seeker, now time.Duration) (backfill.Placement, bool) {
	for _, p := range k.Party.Players {
		if server := s.seats.Where(p.ID); server != nil && !server.Player(p.ID).Stranger {
			found, bar := s.seat(k, server, now)
			return found, bar == eligible.None
		}
	}
	return backfill.Placement{}, false
}

// terms limits what a seat may cost to what the runoff expects of a new server, if it expects anything.
func (s *servers) terms(k *seeker, p *runoff.Pool, now time.Duration) (backfill.Terms, *api.NewServer) {
	terms := backfill.Terms{Limit: datacenter.Unreachable, Cost: func(id datacenter.ID) datacenter.Ping { return s.queue.rules.Cost(k.ballot, id) }}
	if !s.priced {
		return terms, nil
	}
	fresh, expected := p.NewServer(k.ballot, s.DropIn, now)
	if !expected {
		return terms, nil
	}
	terms.Limit = fresh.Limit
	return terms, &api.NewServer{Datacenter: s.sites.All[fresh.Home].Name, Fill: tenths(fresh.Fill), Limit: fresh.Limit.Milliseconds()}
}

func (s *servers) byScore(k *seeker, n int, now time.Duration) (offers []backfill.Offer) {
	for _, found := range s.placer.Rank(&k.Ticket, n, now) {
		offers = append(offers, backfill.Offer{Placement: found, Cost: s.cost(k, found.Server) + found.Wishes})
	}
	return offers
}

// nearPosition puts a newcomer to a world where a migration would soon have taken them.
func (s *servers) nearPosition(k *seeker, offers []backfill.Offer, terms backfill.Terms, now time.Duration) (backfill.Placement, bool) {
	if k.position == nil || s.world == nil || !s.World.Contains(*k.position) {
		return backfill.Placement{}, false
	}
	otherwise := terms.Limit.Milliseconds()
	if s.pricesMoves && len(offers) > 0 {
		otherwise = offers[0].Cost
	}
	for _, server := range s.world.ServersAt(k.Version, *k.position) {
		if found, bar := s.seat(k, server, now); bar == eligible.None && s.cost(k, server) <= otherwise+zones.MeetingMs {
			return found, true
		}
	}
	return backfill.Placement{}, false
}

func (s *servers) ranked(k *seeker, offers []backfill.Offer) []api.RankedServer {
	rounded := func(x float64) float64 { return math.Round(x*1e4) / 1e4 }
	all := make([]api.RankedServer, len(offers))
	for i, o := range offers {
		all[i] = api.RankedServer{
			Server: o.Server.ID, Datacenter: s.sites.All[o.Server.Datacenter].Name, Players: o.Server.Taken(), Capacity: o.Server.Capacity,
			Score: rounded(o.Score), Cost: o.Cost, Worth: rounded(o.Worth), Signals: make([]api.Signal, len(s.Signals)),
		}
		for j, value := range s.placer.Values(o.Server, &k.Ticket) {
			all[i].Signals[j] = api.Signal{Name: s.Signals[j].Name, Weight: s.Signals[j].Weight, Value: rounded(value)}
		}
	}
	return all
}
