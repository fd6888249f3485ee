package registry

import (
	"maps"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff"
	"github.com/caucus/caucus/runoff/lineup"
)

const (
	// rememberEvery is the most history that a crash can cost a pool.
	rememberEvery = 15 * time.Second
	// idlePoolKept lets a pool's history outlast a lull.
	idlePoolKept = 10 * time.Minute
	// matchesAtOnce keeps a released backlog from holding up requests.
	matchesAtOnce = 4
)

// A pool is a [runoff.Pool] and what the registry keeps beside it.
type pool struct {
	*runoff.Pool
	key   PoolKey
	queue *queue
	alarm alarm

	proposals   int  // matches of its that may yet dissolve
	established bool // it has made a match, so its history is worth keeping
	lastArrival time.Duration
	remembered  time.Duration // when its history was last journaled
	stranded    stranded
}

func (p *pool) clock() *alarm { return &p.alarm }

func (r *Registry) arrive(p *pool, t *ticket) {
	p.Add(&t.Ticket, r.now)
	p.lastArrival = r.now
	r.meter(p, &t.Ticket)
}

func (r *Registry) poolOf(t *ticket) *pool {
	key := t.pool.Value()
	return r.poolFor(r.queue(key.Queue), key.Version)
}

func (r *Registry) poolFor(q *queue, version string) *pool {
	if p := q.pools[version]; p != nil {
		return p
	}
	p := &pool{Pool: runoff.NewPool(&q.Rules, len(r.sites)), key: PoolKey{q.Name, version}, queue: q, lastArrival: r.now, remembered: r.now}
	for _, s := range r.sites {
		if !s.usable(version, r.now) {
			p.SetUsable(s.id, false, r.now)
		}
	}
	q.pools[version] = p
	return p
}

// sortedPools is for the rare work that concerns every version.
func (q *queue) sortedPools() []*pool {
	return slices.SortedFunc(maps.Values(q.pools), func(a, b *pool) int { return a.key.compare(b.key) })
}

// requeue puts a ticket back in its place.
func (r *Registry) requeue(t *ticket) {
	t.proposal = nil
	p := r.poolOf(t)
	p.Return(&t.Ticket, r.now)
	r.wind(p)
	r.rewind(t)
}

// wind sets a pool's alarm. Work that is already due waits its turn behind other pools'.
func (r *Registry) wind(p *pool) {
	r.poolAlarms.set(p, max(r.now, min(max(p.Wake(), r.opensFrom(p.queue)), p.rememberAt(), p.dropAt())))
}

func (p *pool) rememberAt() time.Duration {
	if !p.established || p.lastArrival <= p.remembered {
		return runoff.Never
	}
	return p.remembered + rememberEvery
}

func (p *pool) dropAt() time.Duration {
	switch {
	case p.Len() > 0 || p.proposals > 0:
		return runoff.Never
	case p.established:
		return p.lastArrival + idlePoolKept
	}
	return p.lastArrival
}

// count runs a pool's runoff, and does its chores.
func (r *Registry) count(p *pool) {
	for i := 0; i < matchesAtOnce && r.now >= r.opensFrom(p.queue) && !r.ticketOverdue(); i++ {
		found, ok := p.Next(r.now)
		if !ok {
			break
		}
		p.established = true
		r.place(p, found)
	}
	if p.dropAt() <= r.now {
		r.drop(p)
		return
	}
	if p.rememberAt() <= r.now {
		r.remember(p)
	}
	r.wind(p)
}

// ticketOverdue reports whether a ticket may be due to expire. No runoff may
// run until it has.
func (r *Registry) ticketOverdue() bool { return r.ticketAlarms.next() <= r.now }

func (r *Registry) remember(p *pool) {
	p.remembered = r.now
	r.commit(&Remembered{p.key, p.History()})
}

// RememberPools journals every history that has changed, for a successor.
func (r *Registry) RememberPools() {
	for _, q := range r.queues {
		for _, p := range q.sortedPools() {
			if p.rememberAt() != runoff.Never {
				r.remember(p)
			}
		}
	}
}

func (r *Registry) drop(p *pool) {
	r.poolAlarms.clear(p)
	delete(p.queue.pools, p.key.Version)
	if p.established {
		r.commit(&Remembered{Pool: p.key})
	}
}

// place starts a match that the runoff found, or proposes it if anyone must agree first.
func (r *Registry) place(p *pool, found runoff.Match) {
	s := r.sites[found.Datacenter]
	tickets := make([]*ticket, len(found.Tickets))
	for i, t := range found.Tickets {
		tickets[i] = r.ledger.tickets[t.ID]
	}
	if r.divert(p.queue.running, tickets) {
		return
	}
	m := &Match{
		ID: r.newID("m"), Pool: p.key, Datacenter: s.Name, Address: s.Address,
		Teams: make([][]Seat, len(found.Lineup.Teams)),
		count: found.Count, numbered: r.config.Directory,
	}
	for i, team := range found.Lineup.Teams {
		m.Teams[i] = make([]Seat, len(team))
		for j, seat := range team {
			m.Teams[i][j] = p.seat(seat, r.pingsOf(seat.Player), s.id)
		}
	}
	if s.Managed || p.queue.ReadyCheck > 0 {
		r.propose(p, m, tickets)
	} else {
		r.start(m, tickets, true)
	}
}

func (r *Registry) pingsOf(player *lineup.Player) datacenter.Pings {
	t := r.ledger.players[player.ID]
	return t.member(slices.IndexFunc(t.Players, func(p lineup.Player) bool { return p.ID == player.ID })).Pings
}

func (p *pool) seat(seat lineup.Seat, pings datacenter.Pings, at datacenter.ID) Seat {
	s := Seat{Player: seat.Player.ID, Ping: pings[at], Best: slices.Min(pings)}
	if roles := p.queue.Rules.Lineup.Roles; roles != nil {
		s.Role = roles.Roles[seat.Role].Name
	}
	return s
}
