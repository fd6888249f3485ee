package sites

import (
	"cmp"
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
	allowed int // of the spares, by max_servers
	given   int // to hosts

	parts        []*part // of every host that reports
	sound, shaky []*part // of those in service, in the order that they fill; the shaky are not counted on
}

// A part is what one host is asked for.
type part struct {
	*host
	count    fleet.Count
	ports    *ports
	given    int  // spare servers
	usable   int  // how many spares could be given matches
	relieved bool // earlier hosts have been asked for all the spares, for as long as a boot takes
}

// ports are a host's, which all its versions share.
type ports struct {
	left   int // that have no match, and have not been given out
	vacant int // that have no server at all
}

func (t *part) ready() int    { return t.count.Ready }
func (t *part) existing() int { return t.count.Ready + t.count.Starting }

// unlessRelieved keeps none of the spares of a host whose work earlier ones have had time to take over.
func unlessRelieved(most func(*part) int) func(*part) int {
	return func(t *part) int { return oneIf(!t.relieved) * most(t) }
}

// possible returns the most spares that it could have without stopping another version's.
func (t *part) possible() int { return max(t.existing(), t.given) + max(t.ports.vacant, 0) }

func (t *part) atAnyCost() int { return unlimited }

// raise gives a part up to n more spares, but not so that it has over most. It returns how many.
func (t *part) raise(n, most int) int {
	n = max(min(n, min(most, t.usable)-t.given, t.ports.left), 0)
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

// A turn is one round of sharing out: the plans in the order of their claim, and how many spares each may then have.
type turn struct {
	plans []*plan
	total func(*plan) int
}

// divide places the plans' spares within each host's limit, and within what is left of the site's max_servers.
//
// Those for which players wait come first, and only they displace another version's. They displace even those
// for which others wait, until their build has a third as many servers as the largest, so that none starves.
func divide(plans []*plan, left int, now time.Duration) {
	quietestFirst := slices.SortedStableFunc(slices.Values(plans), func(a, b *plan) int { return cmp.Compare(a.busy, b.busy) })
	busiestFirst := slices.Clone(quietestFirst)
	slices.Reverse(busiestFirst)
	largest := 0
	for _, p := range plans {
		largest = max(largest, p.busy+p.have)
	}
	starved := turn{quietestFirst, func(p *plan) int { return min(p.urgent, largest/3-p.busy) }}
	urgent := turn{quietestFirst, func(p *plan) int { return p.urgent }}
	rest := turn{busiestFirst, func(p *plan) int { return p.spares }}

	for _, t := range []turn{starved, urgent, rest} {
		left = t.allow(left)
	}
	for _, p := range plans {
		p.spares, p.urgent = p.allowed, min(p.urgent, p.allowed)
		p.fill(slices.Concat(p.sound, p.shaky), p.spares, func(t *part) int { return min(t.Claimed(p.Version), t.ready()) })
	}
	for _, t := range []turn{starved, urgent} {
		t.place((*part).ready, (*part).existing, (*part).possible, (*part).atAnyCost)
	}
	rest.place(unlessRelieved((*part).ready), unlessRelieved((*part).existing), (*part).possible)
	for _, p := range rest.plans {
		left -= p.addSurplus(min(left, p.surplus), now)
	}
}

// allow shares out so many servers, first to keep those that exist. It returns how many are left.
func (t turn) allow(left int) int {
	for _, most := range []func(*plan) int{func(p *plan) int { return min(t.total(p), p.have) }, t.total} {
		for _, p := range t.plans {
			n := max(min(most(p)-p.allowed, left), 0)
			p.allowed, left = p.allowed+n, left-n
		}
	}
	return max(left, 0)
}

// place fills the sound hosts and then the shaky, each by steps of how many it may be given.
func (t turn) place(steps ...func(*part) int) {
	for _, among := range []func(*plan) []*part{func(p *plan) []*part { return p.sound }, func(p *plan) []*part { return p.shaky }} {
		for _, most := range steps {
			for _, p := range t.plans {
				p.fill(among(p), t.total(p), most)
			}
		}
	}
}

// addSurplus asks for up to so many servers beyond the target, and returns how many.
func (p *plan) addSurplus(most int, now time.Duration) (added int) {
	// A shaky host keeps its spares until the sound ones have theirs, and then one with which to show that it has recovered.
	lacking := p.spares
	for _, t := range p.sound {
		lacking -= max(t.ready(), oneIf(t.onDemand())*t.given)
	}
	for _, t := range p.shaky {
		if !t.onDemand() {
			added += t.raise(most-added, min(p.spares, max(t.count.Starting, 1, min(t.ready(), lacking)), t.possible()))
		}
	}
	// A spare moves to an earlier host by being started there. The old one is given up once that is ready, or should be.
	left := p.spares
	for _, t := range p.sound {
		if left > 0 {
			t.shares[p.Version].neededAt = now
		}
		if t.onDemand() {
			left -= min(t.given+t.ports.left, t.possible())
		} else {
			added += t.raise(most-added, min(left, t.possible()))
			left -= t.given
		}
	}
	return added
}
