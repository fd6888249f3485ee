package sites

import (
	"time"

	"github.com/caucus/caucus/fleet"
	"github.com/caucus/caucus/internal/model"
	"github.com/caucus/caucus/registry/api"
)

// A managedFleet is a datacenter's servers, as this shard knows them.
type managedFleet struct {
	fleet.Capacity
	scalers  map[string]*scaler // by version
	scaledAt time.Duration
}

// Report takes a fleet manager's count of its servers.
func (all *Sites) Report(c api.Capacity, now time.Duration) {
	s := all.Find(c.Datacenter)
	if s == nil || !s.Managed {
		return
	}
	report := make(fleet.Report, len(c.Versions))
	for _, v := range c.Versions {
		report[v.Version] = fleet.Count{Ready: v.Ready, Busy: v.Busy, Starting: v.Starting}
	}
	before := s.fleet.Versions()
	s.fleet.Report(now, report)
	for _, version := range before {
		if !s.fleet.Runs(version) {
			delete(s.fleet.scalers, version)
			all.queues.Recheck(s, version, now)
		}
	}
	all.review(s, now)
}

// review brings the ballots and the scaling signals up to date with a managed site.
func (all *Sites) review(s *Site, now time.Duration) {
	for _, version := range s.fleet.Versions() {
		all.queues.Recheck(s, version, now)
	}
	if s.fleet.Silent(now) {
		all.reviews.Clear(s)
		return
	}
	if now >= s.fleet.scaledAt+ScaleEvery {
		all.scale(s, now)
	}
	next := s.fleet.scaledAt + ScaleEvery
	if at, ok := s.fleet.NextChange(now); ok {
		next = min(next, at)
	}
	all.reviews.Set(s, next)
}

// Allocation returns what a site is told of a match. A managed one is asked to confirm it.
func (all *Sites) Allocation(s *Site, m *model.Match) *api.Allocation {
	a := model.Allocation(m)
	if s.Managed {
		a.Confirm, a.ConfirmWithin = api.Confirmations(s.Name).For(all.shard), s.ConfirmWithin.Seconds()
	}
	return a
}

// Claim keeps one of a site's servers from other matches, until [Sites.Settle].
func (all *Sites) Claim(s *Site, version string, now time.Duration) {
	if s.Managed {
		s.fleet.Claim(version)
		all.queues.Recheck(s, version, now)
	}
}

// A Settlement is how a claim on a server ended.
type Settlement uint8

// Only a refusal or silence counts against the fleet.
const (
	Withdrawn Settlement = iota
	Confirmed
	Refused
	Unanswered
)

// Settle ends a claim.
func (all *Sites) Settle(s *Site, version string, how Settlement, now time.Duration) {
	if !s.Managed {
		return
	}
	switch how {
	case Withdrawn:
		s.fleet.Unclaim(version)
	case Confirmed:
		s.fleet.Confirmed(version)
	case Refused:
		s.fleet.Refused(now, version)
	case Unanswered:
		s.fleet.Unanswered(now, version)
	}
	all.review(s, now)
}
