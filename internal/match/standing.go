package match

import (
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff"
)

// datacenterStatus adds up what every pool says of each datacenter.
func (qs *Queues) datacenterStatus(now time.Duration) (all []api.DatacenterStatus) {
	for _, s := range qs.Sites.All {
		all = append(all, s.Status(now))
		all[s.ID].Undecided = true
	}
	hosted := make([]float64, len(all)) // the traffic of the pool that named each Host
	voted := false                      // until there are ballots, nothing has been eliminated
	for _, q := range qs.all {
		for _, p := range q.sortedPools() {
			loads, traffic := p.Load(), 0.0
			for _, load := range loads {
				traffic += load.Rate
			}
			voted = voted || traffic > 0
			for id, v := range p.verdicts(loads, now) {
				d := &all[id]
				d.Waiting += loads[id].FirstChoices
				d.Undecided, d.Standing = d.Undecided && !v.decided, d.Standing || v.stands
				if v.host != datacenter.ID(id) && traffic > hosted[id] {
					d.Host, hosted[id] = all[v.host].Name, traffic
				}
			}
		}
	}
	for id := range all {
		d := &all[id]
		d.Standing = (d.Standing || !voted) && d.Health != api.Drained && d.Health != api.Silent
		if d.Standing && d.Health == api.Open {
			d.Host = ""
		}
	}
	return all
}

// A verdict is what one pool makes of one datacenter.
type verdict struct {
	decided bool          // some of the pool's players prefer it, or go to it
	stands  bool          // it is their home, or would be if it could take a match
	host    datacenter.ID // where most of those go who prefer it and play elsewhere; itself if none do
}

// verdicts are the standing runoff's, corrected for the datacenters that can take no match.
func (p *pool) verdicts(loads []runoff.Load, now time.Duration) []verdict {
	all := make([]verdict, len(loads))
	usable, standing, diverted := make([]bool, len(loads)), make([]bool, len(loads)), false
	for id, load := range loads {
		voted := load.Rate > 0
		all[id] = verdict{decided: voted || load.Host != datacenter.ID(id), stands: voted && load.Standing, host: load.Host}
		usable[id] = p.queue.shard.Sites.All[id].Usable(p.key.Version, now)
		standing[id] = usable[id] && load.Standing
		diverted = diverted || voted && !usable[id]
	}
	if diverted {
		p.reroute(all, standing, usable)
	}
	return all
}

// reroute sends each recent arrival where the pool would: to the best of the
// standing datacenters that are usable, or failing that to the best usable one.
func (p *pool) reroute(all []verdict, standing, usable []bool) {
	for id := range all {
		all[id].host = datacenter.ID(id)
	}
	moved, most := map[[2]datacenter.ID]int{}, make([]int, len(all))
	for _, a := range p.History().Arrivals {
		to, found := nearestOf(standing, a.Pings, p.queue.Rules.MaxPing)
		if !found {
			to, found = nearestOf(usable, a.Pings, p.queue.Rules.MaxPing)
		}
		if !found {
			continue
		}
		from, _ := a.Pings.Best()
		all[from].decided, all[to].decided, all[to].stands = true, true, true
		if route := [2]datacenter.ID{from, to}; from != to {
			if moved[route] += a.Seats; moved[route] > most[from] {
				all[from].host, most[from] = to, moved[route]
			}
		}
	}
}

func nearestOf(chosen []bool, pings datacenter.Pings, limit datacenter.Ping) (best datacenter.ID, found bool) {
	for id, ping := range pings {
		if chosen[id] && ping <= limit && (!found || ping < pings[best]) {
			best, found = datacenter.ID(id), true
		}
	}
	return best, found
}
