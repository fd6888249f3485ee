package queues

import (
	"container/list"
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/sites"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff"
	"github.com/caucus/caucus/runoff/lineup"
)

// idlePoolKept lets a pool's history outlast a lull, however little it holds.
const idlePoolKept = 10 * time.Minute

// A pool is the runoff of one queue and one version.
type pool struct {
	*runoff.Pool
	alarm.Slot
	key   model.PoolKey
	queue *Queue

	entries     int           // in the runoff or set aside
	idle        *list.Element // its place among the queue's idle pools, while it has none
	matches     int           // with one, its history is worth keeping
	openedBy    string        // the sender of its first ticket, until it has proved itself
	lastArrival time.Duration
	remembered  time.Duration // when its history was last committed
	stranded    stranded
	view        *view // for status; nil if the pool has changed since
	sampleAlarm sampleAlarm
}

// A sampleAlarm is set for when a pool should next note what blocks its tickets.
type sampleAlarm struct {
	alarm.Slot
	pool *pool
}

func (a *sampleAlarm) set() { a.pool.queue.shard.samples.Set(a, a.pool.NextSample()) }

func (a *sampleAlarm) sample(now time.Duration) {
	a.pool.queue.shard.budget.spent += a.pool.Sample(now)
	a.set()
}

func (q *Queue) poolFor(version string, now time.Duration) *pool {
	if p := q.pools[version]; p != nil {
		return p
	}
	p := &pool{
		Pool: q.newRunoff(version, now), key: model.PoolKey{Queue: q.Name, Version: version},
		queue: q, lastArrival: now, remembered: now,
	}
	q.pools[version], p.sampleAlarm.pool = p, p
	p.count(0)
	p.recall(now)
	return p
}

// build returns the servers that the queue's matches of a version need.
func (q *Queue) build(version string) sites.Build {
	return sites.Build{Kind: q.ServerKind, Version: version}
}

func (p *pool) build() sites.Build { return p.queue.build(p.key.Version) }

// poolNeeding returns nil unless the queue has a pool whose matches need the build.
func (q *Queue) poolNeeding(b sites.Build) *pool {
	if q.ServerKind != b.Kind {
		return nil
	}
	return q.pools[b.Version]
}

func (q *Queue) newRunoff(version string, now time.Duration) *runoff.Pool {
	all := q.shard.Sites.All
	p := runoff.NewPool(&q.rules, len(all))
	for _, s := range all {
		if !s.Usable(q.build(version), now) {
			p.SetUsable(s.ID, false, now)
		}
	}
	return p
}

func (p *pool) recheck(s *sites.Site, now time.Duration) {
	usable := s.Usable(p.build(), now)
	p.SetUsable(s.ID, usable, now)
	if running := p.queue.servers; usable && running != nil && len(running.named.creating) > 0 {
		running.line.changed = true // those who open a private server wait in the line, not the runoff
	}
	p.schedule(now)
}

// schedule must follow anything that may change when the pool has work.
func (p *pool) schedule(now time.Duration) {
	p.view = nil
	takeTurn(&p.queue.due, p, min(max(p.Wake(), p.opensFrom()), p.rememberAt(), p.dropAt()), now)
	p.queue.schedule(now)
	if a := &p.sampleAlarm; p.NextSample() < p.queue.shard.samples.At(a) {
		a.set()
	}
}

// opensFrom returns when the runoff may next open a server. A drop-in queue
// first gives the running ones time to report to a new leader.
func (p *pool) opensFrom() time.Duration {
	if s := p.queue.servers; s != nil && s.DropIn {
		return s.heardBy()
	}
	return 0
}

func (p *pool) dropAt() time.Duration {
	switch {
	case p.entries > 0:
		return alarm.Never
	case p.matches > 0:
		return max(p.lastArrival+idlePoolKept, p.RememberedUntil())
	}
	return p.lastArrival
}

// nextOutOfTurn does nothing if the queue has had its share.
func (p *pool) nextOutOfTurn(now time.Duration) (Placement, bool) {
	if p.entries == 0 || !p.queue.mayGoOutOfTurn() {
		return Placement{}, false
	}
	return p.next(now)
}

// next runs the runoff for at most one match, and does the pool's chores.
func (p *pool) next(now time.Duration) (placement Placement, ok bool) {
	if p.dropAt() <= now {
		p.drop(now)
		return Placement{}, false
	}
	if now >= p.opensFrom() {
		before := p.Work()
		if found, matched := p.Next(now); matched {
			placement, ok = p.place(found, now), true
		}
		p.queue.spend(p.Work() - before)
	}
	if p.rememberAt() <= now {
		p.remember(now)
	}
	p.schedule(now)
	return placement, ok
}

func (p *pool) drop(now time.Duration) {
	q := p.queue
	q.due.Clear(p)
	q.shard.samples.Clear(&p.sampleAlarm)
	q.schedule(now)
	delete(q.pools, p.key.Version)
	q.idle.Remove(p.idle)
	p.disown()
	if p.matches > 0 {
		q.shard.ledger.Commit(&ledger.Remembered{Pool: p.key})
	}
}

// place makes a new match of what the runoff found, unless a running server will do.
func (p *pool) place(found runoff.Match, now time.Duration) Placement {
	q, shard := p.queue, p.queue.shard
	q.spend(seatCost * time.Duration(len(found.Tickets)))
	if q.servers != nil && q.servers.DropIn {
		if joining, ok := q.servers.divert(p, found.Tickets, now); ok {
			return joining
		}
	}
	p.countMatch()
	site := shard.Sites.All[found.Datacenter]
	if q.servers != nil {
		site.Expect(p.build(), 1, now) // those who find a free seat need no server, so arrivals are no guide
	} else if site.Managed {
		p.expectGuests(found.Tickets, now)
	}
	m := &model.Match{ID: shard.newID(), Pool: p.key, Datacenter: site.Name, Kind: q.ServerKind, Address: site.Address, Teams: make([][]model.Seat, len(found.Lineup.Teams))}
	m.Attributes = q.attributes(found.Values)
	m.Bots = q.bots(found.Lineup.Bots)
	m.Count, m.Numbered = found.Count, shard.Sites.Directory
	for i, team := range found.Lineup.Teams {
		m.Teams[i] = make([]model.Seat, len(team))
		for j, seat := range team {
			m.Teams[i][j] = q.seat(seat.Player.ID, seat.Role, site)
		}
	}
	return Placement{Queue: q, Site: site, Match: m, Tickets: found.Tickets}
}

func (p *pool) countMatch() {
	if p.matches++; p.matches == provenAfter {
		p.disown()
	}
}

// attributes names a match's values, and leaves out those on which its players differ.
func (q *Queue) attributes(values []string) (named []model.Attribute) {
	for i, value := range values {
		if value != "" {
			named = append(named, model.Attribute{Name: q.Rules.Lineup.Share[i].Name, Value: value})
		}
	}
	return named
}

// bots names the roles of some empty seats, and leaves out their skill if nobody has one.
func (q *Queue) bots(empty []lineup.Bot) (named []api.Bot) {
	for _, b := range empty {
		bot := api.Bot{Team: b.Team}
		if roles := q.Rules.Lineup.Roles; roles != nil {
			bot.Role = roles.Roles[b.Role].Name
		}
		if b.Skill != 0 || q.Rules.Lineup.Skill() != nil {
			bot.Skill = new(math.Round(b.Skill*1000) / 1000)
		}
		named = append(named, bot)
	}
	return named
}

// seat ignores the role unless the queue has roles.
func (q *Queue) seat(player string, role int, at *sites.Site) model.Seat {
	pings := q.member(player).Pings
	seat := model.Seat{Player: player, Ping: pings[at.ID], Best: slices.Min(pings)}
	if roles := q.Rules.Lineup.Roles; roles != nil {
		seat.Role = roles.Roles[role].Name
	}
	return seat
}

// member returns all that a waiting player registered with, of which an entry keeps only a part.
func (q *Queue) member(player string) model.Member {
	return q.shard.ledger.TicketOf(player).Member(player)
}
