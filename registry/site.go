package registry

import (
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet"
	"github.com/caucus/caucus/registry/api"
)

// A site is a [Datacenter] at work.
type site struct {
	*Datacenter
	id      datacenter.ID
	drained bool
	managed *managed // nil unless it is
	alarm   alarm
	tally   siteTally
}

// managed is a datacenter's fleet, as this shard knows it.
type managed struct {
	fleet.Capacity
	scalers  map[string]*scaler // by version
	scaledAt time.Duration
}

func newSite(config *Config, id int) *site {
	s := &site{Datacenter: &config.Datacenters[id], id: datacenter.ID(id)}
	if s.Managed {
		s.managed = &managed{scalers: map[string]*scaler{}}
	}
	return s
}

func (s *site) clock() *alarm { return &s.alarm }

// site returns nil unless the config has the datacenter.
func (r *Registry) site(name string) *site {
	if id, ok := r.config.Directory.Find(name); ok {
		return r.sites[id]
	}
	return nil
}

// usable reports whether the site belongs on a version's ballots.
func (s *site) usable(version string, now time.Duration) bool {
	return !s.drained && (!s.Managed || s.managed.Usable(now, version))
}

// refresh tells the pools of one version whether a site is usable.
func (r *Registry) refresh(s *site, version string) {
	for _, q := range r.queues {
		if p := q.pools[version]; p != nil {
			p.SetUsable(s.id, s.usable(version, r.now), r.now)
			r.wind(p)
		}
	}
}

// Report takes a fleet manager's count of its servers.
func (r *Registry) Report(c api.Capacity, now time.Duration) {
	r.tick(now)
	s := r.site(c.Datacenter)
	if s == nil || !s.Managed {
		return
	}
	report := make(fleet.Report, len(c.Versions))
	for _, v := range c.Versions {
		report[v.Version] = fleet.Count{Ready: v.Ready, Busy: v.Busy, Starting: v.Starting}
	}
	before := s.managed.Versions()
	s.managed.Report(r.now, report)
	for _, version := range before {
		if !s.managed.Runs(version) {
			delete(s.managed.scalers, version)
			r.refresh(s, version)
		}
	}
	r.review(s)
}

// review brings the ballots and the scaling signals up to date with a managed site.
func (r *Registry) review(s *site) {
	for _, version := range s.managed.Versions() {
		r.refresh(s, version)
	}
	if s.managed.Silent(r.now) {
		r.siteAlarms.clear(s)
		return
	}
	if r.now >= s.managed.scaledAt+scaleEvery {
		r.scale(s)
	}
	next := s.managed.scaledAt + scaleEvery
	if at, ok := s.managed.NextChange(r.now); ok {
		next = min(next, at)
	}
	r.siteAlarms.set(s, next)
}

func (s *site) health(now time.Duration) api.Health {
	switch {
	case s.drained:
		return api.Drained
	case !s.Managed:
		return api.Open
	case s.managed.Silent(now):
		return api.Silent
	case slices.ContainsFunc(s.managed.Versions(), func(version string) bool { return s.usable(version, now) }):
		return api.Open
	}
	return api.Full
}
