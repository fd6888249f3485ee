package sites

import (
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// A Site is a datacenter at work.
type Site struct {
	*model.Datacenter
	ID      datacenter.ID
	Drained bool
	Totals  ledger.Totals // of the matches hosted here

	alarm.Slot               // for its next review
	fleet      *managedFleet // nil if it is unmanaged
}

// group returns nil unless one of the site's hosts runs the build.
func (s *Site) group(b Build) *group {
	if !s.Managed {
		return nil
	}
	return s.fleet.groups[b]
}

// Usable reports whether the site belongs on the ballots of those who need a build.
func (s *Site) Usable(b Build, now time.Duration) bool {
	if s.Drained || !s.Managed {
		return !s.Drained
	}
	g := s.group(b)
	return g != nil && slices.ContainsFunc(g.hosts, func(h *host) bool { return h.free(b.Version, now) > 0 })
}

// CanProvide reports whether the site has a server of a build, or can be
// expected to start one if it is asked to.
func (s *Site) CanProvide(b Build, now time.Duration) bool {
	if s.Usable(b, now) {
		return true
	}
	g := s.group(b)
	return g != nil && !s.Drained && g.CanGrow() && slices.ContainsFunc(g.hosts, func(h *host) bool {
		return h.inService(now) && (h.Count(b.Version).Starting > 0 || h.room() > 0)
	})
}

// WhyUnusable says, for an operator, what keeps the site off the ballots of those who need a build.
func (s *Site) WhyUnusable(b Build, now time.Duration) string {
	if health := s.health(now); health == api.Drained || health == api.Silent {
		return string(health)
	}
	switch g := s.group(b); {
	case !s.Managed:
	case !slices.ContainsFunc(s.fleet.hosts, func(h *host) bool { return h.manager.exists && h.kind == b.Kind }):
		if b.Kind == "" {
			return "its servers all have a kind, and the queue names none"
		}
		return "its fleet has no servers of kind " + b.Kind
	case g == nil:
		return "its fleet does not run this version"
	case !slices.ContainsFunc(g.hosts, func(h *host) bool { return h.inService(now) }):
		return "the hosts that could take it are drained, stopped or silent"
	}
	return string(api.Full)
}

func (s *Site) health(now time.Duration) api.Health {
	switch {
	case s.Drained:
		return api.Drained
	case !s.Managed:
		return api.Open
	case s.fleet.silent(now):
		return api.Silent
	case slices.ContainsFunc(s.fleet.builds, func(b Build) bool { return s.Usable(b, now) }):
		return api.Open
	case !slices.ContainsFunc(s.fleet.hosts, func(h *host) bool { return !h.drained && !h.Silent(now) }):
		return api.Drained
	}
	return api.Full
}
