package runoff

import (
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
)

// Everything that a player or a studio trades is priced here, in ping:
//
//	playing at a datacenter   the price of the ping to it, and its penalty
//	a second of waiting       Rules.MsPerSecond
//	leaving without a match   forecast.UnmatchedMs, times the chance of it
//	a wish that is not met    the Ms of its rule
//
// Limits are never traded. A datacenter beyond MaxPing has no price.

// A cost is a price in the units of a Ping. It may be a sum, or negative.
type cost int64

func costOf(ms float64) cost {
	const dearest = 1 << 24 // far above any ping, and safe to sum
	if tenths := ms * float64(datacenter.Millisecond); tenths < dearest {
		return cost(tenths)
	}
	return dearest
}

func (c cost) milliseconds() float64 { return float64(c) / float64(datacenter.Millisecond) }

// Cost returns what it costs each player of a ticket to play at a datacenter: the
// ping and the penalty. It is Unreachable if anyone's ping is over MaxPing.
func (r *Rules) Cost(t *Ticket, id datacenter.ID) datacenter.Ping {
	if mean := r.meanPings(t); mean != nil && t.Pings[id] <= r.MaxPing {
		return r.penalize(mean[id], id)
	}
	return r.penalize(t.Pings[id], id)
}

// meanPings returns nil where Pings are to be used: the published algorithm knows
// only a party's worst.
func (r *Rules) meanPings(t *Ticket) datacenter.Pings {
	if t.details == nil || r.Policy == Classic {
		return nil
	}
	return t.details.meanPings
}

func (r *Rules) penalize(ping datacenter.Ping, id datacenter.ID) datacenter.Ping {
	if ping > r.MaxPing {
		return datacenter.Unreachable
	}
	price := r.PingPrice(ping)
	if int(id) < len(r.Penalties) {
		price += int(r.Penalties[id])
	}
	return datacenter.Ping(min(price, int(datacenter.Unreachable)-1))
}

// PingPrice returns what a ping costs, in its own units. Each millisecond
// below GoodPing saves only a tenth, and each above BadPing counts double.
func (r *Rules) PingPrice(ping datacenter.Ping) int {
	switch {
	case ping < r.GoodPing:
		return int(r.GoodPing - (r.GoodPing-ping)/10)
	case r.BadPing > 0 && ping > r.BadPing:
		return 2*int(ping) - int(r.BadPing)
	}
	return int(ping)
}

// costsArePings reports whether a datacenter costs just its ping.
func (r *Rules) costsArePings() bool { return r.Penalties == nil && r.GoodPing == 0 && r.BadPing == 0 }

// playerPings returns the pings of a ticket's average player, which are over
// MaxPing wherever its worst is.
func (r *Rules) playerPings(t *Ticket) datacenter.Pings {
	pings := slices.Clone(r.meanPings(t))
	if pings == nil {
		return t.Pings
	}
	for id, worst := range t.Pings {
		if worst > r.MaxPing {
			pings[id] = worst
		}
	}
	return pings
}

// costs returns the cost of each datacenter to a player. Those beyond MaxPing cost
// more than the ceiling.
func (r *Rules) costs(pings datacenter.Pings) datacenter.Pings {
	if r.costsArePings() {
		return pings
	}
	costs := make(datacenter.Pings, len(pings))
	for id, ping := range pings {
		costs[id] = r.penalize(ping, datacenter.ID(id))
	}
	return costs
}

// ceiling returns the most that a datacenter within MaxPing can cost.
func (r *Rules) ceiling() datacenter.Ping {
	ceiling := r.penalize(r.MaxPing, 0)
	for id := range r.Penalties {
		ceiling = max(ceiling, r.penalize(r.MaxPing, datacenter.ID(id)))
	}
	return ceiling
}

// price works out what each datacenter costs a ticket.
func (p *Pool) price(t *Ticket) {
	if r := p.rules; t.details != nil || !r.costsArePings() {
		d := t.detailed()
		d.pool, d.costs, d.values = p, r.costs(r.playerPings(t)), nil
	}
	t.nearest, _ = t.costs().Best()
}

// waitCost returns the cost of a wait that is certain to end in a match.
func (r *Rules) waitCost(wait time.Duration) cost { return costOf(r.MsPerSecond * wait.Seconds()) }
