package zones

import (
	"slices"
	"time"

	"github.com/caucus/caucus/fleet/running/seats"
)

const (
	// mateLimit bounds the groups of a crowded zone that one look takes in.
	mateLimit = 32
	// patience is how many times Settle a gathering waits for each move that it
	// wastes, per player that it unites.
	patience = 3
	// crowdedAfter is how many times Settle players stay apart for want of room
	// before another server is asked for.
	crowdedAfter = 10
	// auditAfter is how long a server may be thin, or closing, before it is emptied.
	auditAfter = 30 * time.Second
)

func (w *World) reviewLater(g *group) {
	if !g.due && len(g.zone.groups) > 1 {
		g.due = true
		w.reviews.push(g, w.now+w.config.Settle)
	}
}

// review tries to bring a group together with another of its zone. It comes
// back for as long as there is one that would fit on the same server.
func (w *World) review(g *group) {
	g.due = false
	if len(g.members) == 0 {
		return
	}
	mates := g.mates()
	if len(mates) > 0 || len(g.zone.groups) > mateLimit && 2*len(g.members) <= g.host.Capacity {
		w.reviewLater(g)
	}
	if !w.idle(g.host) {
		return
	}
	const tries = 3
	mates = slices.DeleteFunc(mates, func(mate *group) bool { return !w.idle(mate.host) || w.apart(g, mate) < 1 || !w.couldMeet(g, mate) })
	mates = w.nearest(g, mates)
	for _, mate := range mates[:min(tries, len(mates))] {
		if w.gather(g, mate) {
			return
		}
	}
}

// mates returns groups of the same zone that would fit on one server with g, largest first.
func (g *group) mates() (mates []*group) {
	z := g.zone
	for range min(len(z.groups), mateLimit) {
		z.cursor = (z.cursor + 1) % len(z.groups)
		mate := z.groups[z.cursor]
		if mate != g && len(g.members)+len(mate.members) <= max(g.host.Capacity, mate.host.Capacity) {
			mates = append(mates, mate)
		}
	}
	slices.SortStableFunc(mates, func(a, b *group) int { return len(b.members) - len(a.members) })
	return mates
}

// apart is how many times Settle two groups have shared a zone.
func (w *World) apart(a, b *group) float64 {
	return float64(w.now-max(a.since, b.since)) / float64(w.config.Settle)
}

// gather begins the cheapest migration that unites two groups, unless it adds too
// much ping, or it is worth waiting for a seat to open or for one of them to walk on.
func (w *World) gather(a, b *group) bool {
	var best *plan
	room := false
	for _, attempt := range []func(*plan) bool{
		func(p *plan) bool { return p.join(a, b) },
		func(p *plan) bool { return p.join(b, a) },
		func(p *plan) bool { return p.rehouse(a, b) },
	} {
		p := &plan{World: w}
		if !attempt(p) {
			continue
		}
		room = true
		if p.moves() <= moveLimit && w.worthMeeting(a, b, p.added()) && (best == nil || p.better(best)) {
			best = p
		}
	}
	switch {
	case best != nil && w.apart(a, b) >= 1+patience*float64(best.waste())/united(a, b):
		w.begin(best)
		return true
	case !room && w.apart(a, b) >= crowdedAfter && w.movable(a) && w.movable(b):
		w.crowded(b, a)
	}
	return false
}

// audit empties a server that is on its way out, or is below the target and
// whose groups all fit on fuller ones that are near enough.
func (w *World) audit(h *host) {
	h.due = false
	leaving := w.leaving(h)
	if !w.idle(h) || !leaving && (h.Taken() >= w.config.Target || len(h.Expected) > 0) {
		return
	}
	p := &plan{World: w}
	for _, g := range h.groups {
		if p.moves()+len(g.members) > moveLimit || !w.movable(g) {
			continue
		}
		to := p.vacancy(fullestFirst, func(to *host) bool {
			return leaving || to.Taken() >= h.Taken() && to.Capacity-p.free(to)+len(g.members) <= w.config.Target && w.worthMerging(g, to.Datacenter)
		}, g)
		if to != nil {
			p.steps = append(p.steps, step{group: g, to: to})
		} else if leaving {
			w.crowded(g)
		}
	}
	if len(p.steps) > 0 && (leaving || p.moves() == h.Taken()) {
		w.begin(p)
	}
}

// crowded asks for a server where all the groups could play.
func (w *World) crowded(groups ...*group) {
	for at := range w.sites(groups...) {
		w.watcher.Crowded(at.version, at.datacenter)
		return
	}
}

// idle reports whether a host may be drawn into a migration.
func (w *World) idle(h *host) bool {
	return h.State == seats.Live && !h.Locked && !h.Overdue(w.now) && w.now >= h.rests && !slices.ContainsFunc(h.Expected, w.awaited)
}

// awaited reports whether the rest of a player's party has come before them.
// Were those moved now, there might be no seat beside them for the latecomer.
func (w *World) awaited(r *seats.Reservation) bool {
	return w.parties[r.Player.Party] != nil && w.transits[r.Player.ID] == nil
}

func (w *World) leaving(h *host) bool {
	return h.Closing || w.watcher.Drained(h.Datacenter)
}
