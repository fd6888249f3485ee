package zones

import (
	"cmp"
	"iter"
	"slices"

	"github.com/caucus/caucus/datacenter"
)

const (
	// moveLimit bounds the players in a migration, and so its record in a journal.
	moveLimit = 128
	// stepLimit bounds a chain or ring, and so the servers that it locks.
	stepLimit = 8
	// tryLimit bounds the search for one.
	tryLimit = 32
)

// A plan is a set of moves after which, taken all at once, no server that
// receives a player is overfull.
type plan struct {
	*World
	steps []step
	tries int
}

// A step sends a group to a server, either to be beside a mate or to make room.
type step struct {
	group *group
	to    *host
	mate  *group
}

// join sends a group to its mate's server. If that is full, room is made by
// groups that have a mate elsewhere, and failing that by any that can go.
func (p *plan) join(g, mate *group) bool {
	return p.send(g, mate) && (p.pass(mate.host) || p.evict(mate.host, g.host))
}

func (p *plan) send(g, mate *group) bool {
	if !p.takes(mate.host, g) || len(g.members)+len(mate.members) > mate.host.Capacity {
		return false
	}
	p.steps = append(p.steps, step{g, mate.host, mate})
	return true
}

// pass makes room on a server by sending on groups that wanted to go anyway.
// Their seats count as free for those behind them, which is what closes a ring.
func (p *plan) pass(h *host) bool {
	for _, g := range h.groups {
		if p.free(h) >= 0 {
			break
		}
		if len(g.zone.groups) > 1 && !p.involves(g) {
			p.passOn(g)
		}
	}
	return p.free(h) >= 0
}

func (p *plan) passOn(g *group) {
	before := len(p.steps)
	for _, mate := range g.mates() {
		if p.tries++; p.tries > tryLimit || before == stepLimit || len(mate.members) < len(g.members) {
			return
		}
		if p.apart(g, mate) >= 1 && !p.moving(mate) && p.send(g, mate) && p.pass(mate.host) {
			return
		}
		p.steps = p.steps[:before]
	}
}

// evict makes room on a server by moving whole groups that were content there,
// the fewest players first. They go to the server that is being left if they
// fit, since that locks no other.
func (p *plan) evict(h, left *host) bool {
	groups := slices.DeleteFunc(slices.Clone(h.groups), p.involves)
	for need := -p.free(h); need > 0; need = -p.free(h) {
		if len(groups) == 0 {
			return false
		}
		// The smallest group that is enough, or else the largest.
		g := slices.MinFunc(groups, func(a, b *group) int {
			a1, b1 := len(a.members), len(b.members)
			if a1 >= need && b1 >= need {
				return a1 - b1
			}
			return b1 - a1
		})
		groups = without(groups, g)
		if p.takes(left, g) && p.free(left) >= len(g.members) {
			p.steps = append(p.steps, step{group: g, to: left})
		} else if to := p.vacancy(emptiestFirst, nil, g); to != nil {
			p.steps = append(p.steps, step{group: g, to: to})
		}
	}
	return true
}

// rehouse sends two groups to a third server.
func (p *plan) rehouse(a, b *group) bool {
	to := p.vacancy(emptiestFirst, nil, b, a)
	p.steps = append(p.steps, step{a, to, b}, step{group: b, to: to})
	return to != nil
}

// vacancy finds another server with room for the groups, and to the liking of
// suitable if that is not nil.
func (p *plan) vacancy(order order, suitable func(*host) bool, groups ...*group) *host {
	need := 0
	for _, g := range groups {
		need += len(g.members)
		if !p.movable(g) {
			return nil
		}
	}
	fits := func(h *host) bool {
		return p.idle(h) && p.free(h) >= need && (suitable == nil || suitable(h)) &&
			!slices.ContainsFunc(groups, func(g *group) bool { return g.host == h }) && p.admits(h, groups...)
	}
	for at := range p.sites(groups...) {
		if s := p.vacant[at]; s != nil {
			if h := s.find(need, order, fits); h != nil {
				return h
			}
		}
	}
	return nil
}

// sites yields where all the groups may play: the first group's datacenter if they
// are all in it, and then the others, cheapest first.
func (w *World) sites(groups ...*group) iter.Seq[site] {
	first := groups[0]
	allowed := func(dc datacenter.ID) bool {
		return !w.watcher.Drained(dc) && !slices.ContainsFunc(groups, func(g *group) bool { return !g.reaches(dc, w.config.MaxPing) })
	}
	return func(yield func(site) bool) {
		type option struct {
			dc    datacenter.ID
			added float64
		}
		var options []option
		home := first.host.Datacenter
		switch abroad := slices.ContainsFunc(groups, func(g *group) bool { return g.host.Datacenter != home }); {
		case !allowed(home):
		case abroad:
			options = append(options, option{home, w.added(home, groups...)})
		case !yield(site{first.zone.version, home}):
			return
		}
		for dc := range datacenter.ID(len(first.members[0].Pings)) {
			if dc != home && allowed(dc) {
				options = append(options, option{dc, w.added(dc, groups...)})
			}
		}
		slices.SortStableFunc(options, func(a, b option) int { return cmp.Compare(a.added, b.added) })
		for _, o := range options {
			if !yield(site{first.zone.version, o.dc}) {
				return
			}
		}
	}
}

// takes reports whether a group may be sent to a server, room aside.
func (p *plan) takes(h *host, g *group) bool {
	return p.idle(h) && !p.leaving(h) && p.movable(g) && p.admits(h, g)
}

// free counts a server's free seats after the plan.
func (p *plan) free(h *host) int {
	free := h.Free()
	for _, s := range p.steps {
		switch h {
		case s.group.host:
			free += len(s.group.members)
		case s.to:
			free -= len(s.group.members)
		}
	}
	return free
}

func (p *plan) moving(g *group) bool {
	return slices.ContainsFunc(p.steps, func(s step) bool { return s.group == g })
}

func (p *plan) involves(g *group) bool {
	return slices.ContainsFunc(p.steps, func(s step) bool { return s.group == g || s.mate == g })
}

func (p *plan) moves() (moves int) {
	for _, s := range p.steps {
		moves += len(s.group.members)
	}
	return moves
}

// waste counts the moves beyond those that would unite the same groups if
// every server had room.
func (p *plan) waste() int {
	waste := p.moves()
	for _, s := range p.steps {
		if s.mate != nil {
			waste -= min(len(s.group.members), len(s.mate.members))
		}
	}
	return waste
}
