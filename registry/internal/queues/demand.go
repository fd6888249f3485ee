package queues

import (
	"cmp"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/internal/sites"
	"github.com/caucus/caucus/runoff"
)

// maxStrandedPings bounds the search for stranded tickets. A pool with more has
// enough arrivals to wake any datacenter that it needs.
const maxStrandedPings = 1 << 18

// expect counts an arrival toward the demand on its home, full or not. If that
// cannot grow, it counts toward the site that will have to take it as well.
func (p *pool) expect(t *runoff.Ticket, now time.Duration) {
	build, matches := p.build(), float64(len(t.Players))/float64(p.queue.Rules.Lineup.Size())
	home := p.queue.shard.Sites.All[t.Home()]
	home.Expect(build, matches, now)
	if home.CanProvide(build, now) {
		return
	}
	if s := p.nearest(t, func(s *sites.Site) bool { return s.CanProvide(build, now) }); s != nil {
		s.Expect(build, matches, now)
	}
}

// nearest returns the best site for a ticket among those that will do, or nil.
func (p *pool) nearest(t *runoff.Ticket, willDo func(*sites.Site) bool) (best *sites.Site) {
	least := datacenter.Unreachable
	for _, s := range p.queue.shard.Sites.All {
		if cost := p.queue.rules.Cost(t, s.ID); cost < least && willDo(s) {
			best, least = s, cost
		}
	}
	return best
}

// Awaited counts the matches of a build whose players wait to play at a site.
func (qs *Queues) Awaited(s *sites.Site, build sites.Build, now time.Duration) (matches int) {
	for _, running := range qs.running {
		matches += running.unmetRequests(s, build, now) + running.unopened(s, build, now)
	}
	for _, q := range qs.all {
		if p := q.poolNeeding(build); p != nil {
			if now >= p.stranded.stale {
				p.stranded = stranded{p.findStranded(now), now + sites.ScaleEvery}
			}
			// Rounded up, since players from other homes may make up the match.
			seats, size := p.LoadOn(s.ID).Waiting+p.stranded.seats[s.ID], q.Rules.Lineup.Size()
			matches += (seats + size - 1) / size
		}
	}
	return matches
}

// stranded counts the seats that can play only if a site other than their home
// has a server: their home cannot grow, or too few others can reach it. A site
// that has scaled to zero is on no ballot, so the runoff would never ask for it.
// It also counts those who named first a queue that needs another kind of server, once they could play in this one.
type stranded struct {
	seats map[datacenter.ID]int // by that site
	stale time.Duration
}

func (p *pool) findStranded(now time.Duration) map[datacenter.ID]int {
	all, rules, build := p.queue.shard.Sites.All, &p.queue.Rules, p.build()
	if p.Len()*len(all) > maxStrandedPings {
		return nil
	}
	p.queue.spend(time.Duration(p.Len()*len(all)) * pingCost)
	inReach := make([]int, len(all))
	for t := range p.Tickets() {
		for id, ping := range t.Pings {
			if ping <= rules.MaxPing {
				inReach[id] += len(t.Players)
			}
		}
	}
	provides, fillable, usable := make([]bool, len(all)), make([]bool, len(all)), make([]bool, len(all))
	for id, s := range all {
		provides[id], usable[id] = s.CanProvide(build, now), s.Usable(build, now)
		fillable[id] = provides[id] && inReach[id] >= cmp.Or(rules.Lineup.MinPlayers, rules.Lineup.Size())
	}

	seats := map[datacenter.ID]int{}
	for t := range p.Tickets() {
		switch own, home := p.queue.ownQueue(t), t.Home(); {
		case own != p.queue && own.ServerKind == build.Kind: // the server that it wakes there will do here
			continue
		case own != p.queue && fillable[home]:
			seats[home] += len(t.Players)
			continue
		case fillable[home], provides[home] && now-t.Arrived < rules.Timeout/4: // for a while, company is more likely to come than not
			continue
		}
		s := p.nearest(t, func(s *sites.Site) bool { return fillable[s.ID] && usable[s.ID] })
		if s == nil {
			s = p.nearest(t, func(s *sites.Site) bool { return fillable[s.ID] })
		}
		if s != nil {
			seats[s.ID] += len(t.Players)
		}
	}
	return seats
}

// ownQueue returns the one in which a ticket's demand is counted: the first that it named.
func (q *Queue) ownQueue(t *runoff.Ticket) *Queue {
	if q.alsoWaiting == 0 {
		return q
	}
	return cmp.Or(q.shard.Find(q.shard.ledger.Ticket(t.ID).Pool().Queue), q)
}

// expectGuests counts those of a match's tickets that were expected to need another kind of server.
func (p *pool) expectGuests(tickets []*runoff.Ticket, now time.Duration) {
	for _, t := range tickets {
		if p.queue.ownQueue(t).ServerKind != p.queue.ServerKind {
			p.expect(t, now)
		}
	}
}
