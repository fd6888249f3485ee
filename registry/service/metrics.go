package service

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
)

// Every label's values come from the config or from a fixed list. Nothing that
// a client sends, a version least of all, becomes one.
type metrics struct {
	registry *prometheus.Registry

	tickets, matches, placed, refusals, terms, journalBytes *prometheus.CounterVec
	wait, ping, extraPing, write, turn                      *prometheus.HistogramVec
}

func newMetrics(s *Service) *metrics {
	r := prometheus.NewRegistry()
	r.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), gauges{s})
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(r).NewCounterVec(prometheus.CounterOpts{Namespace: "caucus", Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, label string) *prometheus.HistogramVec {
		return promauto.With(r).NewHistogramVec(prometheus.HistogramOpts{Namespace: "caucus", Name: name, Help: help, Buckets: buckets}, []string{label})
	}
	var (
		waits = []float64{0.1, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600}
		pings = []float64{0, .005, .01, .02, .03, .05, .075, .1, .15, .2, .3}
		work  = prometheus.ExponentialBuckets(0.0001, 2, 16)
	)
	return &metrics{
		registry:     r,
		tickets:      counter("tickets_ended_total", "Tickets that have ended, by how.", "queue", "state"),
		matches:      counter("matches_total", "Matches made.", "queue", "datacenter"),
		placed:       counter("players_placed_total", "Players sent to a datacenter.", "datacenter"),
		refusals:     counter("refusals_total", "Requests refused, by error code.", "shard", "code"),
		terms:        counter("takeovers_total", "Times that this process became a shard's leader.", "shard"),
		journalBytes: counter("journal_written_bytes_total", "Bytes of pages stored.", "shard"),
		wait:         histogram("wait_seconds", "How long matched tickets waited.", waits, "queue"),
		ping:         histogram("ping_seconds", "Matched players' pings.", pings, "queue"),
		extraPing:    histogram("extra_ping_seconds", "Matched players' pings over their best datacenter.", pings, "queue"),
		write:        histogram("journal_write_seconds", "How long pages took to store.", work, "shard"),
		turn:         histogram("loop_turn_seconds", "How long the matching loop worked without a break.", work, "shard"),
	}
}

func (m *metrics) refused(shard string, code api.Code) {
	m.refusals.WithLabelValues(shard, string(code)).Inc()
}

func (m *metrics) turned(shard string, took time.Duration) {
	m.turn.WithLabelValues(shard).Observe(took.Seconds())
}

func (m *metrics) stored(shard string, bytes int, took time.Duration) {
	m.journalBytes.WithLabelValues(shard).Add(float64(bytes))
	m.write.WithLabelValues(shard).Observe(took.Seconds())
}

func (m *metrics) ended(outcomes []*registry.Ended) {
	for _, e := range outcomes {
		m.tickets.WithLabelValues(e.Queue, string(e.State)).Add(float64(len(e.Tickets)))
		if e.Match == nil {
			continue
		}
		if !e.Match.Running {
			m.matches.WithLabelValues(e.Queue, e.Match.Datacenter).Inc()
		}
		wait, ping, extraPing := m.wait.WithLabelValues(e.Queue), m.ping.WithLabelValues(e.Queue), m.extraPing.WithLabelValues(e.Queue)
		for _, stub := range e.Tickets {
			wait.Observe((e.At - stub.Arrived).Seconds())
		}
		for _, team := range e.Match.Teams {
			m.placed.WithLabelValues(e.Match.Datacenter).Add(float64(len(team)))
			for _, seat := range team {
				ping.Observe(seat.Ping.Milliseconds() / 1000)
				extraPing.Observe((seat.Ping - seat.Best).Milliseconds() / 1000)
			}
		}
	}
}

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("caucus_"+name, help, labels, nil)
}

var (
	leaderGauge   = gauge("leader", "Whether this process leads the shard.", "shard")
	readyGauge    = gauge("ready", "Whether this process serves the shard, or could take it over.", "shard")
	waitingGauge  = gauge("waiting_players", "Players in the queue.", "queue")
	oldestGauge   = gauge("oldest_wait_seconds", "The age of the oldest ticket.", "queue")
	votesGauge    = gauge("first_choices", "Waiting players whose first choice the datacenter is.", "shard", "datacenter")
	standingGauge = gauge("datacenter_standing", "Whether the datacenter stands in any pool's runoff.", "shard", "datacenter")
	healthGauge   = gauge("datacenter_health", "One for the datacenter's health: open, full, silent or drained.", "shard", "datacenter", "health")
	serversGauge  = gauge("servers", "A managed datacenter's servers: ready, busy, starting and wanted.", "shard", "datacenter", "state")
)

// gauges asks the shards that this process leads for their load, at each scrape.
type gauges struct{ service *Service }

func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	set := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	var led []string
	for _, shard := range g.service.shards {
		leading := shard.pulse.leading.Load()
		set(leaderGauge, oneIf(leading), shard.name)
		set(readyGauge, oneIf(shard.pulse.ready() == nil), shard.name)
		if leading {
			led = append(led, shard.name)
		}
	}
	for _, a := range askShards[api.Status](context.Background(), g.service, led, shardStatus, nil) {
		for _, q := range a.reply.Queues {
			set(waitingGauge, float64(q.Waiting), q.Name)
			set(oldestGauge, q.Oldest, q.Name)
			setRunning(set, q)
		}
		for _, d := range a.reply.Datacenters {
			set(votesGauge, float64(d.Waiting), a.shard, d.Name)
			set(standingGauge, oneIf(d.Standing), a.shard, d.Name)
			set(healthGauge, 1, a.shard, d.Name, string(d.Health))
			if len(d.Fleet) > 0 {
				total := d.Servers()
				set(serversGauge, float64(total.Ready), a.shard, d.Name, "ready")
				set(serversGauge, float64(total.Busy), a.shard, d.Name, "busy")
				set(serversGauge, float64(total.Starting), a.shard, d.Name, "starting")
				set(serversGauge, float64(total.Wanted), a.shard, d.Name, "wanted")
			}
		}
	}
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
