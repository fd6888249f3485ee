package vitals

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caucus/caucus/registry/api"
)

// A Severity says how much a concern matters.
type Severity string

// The severities, the gravest first.
const (
	Critical Severity = "critical" // players cannot get a match
	Warning  Severity = "warning"  // some get a worse one, or none
	Notice   Severity = "notice"   // worth knowing
)

// A Concern is one symptom, and all that shows it. Its text may quote a version,
// which can hold any character.
type Concern struct {
	Severity Severity `json:"severity"`
	Text     string   `json:"text"`
}

// Expiring reports whether over one in twenty expired. A few always do, because
// they close the game without cancelling.
func (f Flow) Expiring() bool { return 20*f.Expired > f.Matched+f.Cancelled+f.Expired+f.Failed }

// diagnose returns a few concerns at most, however large the config.
func (r *Report) diagnose(steps []step) []Concern {
	concerns := []Concern{}
	raise := func(severity Severity, format string, names []string) {
		if len(names) > 0 {
			concerns = append(concerns, Concern{severity, fmt.Sprintf(format, listed(names))})
		}
	}
	s := r.Status
	shards := func(has func(api.ShardStatus) bool) []string {
		return pick(s.Shards, has, func(shard api.ShardStatus) string { return shard.Name })
	}
	datacenters := func(health api.Health) []string {
		return pick(s.Datacenters, func(d api.DatacenterStatus) bool { return Health(d) == health }, nameOf)
	}
	queues := func(has func(api.QueueStatus, Flow) bool) []string {
		return pick(s.Queues, func(q api.QueueStatus) bool { return has(q, r.Queues[q.Name]) }, func(q api.QueueStatus) string { return q.Name })
	}

	raise(Critical, "no leader answers for shard %s", shards(func(shard api.ShardStatus) bool { return shard.Leader == "" }))
	raise(Critical, "shard %s", pick(s.Shards,
		func(shard api.ShardStatus) bool { return shard.Leader != "" && shard.Problem != "" },
		func(shard api.ShardStatus) string { return shard.Name + ": " + shard.Problem }))
	if len(s.Datacenters) > 0 && len(datacenters(api.Open))+len(datacenters(idle)) == 0 { // an idle one wakes when it is wanted
		concerns = append(concerns, Concern{Critical, "no datacenter can take a match"})
	}

	raise(Warning, "no word from the fleet manager in %s", datacenters(api.Silent))
	raise(Warning, "players wait, with no server ready, in %s", longStarved(s.Datacenters, steps))
	raise(Warning, "tickets are failing in %s", queues(func(_ api.QueueStatus, f Flow) bool { return f.Failed > 0 }))
	raise(Warning, "tickets are expiring in %s", queues(func(_ api.QueueStatus, f Flow) bool { return f.Expiring() }))

	slow := queues(func(q api.QueueStatus, _ Flow) bool { return q.Oldest > q.Timeout/2 })
	raise(Notice, "long waits in %s; see why with caucus explain --queue", slow)
	raise(Notice, "a new leader took over shard %s in the last minute", shards(func(shard api.ShardStatus) bool {
		return slices.ContainsFunc(steps, func(s step) bool { return slices.Contains(s.takeovers, shard.Name) })
	}))
	raise(Notice, "drained: %s", pick(s.Drains, func(api.Drain) bool { return true }, drained))
	return concerns
}

// longStarved passes over a fleet that is full only while its next server boots.
func longStarved(datacenters []api.DatacenterStatus, steps []step) []string {
	times := map[string]int{}
	for _, s := range steps {
		for _, name := range s.starved {
			times[name]++
		}
	}
	return pick(datacenters, func(d api.DatacenterStatus) bool { return Starved(d) && 2*times[d.Name] >= len(steps) }, nameOf)
}

func nameOf(d api.DatacenterStatus) string { return d.Name }

func drained(d api.Drain) string {
	switch {
	case d.Queue != "":
		return "queue " + d.Queue
	case d.Version != "":
		return "version " + d.Version
	}
	return d.Datacenter
}

func pick[T any](all []T, wanted func(T) bool, name func(T) string) (names []string) {
	for _, one := range all {
		if wanted(one) {
			names = append(names, name(one))
		}
	}
	return names
}

func listed(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
