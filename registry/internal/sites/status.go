package sites

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/caucus/caucus/fleet"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// Why a manager is ignored.
var (
	duplicateManager = "two managers have this name, and the newer is ignored until the older stops; stop one, or give each its own --name"
	tooManyHosts     = fmt.Sprintf("the datacenter has %d hosts, which is the limit", api.MaxHosts)
)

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
	for _, b := range s.fleet.builds {
		g := s.fleet.groups[b]
		hosts := g.reporting(now)
		if status.Health == api.Silent {
			hosts = g.hosts // the last that was known is better than nothing
		} else if len(hosts) == 0 {
			continue
		}
		var count fleet.Count
		for _, h := range hosts {
			count = add(count, h.Count(b.Version))
		}
		status.Fleet = append(status.Fleet, api.FleetStatus{
			Servers: api.Servers{Version: b.Version, Ready: count.Ready, Busy: count.Busy, Starting: count.Starting},
			Kind:    b.Kind, Wanted: g.wanted, Reason: g.sent.Reason, Resting: g.rests(now),
		})
	}
	for _, h := range s.fleet.hosts {
		if h.manager.exists && (h.named() || len(s.fleet.hosts) > 1 || now < h.duplicateUntil || h.failing(now)) {
			status.Hosts = append(status.Hosts, s.fleet.status(h, now))
		}
	}
	return status
}

func (f *managedFleet) status(h *host, now time.Duration) api.HostStatus {
	total := h.total
	status := api.HostStatus{
		Name: h.name, Kind: h.kind, Health: h.health(now), Versions: h.Versions(),
		Ready: total.Ready, Busy: total.Busy, Starting: total.Starting, Limit: h.limit, Duplicate: now < h.duplicateUntil,
		Failing: h.failing(now), Cost: h.cost, OnDemand: h.onDemand(),
	}
	c := f.crashesOn(h, now)
	if status.Crashing = c.versions; c.resting > 0 && c.resting == len(h.Versions()) {
		status.Health = api.Resting
	}
	for _, share := range h.shares {
		status.Wanted += share.sent.Desired
	}
	return status
}

// hostCrashes are those that cannot be put down to a build.
type hostCrashes struct {
	versions []string
	resting  int    // for how many of them the host rests
	oneCause bool   // the same players were in them
	reason   string // of the last
}

func (f *managedFleet) crashesOn(h *host, now time.Duration) (c hostCrashes) {
	for _, version := range h.Versions() {
		g := f.groups[Build{h.kind, version}]
		if !h.inService(now) || !g.isCrashing(h, now) || g.rests(now) {
			continue
		}
		b := cmp.Or(g.against(h, now), &h.record(version).breaker)
		c.versions, c.reason, c.oneCause = append(c.versions, version), b.reason, b.state(now) == doubted
		c.resting += oneIf(g.resting(h, now) != nil)
	}
	return c
}

func (c hostCrashes) String() string {
	text := fmt.Sprintf("its servers of version %s keep crashing%s", model.Listed(c.versions), lastCrash(c.reason))
	switch {
	case c.resting > 0:
		return text + ", so it rests, and the other hosts take its matches"
	case c.oneCause:
		return text + ", with some of the same players each time"
	}
	return text
}

func lastCrash(reason string) string {
	if reason == "" {
		return ""
	}
	return fmt.Sprintf(" (the last: %.100s)", reason)
}

// Problems returns what is wrong with single hosts and builds. A datacenter's health tells of the rest.
func (all *Sites) Problems(now time.Duration) (found []api.Problem) {
	for _, s := range all.All {
		if !s.Managed || s.fleet.silent(now) {
			continue
		}
		for _, b := range s.fleet.builds {
			if g := s.fleet.groups[b]; g.rests(now) {
				found = append(found, api.Problem{
					Kind: "version_crashing", Where: fmt.Sprintf("version %s in %s", b, s.Name),
					Text: "its servers keep crashing" + lastCrash(g.record.reason) + ", so it rests, and is tried with one match at a time",
				})
			}
		}
		for _, h := range s.fleet.hosts {
			note := func(kind, text string) {
				found = append(found, api.Problem{Kind: kind, Where: "host " + api.DrainHost(s.Name, h.name).Host, Text: text})
			}
			switch crashes := s.fleet.crashesOn(h, now); {
			case now < h.duplicateUntil:
				note("duplicate_manager", duplicateManager)
			case h.manager.exists && h.health(now) == api.Silent:
				note("host_silent", "its manager has stopped reporting, and the other hosts take its matches")
			case h.failing(now):
				note("host_failing", h.problem)
			case len(crashes.versions) > 0:
				note("host_crashing", crashes.String())
			case h.inService(now) && h.stuck():
				note("host_stuck", "the servers that it was asked for are long overdue; see its manager's log")
			}
		}
	}
	return found
}

func (h *host) failing(now time.Duration) bool { return h.problem != "" && h.inService(now) }

func (h *host) stuck() bool {
	for _, share := range h.shares {
		if share.stuck && share.sent.Desired > share.busy {
			return true
		}
	}
	return false
}
