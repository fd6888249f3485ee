package sites

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/fleet"
	"github.com/caucus/caucus/registry/api"
)

// lateAfter is how long a manager, which reports every second, may be quiet before
// matches avoid its host and another manager may take its place.
const lateAfter = 2 * time.Second

// A host is the part of a site's fleet that one manager runs.
type host struct {
	fleet.Capacity
	name  string      // in lower case
	kind  string      // of all its servers
	limit int         // the most servers that it can run; 0 if its manager does not say
	total fleet.Count // of all its versions

	cost        float64       // cheaper hosts are filled first
	bootsWithin time.Duration // zero unless it starts servers on demand
	boot        time.Duration // how long that has lately taken
	unseen      int           // allocations that its report does not count as busy yet

	drained bool
	stopped bool   // its manager said that it was exiting
	problem string // what it says is wrong

	manager        manager       // the one that is heeded; zero until one has reported
	rival          manager       // the last that reported under the same name, and was ignored
	duplicateUntil time.Duration // until when the two count as both running

	claims    int                    // matches that have one of its servers set aside
	unsettled map[string]*allocation // by match: those that its manager has yet to answer
	calledOff []calledOff            // oldest first
	shares    map[string]*share      // by version

	hasCrashed bool                   // some match of its has, so its records are worth reading
	overall    breaker                // of all its matches
	records    map[string]*hostRecord // by version
	triedAfter int                    // the count of its site's matches at which it is due one, should its servers crash
}

// fillsBefore orders hosts. The order never changes with their load, so the last ones empty.
func (h *host) fillsBefore(other *host) int {
	return cmp.Or(cmp.Compare(h.cost, other.cost), cmp.Compare(oneIf(h.onDemand()), oneIf(other.onDemand())), cmp.Compare(h.name, other.name))
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

// A manager is one run of a fleet manager's process.
type manager struct {
	inbox   string // empty for one that gives no host
	started int64
	heardAt time.Duration
	exists  bool
}

func (m manager) late(now time.Duration) bool { return !m.exists || now >= m.heardAt+lateAfter }

func (m manager) olderThan(other manager) bool {
	return cmp.Or(cmp.Compare(m.started, other.started), cmp.Compare(m.inbox, other.inbox)) < 0
}

// named is false for a manager that gives no host. It speaks for the whole
// datacenter, and reads its allocations and its target where anyone can.
func (h *host) named() bool { return h.name != api.UnnamedHost }

// heed decides whether a report is from the host's manager. Of two that run at
// once the older is, so that every shard chooses the same one.
func (h *host) heed(from manager, now time.Duration) bool {
	switch {
	case h.manager.exists && from.inbox == h.manager.inbox:
	case h.stopped || h.manager.late(now) || from.olderThan(h.manager):
		h.rival, h.duplicateUntil = manager{}, 0
	default:
		h.rival = from
		return false
	}
	return true
}

// inService reports whether the host may be given matches and spare servers.
func (h *host) inService(now time.Duration) bool { return !h.drained && !h.stopped && !h.Silent(now) }

// free returns how many more matches of a version the host may be sent now.
func (h *host) free(version string, now time.Duration) int {
	if h.isFull() || !h.inService(now) {
		return 0
	} else if h.onDemand() {
		return h.Allows(now, version, h.room()-h.unreported())
	}
	return h.Free(now, version)
}

// isFull is a quick look at its report. Hosts fill in order, so a search for a free one passes many that are.
func (h *host) isFull() bool {
	if h.onDemand() {
		return h.room() == 0
	}
	return h.total.Ready == 0
}

// unlimited is more servers than any report has, and safe to add up.
const unlimited = math.MaxInt32 / (2 * api.MaxHosts)

// room returns how many more servers the host could start, of any version.
func (h *host) room() int { return h.portsBeside(h.total.Total()) }

// portsBeside returns how many servers the host could run beside so many.
func (h *host) portsBeside(servers int) int {
	if h.limit == 0 {
		return unlimited
	}
	return max(h.limit-servers, 0)
}

func add(a, b fleet.Count) fleet.Count {
	return fleet.Count{Ready: a.Ready + b.Ready, Busy: a.Busy + b.Busy, Starting: a.Starting + b.Starting}
}

func (h *host) health(now time.Duration) api.Health {
	switch {
	case h.drained:
		return api.Drained
	case h.stopped:
		return api.Stopped
	case h.Silent(now):
		return api.Silent
	case slices.ContainsFunc(h.Versions(), func(version string) bool { return h.free(version, now) > 0 }):
		return api.Open
	}
	return api.Full
}
