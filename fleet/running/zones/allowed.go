package zones

import (
	"math"
	"slices"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/eligible"
	"github.com/caucus/caucus/runoff/rules"
)

// movable reports whether a group may leave its server. Unless the server is on its
// way out, or the group goes to join its party, it must leave nobody who is beside it.
func (w *World) movable(g *group) bool {
	pinned := func(r *roamer) bool { return slices.Contains(g.host.pinned, r.ID) }
	return !slices.ContainsFunc(g.members, pinned) && (g.ofParty || w.leaving(g.host) || !w.hasNeighbour(g))
}

// hasNeighbour reports whether a member is beside a player of the same server who is
// across a border. Those who have strayed from their party's zone do not count.
func (w *World) hasNeighbour(g *group) bool {
	near := max(w.config.Margin, w.config.ZoneSize/20)
	atHome := func(r *roamer) bool { return w.config.depth(r.group.zone.Zone, r.at) >= -near }
	for _, other := range g.host.groups {
		for i := 0; other != g && i < len(other.members); i++ {
			beside := func(r *roamer) bool { return r.at.within(near, other.members[i].at) && atHome(r) }
			if slices.ContainsFunc(g.members, beside) && atHome(other.members[i]) {
				return true
			}
		}
	}
	return false
}

// unknown is within no distance of any point.
var unknown = Point{math.NaN(), math.NaN()}

func (p Point) within(distance float64, of Point) bool {
	x, y := p.X-of.X, p.Y-of.Y
	return x*x+y*y <= distance*distance
}

// couldMeet reports whether two groups may share a server, and one of them may move.
func (w *World) couldMeet(a, b *group) bool {
	return w.compatible(a, b) && (w.movable(a) || w.movable(b))
}

// compatible asks only Apart, as an open world has no other rule.
func (w *World) compatible(a, b *group) bool {
	return !w.rules.Lineup.Apart.Parts(0, a.asParty(&w.scratch[0]), b.asParty(&w.scratch[1]))
}

// admits reports whether the queue's rules let some groups onto a server, beside
// its players and those whom the plan sends there.
func (p *plan) admits(h *host, groups ...*group) bool {
	for i, g := range groups {
		party := eligible.Party{Party: g.asParty(&p.scratch[0]), Version: g.zone.version, Ping: g.pingTo(h.Datacenter)}
		if p.rules.Allows(h.Server, party) != eligible.None ||
			slices.ContainsFunc(groups[:i], func(other *group) bool { return !p.compatible(g, other) }) ||
			slices.ContainsFunc(p.steps, func(s step) bool { return s.to == h && !p.compatible(g, s.group) }) {
			return false
		}
	}
	return true
}

func (g *group) asParty(party *rules.Party) *rules.Party {
	party.Players = party.Players[:0]
	for _, r := range g.members {
		party.Players = append(party.Players, r.Player.Player)
	}
	return party
}

// pingTo returns the worst ping that a move to a datacenter would give a member. It is zero
// where they are, so someone whose pings are unknown may play there, and only there.
func (g *group) pingTo(dc datacenter.ID) (worst datacenter.Ping) {
	for i := 0; dc != g.host.Datacenter && i < len(g.members); i++ {
		pings := g.members[i].Pings
		if int(dc) >= len(pings) {
			return datacenter.Unreachable
		}
		worst = max(worst, pings[dc])
	}
	return worst
}

func (g *group) reaches(dc datacenter.ID, maxPing datacenter.Ping) bool {
	return g.pingTo(dc) <= maxPing
}
