package zones

import (
	"cmp"
	"slices"

	"github.com/caucus/caucus/datacenter"
)

const (
	// MeetingMs is what a player gains by meeting others: what one loses who gets no match.
	MeetingMs = 100
	// wastedMoveMs is the ping that a plan may add to spare one player a move.
	wastedMoveMs = 20
)

// Prices put what a move gains in milliseconds, to be set against the ping that it adds.
type Prices struct {
	Penalties   []datacenter.Ping // nil, or by datacenter what is added to a ping
	MsPerSecond float64           // of being apart from others in the same zone
	Company     float64           // for each player who leaves a thin server for a fuller one
}

// added returns what moving some groups to a datacenter adds to their players' costs,
// in all. It is zero if the world has no prices. A ping beyond MaxPing counts as that, and
// a player whose present ping is not known as no worse off.
func (w *World) added(to datacenter.ID, groups ...*group) (ms float64) {
	prices := w.config.Prices
	for _, g := range groups {
		from := g.host.Datacenter
		if prices == nil || from == to {
			continue
		}
		for _, r := range g.members {
			if prices.Penalties != nil {
				ms += prices.Penalties[to].Milliseconds() - prices.Penalties[from].Milliseconds()
			}
			if int(max(from, to)) < len(r.Pings) && r.Pings[from] != datacenter.Unreachable {
				ms += min(r.Pings[to], w.config.MaxPing).Milliseconds() - r.Pings[from].Milliseconds()
			}
		}
	}
	return ms
}

// added returns what the plan adds to the costs of all whom it moves.
func (p *plan) added() (ms float64) {
	for _, s := range p.steps {
		ms += p.World.added(s.to.Datacenter, s.group)
	}
	return ms
}

// better prefers the plan that adds less ping and wastes fewer moves, and then the shorter.
func (p *plan) better(other *plan) bool {
	price := func(p *plan) float64 { return p.added() + wastedMoveMs*float64(p.waste()) }
	return cmp.Or(cmp.Compare(price(p), price(other)), p.moves()-other.moves()) < 0
}

// worthMeeting reports whether uniting two groups is worth so much ping. It is
// worth more the longer they have been apart.
func (w *World) worthMeeting(a, b *group, added float64) bool {
	if w.config.Prices == nil {
		return true
	}
	apart := (w.now - max(a.since, b.since)).Seconds()
	return added <= united(a, b)*(MeetingMs+w.config.Prices.MsPerSecond*apart)
}

// worthMerging reports whether a group would gain by leaving a thin server for a datacenter.
func (w *World) worthMerging(g *group, to datacenter.ID) bool {
	return w.config.Prices == nil || w.added(to, g) <= w.config.Prices.Company*float64(len(g.members))
}

// nearest returns the mates that a group could meet for a price worth paying, by the
// ping added for each player united. Those that add none keep their order.
func (w *World) nearest(g *group, mates []*group) []*group {
	abroad := func(mate *group) bool { return mate.host.Datacenter != g.host.Datacenter }
	if w.config.Prices == nil || !slices.ContainsFunc(mates, abroad) {
		return mates
	}
	added := func(mate *group) float64 {
		return max(0, min(w.added(mate.host.Datacenter, g), w.added(g.host.Datacenter, mate)))
	}
	mates = slices.DeleteFunc(mates, func(mate *group) bool { return !w.worthMeeting(g, mate, added(mate)) })
	slices.SortStableFunc(mates, func(a, b *group) int { return cmp.Compare(added(a)/united(g, a), added(b)/united(g, b)) })
	return mates
}

// united counts the players who gain when two groups meet, which are the smaller's.
func united(a, b *group) float64 { return float64(min(len(a.members), len(b.members))) }
