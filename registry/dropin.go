package registry

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/backfill"
	"github.com/caucus/caucus/fleet/seats"
	"github.com/caucus/caucus/internal/model"
	"github.com/caucus/caucus/registry/api"
)

// seek looks for a place for a ticket that is in its pool: on a running server, or else by the runoff.
func (r *Registry) seek(t *ticket) {
	if p := r.poolOf(t); !r.offer(p.queue.running, t) {
		r.count(p)
	}
}

// offer gives a ticket that is in its pool to the best running server, if any will take it.
func (r *Registry) offer(n *running, t *ticket) bool {
	if n == nil || n.placer.Vacant() == 0 {
		return false
	}
	found, ok := n.placer.Best(r.seeker(t), r.now)
	if !ok {
		return false
	}
	p, s := r.poolOf(t), r.sites[found.Server.Datacenter]
	var team []Seat
	for i, player := range t.Players {
		pings := t.member(i).Pings
		team = append(team, Seat{Player: player.ID, Ping: pings[s.id], Best: slices.Min(pings)})
		if found.Roles != nil {
			team[i].Role = p.queue.Rules.Lineup.Roles.Roles[found.Roles[i]].Name
		}
	}
	p.Remove(&t.Ticket)
	r.wind(p)
	n.queue.tally.placed += len(team)

	m := &Match{ID: found.Server.ID, Pool: p.key, Datacenter: s.Name, Teams: make([][]Seat, p.queue.Rules.Lineup.Teams)}
	m.Teams[found.Team] = team
	if opening := r.ledger.proposals[m.ID]; opening != nil && opening.pool == p {
		r.board(opening, m, t)
		return true
	}
	m.Address, m.Secret, m.Running = found.Server.Address, found.Server.Secret, true
	r.start(m, []*ticket{t}, false)
	return true
}

// seeker describes a ticket to a placer.
func (r *Registry) seeker(t *ticket) *backfill.Ticket {
	seeker := &backfill.Ticket{Party: &t.Party, Version: t.pool.Value().Version, Pings: t.Pings}
	if len(r.ledger.drains) > 0 {
		seeker.Pings = slices.Clone(t.Pings)
		for _, s := range r.sites {
			if s.drained {
				seeker.Pings[s.id] = datacenter.Unreachable
			}
		}
	}
	// A party has all its members' friends, and the attributes of the first to state each.
	for i := range slices.Backward(t.Players) {
		if wishes := t.member(i).Wishes; wishes != nil {
			seeker.Friends = append(seeker.Friends, wishes.Friends...)
			for _, a := range wishes.Attributes {
				if seeker.Attributes == nil {
					seeker.Attributes = map[string]string{}
				}
				seeker.Attributes[strings.ToLower(a.Name)] = strings.ToLower(a.Value)
			}
		}
	}
	seeker.Friends = seeker.Friends[:min(len(seeker.Friends), api.MaxList)]
	return seeker
}

// board adds a ticket, seated as in m, to a match whose server is yet to be confirmed.
func (r *Registry) board(p *proposal, m *Match, t *ticket) {
	grown := *p.Match
	grown.Teams = make([][]Seat, max(len(grown.Teams), len(m.Teams))) // it may have begun with fewer
	copy(grown.Teams, p.Match.Teams)
	for i, team := range m.Teams {
		grown.Teams[i] = slices.Concat(grown.Teams[i], team)
	}
	p.Match, p.Tickets, p.tickets = &grown, append(slices.Clip(p.Tickets), t.ID), append(p.tickets, t)
	r.note(new(p.Proposed))
	t.proposal = p
	r.rewind(t)
	r.reserve(m)
}

// divert offers running servers the tickets for which the runoff would open a
// new one. If they take any, the rest go back to their places.
func (r *Registry) divert(n *running, tickets []*ticket) bool {
	if n == nil || !n.DropIn || !slices.ContainsFunc(tickets, func(t *ticket) bool {
		_, ok := n.placer.Best(r.seeker(t), r.now)
		return ok
	}) {
		return false
	}
	for _, t := range tickets {
		r.requeue(t)
		r.offer(n, t)
	}
	return true
}

// reserve keeps a match's seats, if its queue has running servers. Its tickets must not have ended.
func (r *Registry) reserve(m *Match) {
	n := r.queue(m.Pool.Queue).running
	if n == nil {
		return
	}
	for team, places := range m.Teams {
		for _, place := range places {
			p := n.queue.seated(r.ledger.players[place.Player], place, team, r.now)
			n.ledger.Reserve(m.ID, p)
			r.commit(&Reserved{Queue: n.queue.Name, Server: m.ID, Datacenter: m.Datacenter, Seat: model.SeatOf(r.config.Directory, n.queue.Queue, &p)})
		}
	}
	if n.DropIn && !m.Running {
		n.ledger.Open(seats.Info{
			ID: m.ID, Datacenter: r.site(m.Datacenter).id, Version: m.Pool.Version,
			Address: m.Address, Secret: m.Secret, Capacity: n.queue.Rules.Lineup.Size(),
		})
	}
}

// release reopens the seats that a ticket's players have on one server, or on any if that is "".
func (n *running) release(server string, t *ticket) {
	for i := 0; n != nil && i < len(t.Players); i++ {
		if v := n.ledger.Reservation(t.Players[i].ID); v != nil && (server == "" || v.Server == server) {
			n.ledger.Release(v.Player.ID)
		}
	}
}

// forgo reopens the seats that a matched ticket has yet to take, and reports whether its
// match is of the kind that reserves them. A repeat must get the same answer.
func (r *Registry) forgo(e *Ended, stub Stub) bool {
	n := r.runningIn(e.Queue)
	if n == nil || e.Match == nil || !n.DropIn && !e.Match.Running {
		return false
	}
	for _, player := range stub.Players {
		if v := n.ledger.Reservation(player); v != nil && v.Server == e.Match.ID && v.Player.Since <= e.At {
			n.ledger.Release(player)
		}
	}
	return true
}

// Rank scores the running servers for a request, and queues nobody.
func (r *Registry) Rank(request Request, now time.Duration) (api.Ranking, *api.Error) {
	const shown = 10
	r.tick(now)
	q := r.queue(request.Queue.Name)
	if q.running == nil {
		return api.Ranking{}, model.NotRunning(q.Queue)
	}
	t := newTicket(&Queued{Pool: PoolKey{q.Name, request.Version}, Arrived: r.now, Members: request.Members})
	if err := admit(q.Queue, t, r.config); err != nil {
		return api.Ranking{}, err
	}
	n, seeker := q.running, r.seeker(t)
	ranking := api.Ranking{Servers: []api.RankedServer{}, Vacant: n.placer.Vacant()}
	ranking.Running, _, _ = n.ledger.Counts()
	for _, found := range n.placer.Rank(seeker, shown, r.now) {
		s := found.Server
		ranked := api.RankedServer{Server: s.ID, Datacenter: r.sites[s.Datacenter].Name, Players: s.Taken(), Capacity: s.Capacity, Score: rounded(found.Score)}
		for i, value := range n.placer.Values(s, seeker) {
			ranked.Signals = append(ranked.Signals, api.Signal{Name: n.Signals[i].Name, Weight: n.Signals[i].Weight, Value: rounded(value)})
		}
		ranking.Servers = append(ranking.Servers, ranked)
	}
	return ranking, nil
}

func rounded(x float64) float64 { return math.Round(x*1e4) / 1e4 }
