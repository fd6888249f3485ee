package registry

import (
	"cmp"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet"
	"github.com/caucus/caucus/runoff"
)

// maxStrandedPings bounds the search for stranded tickets. A pool with more has
// enough arrivals to wake any datacenter that it needs.
const maxStrandedPings = 1 << 18

// promising reports whether a site has a server for a version, or can be
// expected to get one if it is asked to.
func (s *site) promising(version string, now time.Duration) bool {
	if s.usable(version, now) {
		return true
	}
	return s.scales(version) && !s.drained && !s.managed.Silent(now) && s.managed.scaler(version).CanGrow()
}

func (s *site) scales(version string) bool { return s.Managed && s.managed.Runs(version) }

// meter counts an arrival toward its home, full or not. If that cannot grow, it
// counts toward the site that will have to take it as well.
func (r *Registry) meter(p *pool, t *runoff.Ticket) {
	version := p.key.Version
	count := func(s *site) {
		if s != nil && s.scales(version) {
			s.managed.scaler(version).arrivals.Add(r.now, float64(len(t.Players))/float64(p.queue.Rules.Lineup.Size()))
		}
	}
	home := r.sites[t.Home()]
	if count(home); !home.promising(version, r.now) {
		count(r.nearest(p, t, func(s *site) bool { return s.promising(version, r.now) }))
	}
}

// nearest returns the best site for a ticket among those that will do, or nil.
func (r *Registry) nearest(p *pool, t *runoff.Ticket, willDo func(*site) bool) (best *site) {
	for id, ping := range t.Pings {
		if ping <= p.queue.Rules.MaxPing && (best == nil || ping < t.Pings[best.id]) && willDo(r.sites[id]) {
			best = r.sites[id]
		}
	}
	return best
}

// demand returns what this shard's players would ask of a site that was never full.
func (r *Registry) demand(s *site, version string) fleet.Demand {
	demand := fleet.Demand{Rate: s.managed.scaler(version).arrivals.Rate(r.now), Waiting: r.wanted(s, version)}
	if s.usable(version, r.now) {
		return demand
	}
	for _, q := range r.queues {
		if p := q.pools[version]; p != nil {
			if r.now >= p.stranded.stale {
				p.stranded = stranded{r.findStranded(p), r.now + scaleEvery}
			}
			// Rounded up, since players from other homes may make up the match.
			seats, size := p.Load()[s.id].Waiting+p.stranded.seats[s.id], q.Rules.Lineup.Size()
			demand.Waiting += (seats + size - 1) / size
		}
	}
	return demand
}

// stranded counts the seats that can play only if a site other than their home
// gets a server: their home cannot grow, or too few others can reach it. A site
// that has scaled to zero is on no ballot, so the runoff would never ask for it.
type stranded struct {
	seats map[datacenter.ID]int // by the site to wake
	stale time.Duration
}

func (r *Registry) findStranded(p *pool) map[datacenter.ID]int {
	if p.Len()*len(r.sites) > maxStrandedPings {
		return nil
	}
	rules, version := &p.queue.Rules, p.key.Version
	inReach := make([]int, len(r.sites))
	for t := range p.Tickets() {
		for id, ping := range t.Pings {
			if ping <= rules.MaxPing {
				inReach[id] += len(t.Players)
			}
		}
	}
	promising, fillable, usable := make([]bool, len(r.sites)), make([]bool, len(r.sites)), make([]bool, len(r.sites))
	for id, s := range r.sites {
		promising[id], usable[id] = s.promising(version, r.now), s.usable(version, r.now)
		fillable[id] = promising[id] && inReach[id] >= cmp.Or(rules.Lineup.MinPlayers, rules.Lineup.Size())
	}

	seats := map[datacenter.ID]int{}
	for t := range p.Tickets() {
		// For a while, company is more likely to come than not.
		if home := t.Home(); fillable[home] || promising[home] && r.now-t.Arrived < rules.Timeout/4 {
			continue
		}
		if r.nearest(p, t, func(s *site) bool { return fillable[s.id] && usable[s.id] }) != nil {
			continue // it is not for want of a server that this one waits
		}
		if s := r.nearest(p, t, func(s *site) bool { return fillable[s.id] }); s != nil {
			seats[s.id] += len(t.Players)
		}
	}
	return seats
}
