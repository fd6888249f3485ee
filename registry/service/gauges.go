package service

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/caucus/caucus/registry/api"
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("caucus_"+name, help, labels, nil)
}

// Every process reports these.
var (
	leaderGauge = gauge("leader", "Whether this process leads the shard.", "shard")
	readyGauge  = gauge("ready", "Whether this process serves the shard, or could take it over.", "shard")
	stuckGauge  = gauge("loop_stuck", "Whether the shard's matching loop has stopped turning in this process.", "shard")

	problemsGauge = gauge("problems", "How many problems of the kind this process has found.", "kind")
)

// Only a shard's leader reports these.
var (
	waitingGauge    = gauge("waiting_players", "Players in the queue.", "queue")
	playingGauge    = gauge("live_matches", "Matches that are followed, and have yet to end.", "queue")
	oldestGauge     = gauge("oldest_wait_seconds", "The age of the oldest ticket.", "queue")
	timeoutGauge    = gauge("queue_timeout_seconds", "The queue's timeout.", "queue")
	votesGauge      = gauge("first_choices", "Waiting players whose first choice the datacenter is.", "shard", "datacenter")
	standingGauge   = gauge("datacenter_standing", "Whether the datacenter stands in any pool's runoff.", "shard", "datacenter")
	healthGauge     = gauge("datacenter_health", "Whether the datacenter has this health: open, full, resting, silent or drained.", "shard", "datacenter", "health")
	serversGauge    = gauge("servers", "A managed datacenter's servers: ready, busy and starting.", "shard", "datacenter", "state")
	wantedGauge     = gauge("servers_wanted", "The servers that a managed datacenter is asked to have, busy ones included.", "shard", "datacenter")
	kindGauge       = gauge("kind_servers", "A managed datacenter's servers of one kind: ready, busy, starting and wanted.", "shard", "datacenter", "kind", "state")
	hostsGauge      = gauge("hosts", "A managed datacenter's hosts that have this health: open, full, resting, silent, stopped or drained.", "shard", "datacenter", "health")
	duplicatesGauge = gauge("duplicate_managers", "A managed datacenter's hosts under whose name two managers run.", "shard", "datacenter")
	failingGauge    = gauge("failing_hosts", "A managed datacenter's hosts whose managers report a problem.", "shard", "datacenter")
	crashingGauge   = gauge("crashing_hosts", "A managed datacenter's hosts whose servers keep crashing.", "shard", "datacenter")
	restingGauge    = gauge("resting_versions", "The versions, of each kind, that rest in a managed datacenter because their servers keep crashing.", "shard", "datacenter")
)

type setGauge = func(desc *prometheus.Desc, value float64, labels ...string)

// gauges asks the shards that this process leads for their load, at each scrape.
type gauges struct{ service *Service }

func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	set := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	found := map[string]float64{}
	for _, p := range g.service.problems.list() {
		found[p.Kind]++
	}
	for _, kind := range problemKinds {
		set(problemsGauge, found[kind], kind)
	}
	var led []string
	for _, shard := range g.service.shards {
		leading := shard.health.leading.Load()
		set(leaderGauge, oneIf(leading), shard.name)
		set(readyGauge, oneIf(shard.health.serving()), shard.name)
		set(stuckGauge, oneIf(shard.health.healthy() != nil), shard.name)
		// A leader that is out of touch may have been replaced, and would repeat its successor's load.
		if leading && !shard.health.inTouch.silentFor(stalledAfter) {
			led = append(led, shard.name)
		}
	}
	for _, a := range askShards[api.Status](context.Background(), g.service, led, shardStatus, nil) {
		for _, q := range a.reply.Queues {
			set(waitingGauge, float64(q.Waiting), q.Name)
			set(playingGauge, float64(q.Playing), q.Name)
			set(oldestGauge, q.Oldest, q.Name)
			set(timeoutGauge, q.Timeout, q.Name)
			setRunning(set, q)
		}
		for _, d := range a.reply.Datacenters {
			setDatacenter(set, a.shard, d)
		}
	}
}

func setDatacenter(set setGauge, shard string, d api.DatacenterStatus) {
	set(votesGauge, float64(d.Waiting), shard, d.Name)
	set(standingGauge, oneIf(d.Standing), shard, d.Name)
	for _, health := range []api.Health{api.Open, api.Full, api.Resting, api.Silent, api.Drained} {
		set(healthGauge, oneIf(d.Health == health), shard, d.Name, string(health))
	}
	if len(d.Fleet) > 0 {
		total := d.Servers()
		set(serversGauge, float64(total.Ready), shard, d.Name, "ready")
		set(serversGauge, float64(total.Busy), shard, d.Name, "busy")
		set(serversGauge, float64(total.Starting), shard, d.Name, "starting")
		set(wantedGauge, float64(total.Wanted), shard, d.Name)
		resting := 0.0
		for _, f := range d.Fleet {
			resting += oneIf(f.Resting)
		}
		set(restingGauge, resting, shard, d.Name)
		setKinds(set, shard, d)
		setHosts(set, shard, d)
	} else if len(d.Hosts) > 0 { // which run no version, perhaps because of a problem
		setHosts(set, shard, d)
	}
}

func setKinds(set setGauge, shard string, d api.DatacenterStatus) {
	byKind := map[string][]api.FleetStatus{}
	for _, f := range d.Fleet {
		if f.Kind != "" {
			byKind[f.Kind] = append(byKind[f.Kind], f)
		}
	}
	for kind, fleet := range byKind {
		total := api.DatacenterStatus{Fleet: fleet}.Servers()
		for state, n := range map[string]int{"ready": total.Ready, "busy": total.Busy, "starting": total.Starting, "wanted": total.Wanted} {
			set(kindGauge, float64(n), shard, d.Name, kind, state)
		}
	}
}

// setHosts counts them, since hosts' names come and go.
func setHosts(set setGauge, shard string, d api.DatacenterStatus) {
	hosts, duplicates, failing, crashing := map[api.Health]float64{}, 0.0, 0.0, 0.0
	for _, h := range d.Hosts {
		hosts[h.Health]++
		duplicates += oneIf(h.Duplicate)
		failing += oneIf(h.Failing)
		crashing += oneIf(len(h.Crashing) > 0)
	}
	for _, health := range []api.Health{api.Open, api.Full, api.Resting, api.Silent, api.Stopped, api.Drained} {
		set(hostsGauge, hosts[health], shard, d.Name, string(health))
	}
	set(duplicatesGauge, duplicates, shard, d.Name)
	set(failingGauge, failing, shard, d.Name)
	set(crashingGauge, crashing, shard, d.Name)
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

var (
	runningGauge   = gauge("running_servers", "Game servers that report to the queue.", "queue")
	seatsGauge     = gauge("running_seats", "Seats on those servers: occupied and reserved.", "queue", "state")
	zonesGauge     = gauge("world_zones", "Zones that have players.", "queue")
	groupsGauge    = gauge("world_groups", "Groups, each the players of one zone on one server.", "queue")
	migratingGauge = gauge("world_migrations", "Migrations in flight.", "queue")
)

func setRunning(set func(*prometheus.Desc, float64, ...string), q api.QueueStatus) {
	if q.Running == nil {
		return
	}
	set(runningGauge, float64(q.Running.Servers), q.Name)
	set(seatsGauge, float64(q.Running.Players), q.Name, "occupied")
	set(seatsGauge, float64(q.Running.Reserved), q.Name, "reserved")
	if w := q.Running.World; w != nil {
		set(zonesGauge, float64(w.Zones), q.Name)
		set(groupsGauge, float64(w.Groups), q.Name)
		set(migratingGauge, float64(w.Migrating), q.Name)
	}
}
