package sites

import (
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/internal/model"
	"github.com/caucus/caucus/internal/totals"
	"github.com/caucus/caucus/registry/api"
)

// A Site is a datacenter at work.
type Site struct {
	*model.Datacenter
	ID      datacenter.ID
	Drained bool
	Totals  totals.Totals // of the matches hosted here

	alarm.Slot               // for its next review
	fleet      *managedFleet // nil if it is unmanaged
}

// Usable reports whether the site belongs on a version's ballots.
func (s *Site) Usable(version string, now time.Duration) bool {
	return !s.Drained && (!s.Managed || s.fleet.Usable(now, version))
}

// CanProvide reports whether the site has a server for a version, or can be
// expected to start one if it is asked to.
func (s *Site) CanProvide(version string, now time.Duration) bool {
	if s.Usable(version, now) {
		return true
	}
	return s.runs(version) && !s.Drained && !s.fleet.Silent(now) && s.fleet.scaler(version).CanGrow()
}

func (s *Site) runs(version string) bool { return s.Managed && s.fleet.Runs(version) }

// WhyUnusable says, for an operator, what keeps the site off a version's ballots.
func (s *Site) WhyUnusable(version string, now time.Duration) string {
	switch health := s.health(now); {
	case health == api.Drained || health == api.Silent:
		return string(health)
	case s.Managed && !s.runs(version):
		return "its fleet does not run this version"
	}
	return string(api.Full)
}

func (s *Site) health(now time.Duration) api.Health {
	switch {
	case s.Drained:
		return api.Drained
	case !s.Managed:
		return api.Open
	case s.fleet.Silent(now):
		return api.Silent
	case slices.ContainsFunc(s.fleet.Versions(), func(version string) bool { return s.Usable(version, now) }):
		return api.Open
	}
	return api.Full
}

// Status returns all that the site knows of itself, which leaves out who is waiting for it.
func (s *Site) Status(now time.Duration) api.DatacenterStatus {
	t := &s.Totals
	status := api.DatacenterStatus{
		Name: s.Name, Health: s.health(now), Matches: t.Matches, Players: t.Matched,
		Ping: math.Round(t.Mean(t.Ping)*10) / 10, ExtraPing: math.Round(t.Mean(t.ExtraPing)*10) / 10,
	}
	if !s.Managed {
		return status
	}
	for _, version := range s.fleet.Versions() {
		count, sent := s.fleet.Count(version), s.fleet.scaler(version).sent
		status.Fleet = append(status.Fleet, api.FleetStatus{
			Servers: api.Servers{Version: version, Ready: count.Ready, Busy: count.Busy, Starting: count.Starting},
			Wanted:  sent.Desired, Reason: sent.Reason,
		})
	}
	return status
}
