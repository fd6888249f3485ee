// Package vitals turns readings of a registry's status into what an operator
// wants from them: rates, trends, and a list of what is wrong. The terminal view
// and the web page both show its [Report].
//
// It is pure: no clock, no goroutines, no I/O.
package vitals

import (
	"maps"
	"slices"
	"time"

	"github.com/caucus/caucus/registry/api"
)

// window is how far back a report's flows look.
const window = time.Minute

// A Flow is what became of the players who left the queue in some stretch of time.
type Flow struct {
	Seconds float64 `json:"seconds"`

	Matched   int `json:"matched"`
	Cancelled int `json:"cancelled"`
	Expired   int `json:"expired"`
	Failed    int `json:"failed"`

	// Sums over those matched, in seconds and milliseconds.
	Wait      float64 `json:"wait"`
	Ping      float64 `json:"ping"`
	ExtraPing float64 `json:"extra_ping"`
}

// plus leaves the stretch of time as it is.
func (f Flow) plus(g Flow, times int) Flow {
	x := float64(times)
	return Flow{
		Seconds: f.Seconds,
		Matched: f.Matched + times*g.Matched, Cancelled: f.Cancelled + times*g.Cancelled,
		Expired: f.Expired + times*g.Expired, Failed: f.Failed + times*g.Failed,
		Wait: f.Wait + x*g.Wait, Ping: f.Ping + x*g.Ping, ExtraPing: f.ExtraPing + x*g.ExtraPing,
	}
}

// A Report is the latest reading, and what has happened within the last minute.
type Report struct {
	Status   api.Status      `json:"status"`
	Concerns []Concern       `json:"concerns"` // the gravest first
	All      Flow            `json:"all"`
	Queues   map[string]Flow `json:"queues"`
	Placed   map[string]int  `json:"placed"` // players, by datacenter
}

// A Monitor compares each reading with the one before. The zero value is ready.
type Monitor struct {
	last   api.Status
	lastAt time.Time
	terms  map[string]term // by queue
	steps  []step          // those within the window, oldest first
	trends trends
}

// A term is one leader's totals for a queue, as last read.
type term struct {
	leader string
	totals Flow
}

// A step is the difference between two readings.
type step struct {
	at        time.Time
	all       Flow
	queues    map[string]Flow
	placed    map[string]int
	takeovers []string // shards
	starved   []string // datacenters, at the second reading
}

// Read takes the status at an instant, which must be later than the last.
func (m *Monitor) Read(status api.Status, now time.Time) Report {
	s := step{at: now, placed: placedBetween(m.last, status), starved: pick(status.Datacenters, Starved, nameOf)}
	m.compareQueues(&s, status)
	if !m.lastAt.IsZero() {
		s.all.Seconds = now.Sub(m.lastAt).Seconds()
		m.steps = append(m.steps, s)
		m.trends.add(s.all, now)
	}
	m.last, m.lastAt = status, now
	m.steps = slices.DeleteFunc(m.steps, func(s step) bool { return now.Sub(s.at) >= window })
	return m.report()
}

// compareQueues allows for totals that start again with each leader, and for a
// shard that misses some readings.
func (m *Monitor) compareQueues(s *step, status api.Status) {
	if m.terms == nil {
		m.terms = map[string]term{}
	}
	s.queues = map[string]Flow{}
	leaders := leadersOf(status)
	for _, q := range status.Queues {
		now := term{leaders[q.Shard], Flow{
			Matched: q.Matched, Cancelled: q.Cancelled, Expired: q.Expired, Failed: q.Failed,
			Wait: q.TotalWait, Ping: q.TotalPing, ExtraPing: q.TotalExtraPing,
		}}
		was, known := m.terms[q.Name]
		if m.terms[q.Name] = now; !known {
			continue
		}
		if was.leader != now.leader {
			s.takeovers = append(s.takeovers, q.Shard)
		} else if was.totals.Matched <= now.totals.Matched { // or else a reload had dropped the queue
			now.totals = now.totals.plus(was.totals, -1)
		}
		s.queues[q.Name], s.all = now.totals, s.all.plus(now.totals, 1)
	}
}

// placedBetween needs the same leaders in both readings, since a datacenter's
// totals are summed over them.
func placedBetween(before, after api.Status) map[string]int {
	if !maps.Equal(leadersOf(before), leadersOf(after)) {
		return nil
	}
	was, placed := map[string]int{}, map[string]int{}
	for _, d := range before.Datacenters {
		was[d.Name] = d.Players
	}
	for _, d := range after.Datacenters {
		if d.Players > was[d.Name] {
			placed[d.Name] = d.Players - was[d.Name]
		}
	}
	return placed
}

func leadersOf(status api.Status) map[string]string {
	leaders := map[string]string{}
	for _, shard := range status.Shards {
		leaders[shard.Name] = shard.Leader
	}
	return leaders
}

func (m *Monitor) report() Report {
	r := Report{Status: m.last, Queues: map[string]Flow{}, Placed: map[string]int{}}
	for _, s := range m.steps {
		r.All = r.All.plus(s.all, 1)
		r.All.Seconds += s.all.Seconds
		for name, flow := range s.queues {
			sum := r.Queues[name].plus(flow, 1)
			sum.Seconds += s.all.Seconds
			r.Queues[name] = sum
		}
		for name, players := range s.placed {
			r.Placed[name] += players
		}
	}
	r.Concerns = r.diagnose(m.steps)
	return r
}
