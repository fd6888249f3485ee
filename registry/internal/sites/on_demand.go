package sites

import (
	"cmp"
	"slices"
	"time"

	"github.com/caucus/caucus/fleet"
	"github.com/caucus/caucus/registry/model"
)

// reportedWithin is how soon a host that has been sent an allocation counts its server as busy.
const reportedWithin = time.Second

// onDemand reports whether the host keeps no server ready, and starts one for each allocation.
func (h *host) onDemand() bool { return h.bootsWithin > 0 }

// unreported returns how many of an on-demand host's ports are spoken for, beyond those in its report.
// A server that is booting is both claimed and busy, and must count once.
func (h *host) unreported() int {
	if !h.onDemand() || h.unseen+h.claims == 0 {
		return 0
	}
	return max(h.unseen+h.claims-len(h.unsettled), h.claims-h.total.Busy)
}

// see notes that a report has so many more busy servers than the last.
func (h *host) see(more int, now time.Duration) {
	recent := 0
	for _, a := range h.unsettled {
		if now < a.askedAt+reportedWithin {
			recent++
		}
	}
	h.unseen = max(min(h.unseen-max(more, 0), recent), 0)
}

// mayStart reports whether the site's limits leave room for an on-demand host to start a server. Targets hold the other hosts to them.
func (s *Site) mayStart(g *group, now time.Duration) bool {
	under := func(limit int, hosts []*host, count func(*host) fleet.Count) bool {
		servers := 0
		for i := 0; i < len(hosts) && servers < limit; i++ {
			if h := hosts[i]; !h.Silent(now) {
				servers += count(h).Total() + h.unreported()
			}
		}
		return limit == 0 || servers < limit
	}
	return under(s.ScalingOf(g.Kind).Max, g.hosts, func(h *host) fleet.Count { return h.Count(g.Version) }) &&
		under(s.MaxServers, s.fleet.hosts, func(h *host) fleet.Count { return h.total })
}

// noteBoot learns from how an on-demand host dealt with an allocation. A server that
// never came up counts as a crash. A quick refusal by a host in use may be for want of a port.
func (f *managedFleet) noteBoot(h *host, m *model.Match, how Settlement, took, now time.Duration) {
	switch {
	case how == Confirmed:
		h.boot = (cmp.Or(h.boot, took) + took) / 2
	case how != Refused && how != Unanswered, h.Silent(now), h.Paused(now, m.Pool.Version):
	case took >= reportedWithin || h.total.Busy <= len(h.unsettled):
		f.began(h, buildOf(m), m.ID, now)
		f.crashed(h, buildOf(m), start{match: m.ID, at: now, players: slices.Concat(m.View().Teams...)}, "it did not start", now)
	}
}

// usualBoot is zero for a host that keeps its servers ready.
func (s *Site) usualBoot(h *host) time.Duration {
	return min(cmp.Or(h.boot, s.ScalingOf(h.kind).Boot), h.bootsWithin)
}

// BootFor returns how long the next match of a build can expect to wait for its server to boot.
func (s *Site) BootFor(b Build, now time.Duration) time.Duration {
	if g := s.group(b); g != nil && g.onDemand > 0 {
		if h := s.firstFree(g, now); h != nil {
			return s.usualBoot(h)
		}
	}
	return 0
}

// Booting returns how much longer a match can expect to wait for its server to boot, and false if none is booting for it.
func (s *Site) Booting(m *model.Match, now time.Duration) (time.Duration, bool) {
	h, a := s.asked(m)
	if a == nil || !h.onDemand() {
		return 0, false
	}
	waited := now - a.askedAt
	return max(0, min(max(s.usualBoot(h)-waited, waited/4), s.allowance(h)-waited)), true
}
