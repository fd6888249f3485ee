package sites

import (
	"slices"
	"time"

	"github.com/caucus/caucus/fleet"
)

// Matches stay where they are, so it is the spare servers that are divided. The division
// goes by the hosts' reports, and not by what was asked before, so that all shards ask for the same.

// A plan is one group's target on its way to its hosts.
type plan struct {
	*group
	target fleet.Target
	own    fleet.Demand // this shard's

	busy    int
	have    int // spare servers, ready or starting
	spares  int // that it should have
	urgent  int // of those, the ones for which players wait
	surplus int // how many more its max would allow
	given   int

	parts        []*part // of every host that reports
	sound, shaky []*part // of those in service, in the order that they fill; the shaky are not counted on
}

// A part is what one host is asked for.
type part struct {
	*host
	count fleet.Count
	ports *ports
	given int // spare servers
}

// ports are a host's, which all its versions share.
type ports struct {
	left   int // that have no match, and have not been given out
	vacant int // that have no server at all
}

func (t *part) ready() int    { return t.count.Ready }
func (t *part) existing() int { return t.count.Ready + t.count.Starting }

// possible returns the most spares that it could have without stopping another version's.
func (t *part) possible() int { return max(t.existing(), t.given) + max(t.ports.vacant, 0) }

func (t *part) atAnyCost() int { return unlimited }

// raise gives a part up to n more spares, but not so that it has over most. It returns how many.
func (t *part) raise(n, most int) int {
	n = max(min(n, most-t.given, t.ports.left), 0)
	t.ports.vacant -= max(t.given+n-max(t.existing(), t.given), 0)
	t.ports.left -= n
	t.given += n
	return n
}

// fill gives spares to each part in turn, until the plan has total.
func (p *plan) fill(parts []*part, total int, most func(*part) int) {
	for i := 0; i < len(parts) && p.given < total; i++ {
		p.given += parts[i].raise(total-p.given, most(parts[i]))
	}
}

// capSpares shares out what is left of a site's max_servers. It returns how many more servers that would allow.
func capSpares(plans []*plan, left int) int {
	allowed := make([]int, len(plans))
	for _, claim := range []func(*plan) int{
		func(p *plan) int { return min(p.urgent, p.have) },
		func(p *plan) int { return p.urgent },
		func(p *plan) int { return min(p.spares, p.have) },
		func(p *plan) int { return p.spares },
	} {
		for i, p := range plans {
			n := max(min(claim(p)-allowed[i], left), 0)
			allowed[i], left = allowed[i]+n, left-n
		}
	}
	for i, p := range plans {
		p.spares, p.urgent = allowed[i], min(p.urgent, allowed[i])
	}
	return max(left, 0)
}

// divide places every plan's spares within each host's limit. Those for which players wait come
// first, and only they displace another version's. No more than surplus are asked for on top.
func divide(plans []*plan, surplus int, now time.Duration) {
	place := func(total func(*plan) int, steps ...func(*part) int) {
		for _, among := range []func(*plan) []*part{func(p *plan) []*part { return p.sound }, func(p *plan) []*part { return p.shaky }} {
			for _, most := range steps {
				for _, p := range plans {
					p.fill(among(p), total(p), most)
				}
			}
		}
	}
	for _, p := range plans {
		p.fill(slices.Concat(p.sound, p.shaky), p.spares, func(t *part) int { return min(t.Claimed(p.Version), t.ready()) })
	}
	place(func(p *plan) int { return p.urgent }, (*part).ready, (*part).existing, (*part).possible, (*part).atAnyCost)
	place(func(p *plan) int { return p.spares }, (*part).ready, (*part).existing, (*part).possible)
	for _, p := range plans {
		surplus -= p.addSurplus(min(surplus, p.surplus), now)
	}
}

// addSurplus asks for up to so many servers beyond the target, and returns how many.
func (p *plan) addSurplus(most int, now time.Duration) (added int) {
	// A shaky host needs a server with which to show that it has recovered.
	for _, t := range p.shaky {
		if !t.onDemand() && !p.isPaused(t.host, now) {
			added += t.raise(most-added, min(p.spares, max(t.count.Starting, 1), t.possible()))
		}
	}
	// A spare moves to an earlier host by being started there. The old one is given up once that is ready.
	left := p.spares
	for _, t := range p.sound {
		if !t.onDemand() {
			added += t.raise(most-added, min(left, t.possible()))
		}
		if left -= t.given; left <= 0 {
			break
		}
	}
	return added
}
