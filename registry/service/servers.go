package service

import (
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
)

// gameServers is followed by a datacenter, "report", "update" or "end", and a queue.
const gameServers api.Topic = "caucus.server"

func byDatacenterVerbAndQueue(in *intake, config *registry.Config) []string {
	tails := byQueue(in, config)
	for i := range tails {
		tails[i] = "*.*." + tails[i]
	}
	return tails
}

func decodeServerMessage(_ *intake, config *registry.Config, q *registry.Queue, msg *nats.Msg) (_ action, err *api.Error) {
	var m *registry.ServerMessage
	tokens := strings.Split(msg.Subject, ".")
	switch datacenter, verb := tokens[2], tokens[3]; verb {
	case "report":
		m, err = config.ParseReport(q, datacenter, msg.Data)
	case "update":
		m, err = config.ParseUpdate(q, datacenter, msg.Data)
	case "end":
		return decodeEnding(q, datacenter, msg)
	default:
		err = api.ErrBadRequest.Errorf("a game server sends a report, an update or an end, not %.64q", verb).In("subject")
	}
	return func(l *leader, now time.Duration) {
		if err := l.registry.Hear(m, msg.Reply, now); err != nil {
			l.refuse(msg.Reply, err)
		}
	}, err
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
