package match

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/backfill"
	"github.com/caucus/caucus/fleet/seats"
	"github.com/caucus/caucus/internal/model"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff"
	"github.com/caucus/caucus/runoff/lineup"
)

// join places an entry that is in its pool on the best running server, if any will take it.
// If the queue must wait for its turn, the entry is offered then.
func (e *Entry) join(now time.Duration) (Placement, bool) {
	if q := e.queue; q.servers != nil && q.canHurry() {
		return q.servers.offer(e.pool, &e.ticket, now)
	} else if q.servers != nil {
		q.servers.line.changed = true
		q.schedule(now)
	}
	return Placement{}, false
}

// offer returns a placement whose match has only this ticket's players, and the
// server's id. If that server has yet to be confirmed, the match is not Running.
func (s *servers) offer(p *pool, t *runoff.Ticket, now time.Duration) (Placement, bool) {
	if s.placer.Vacant() == 0 {
		return Placement{}, false
	}
	s.queue.spend(offerCost)
	found, ok := s.placer.Best(s.describe(t, s.ledger.Ticket(t.ID).Members(), p.key.Version), now)
	if !ok {
		return Placement{}, false
	}
	q, site := s.queue, s.sites.All[found.Server.Datacenter]
	m := &model.Match{ID: found.Server.ID, Pool: p.key, Datacenter: site.Name, Teams: make([][]model.Seat, q.Rules.Lineup.TeamCount())}
	for i, player := range t.Players {
		role := seats.NoRole
		if found.Roles != nil {
			role = found.Roles[i]
		}
		m.Teams[found.Team] = append(m.Teams[found.Team], q.seat(player.ID, role, site))
	}
	if opening := s.ledger.Proposal(m.ID); opening == nil || opening.Match.Pool != p.key {
		m.Address, m.Secret, m.Running = found.Server.Address, found.Server.Secret, true
	}
	m.Attributes = q.attributes(s.valuesOn(found.Server, &t.Party))
	p.Remove(t)
	q.outcomes.joined += len(t.Players)
	return Placement{q, site, m, []*runoff.Ticket{t}}, true
}

// valuesOn returns the attributes' values that a party would play on a server:
// those of the players who are there, or on an empty one its own first choices.
func (s *servers) valuesOn(server *seats.Server, party *lineup.Party) []string {
	rules, parties := &s.queue.Rules.Lineup, []*lineup.Party{party}
	if len(rules.Attributes) == 0 {
		return nil
	}
	for seated := range server.Seats() {
		parties = append(parties, &lineup.Party{Players: []lineup.Player{seated.Player}})
	}
	values := make([]string, len(rules.Attributes))
	for i := range values {
		values[i] = cmp.Or(rules.Common(i, parties...)...)
	}
	return values
}

// divert offers running servers the tickets for which the runoff would open a
// new one. If they take one, the rest go back to their places.
func (s *servers) divert(p *pool, tickets []*runoff.Ticket, now time.Duration) (Placement, bool) {
	for _, t := range tickets {
		joining, ok := s.offer(p, t, now)
		if !ok {
			continue
		}
		for _, other := range tickets {
			if other != t {
				p.Return(other, now)
			}
		}
		return joining, true
	}
	return Placement{}, false
}

// describe puts a ticket in a placer's terms.
func (s *servers) describe(t *runoff.Ticket, members []model.Member, version string) *backfill.Ticket {
	seeker := &backfill.Ticket{Party: &t.Party, Version: version, Pings: t.Pings}
	if len(s.ledger.Drains()) > 0 {
		seeker.Pings = slices.Clone(t.Pings)
		for _, site := range s.sites.All {
			if site.Drained {
				seeker.Pings[site.ID] = datacenter.Unreachable
			}
		}
	}
	// A party has all its members' friends, and the attributes of the first to state each.
	for _, m := range slices.Backward(members) {
		if m.Wishes == nil {
			continue
		}
		seeker.Friends = append(seeker.Friends, m.Wishes.Friends...)
		for _, a := range m.Wishes.Attributes {
			if seeker.Attributes == nil {
				seeker.Attributes = map[string]string{}
			}
			seeker.Attributes[strings.ToLower(a.Name)] = strings.ToLower(api.Choices(a.Value)[0])
		}
	}
	seeker.Friends = seeker.Friends[:min(len(seeker.Friends), api.MaxList)]
	return seeker
}

// Rank scores the running servers for a request, and queues nobody.
func (q *Queue) Rank(request model.Request, now time.Duration) (api.Ranking, *api.Error) {
	const shown = 10
	s := q.servers
	if s == nil {
		return api.Ranking{}, model.NotRunning(q.Queue)
	}
	e, err := q.admit(request.Members)
	if err != nil {
		return api.Ranking{}, err
	}
	e.ticket.Arrived = now
	seeker := s.describe(&e.ticket, request.Members, request.Version)
	rounded := func(x float64) float64 { return math.Round(x*1e4) / 1e4 }

	ranking := api.Ranking{Servers: []api.RankedServer{}, Vacant: s.placer.Vacant()}
	ranking.Running, _, _ = s.seats.Counts()
	for _, found := range s.placer.Rank(seeker, shown, now) {
		server := found.Server
		ranked := api.RankedServer{
			Server: server.ID, Datacenter: s.sites.All[server.Datacenter].Name,
			Players: server.Taken(), Capacity: server.Capacity, Score: rounded(found.Score),
		}
		for i, value := range s.placer.Values(server, seeker) {
			ranked.Signals = append(ranked.Signals, api.Signal{Name: s.Signals[i].Name, Weight: s.Signals[i].Weight, Value: rounded(value)})
		}
		ranking.Servers = append(ranking.Servers, ranked)
	}
	return ranking, nil
}
