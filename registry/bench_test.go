package registry_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/journal"
	"github.com/caucus/caucus/registry/model"
)

// A shard is all that a leader's goroutine runs: the registry, its pools, and
// the journal's writer with its checkpoints. Pages are stored at once.
type shard struct {
	b        *testing.B
	config   *model.Config
	registry *registry.Registry
	writer   *journal.Writer
	standby  *journal.Reader // nil for none
	rng      *rand.Rand
	now      time.Duration
	players  int
	matched  int
	longest  time.Duration // of the calls between which no request could be served
}

const (
	benchDatacenters = 32
	arrivalGap       = time.Second / 16_700
)

func newShard(b *testing.B) *shard {
	var text strings.Builder
	for i := range benchDatacenters {
		fmt.Fprintf(&text, "[[datacenter]]\nname = \"d%d\"\n", i)
	}
	s := &shard{b: b, rng: rand.New(rand.NewPCG(1, 0)), config: must(config.Parse("bench", []byte(text.String()+`
[[queue]]
name = "plain"
lease = "0s"
timeout = "1h"
[[queue]]
name = "ranked"
lease = "0s"
timeout = "1h"
skill = {}
role = [{name = "tank", seats = 2}, {name = "damage", seats = 4}]
[limits]
versions = 200_000`)))}
	reader := journal.NewReader()
	s.registry = registry.New(s.config, "main", reader.Ledger(), "a", 0)
	s.writer = reader.Writer(journal.Signature{Leader: "a"}, s.registry)
	b.Cleanup(s.writer.Close)
	return s
}

// request is for a player somewhere on a ring of datacenters.
func (s *shard) request(queue int) model.Request {
	s.players++
	at, pings := s.rng.IntN(benchDatacenters), make(datacenter.Pings, benchDatacenters)
	for id := range pings {
		steps := min((id-at+benchDatacenters)%benchDatacenters, (at-id+benchDatacenters)%benchDatacenters)
		pings[id] = datacenter.Ping(100 + 150*steps + s.rng.IntN(100))
	}
	member := model.Member{ID: "steam:" + strconv.Itoa(76561198000000000+s.players), Skill: 1500 + 300*s.rng.NormFloat64(), Pings: pings}
	return model.Request{Queue: s.config.Queues[queue], Version: "1", Members: []model.Member{member}}
}

func (s *shard) timed(f func()) {
	began := time.Now()
	f()
	s.longest = max(s.longest, time.Since(began))
}

// arrive registers n players, and turns the loop after every 32.
func (s *shard) arrive(n int, request func() model.Request) {
	for i := range n {
		r := request()
		s.now += arrivalGap
		s.timed(func() {
			if err := s.registry.Register(r, "", nil, s.now); err != nil {
				s.b.Fatal(err)
			}
		})
		if i%32 == 31 || i == n-1 {
			s.turn()
		}
	}
}

func (s *shard) turn() {
	var page *journal.Page
	s.timed(func() {
		s.registry.Advance(s.now)
		page = s.writer.Next(s.now)
	})
	if page == nil {
		return
	}
	s.writer.Stored()
	for _, a := range page.Allocations {
		s.matched += len(a.Pings)
		s.registry.Delivered(a.ID)
	}
	if s.standby != nil {
		if err := s.standby.Read(page.Sequence, page.Data); err != nil {
			s.b.Fatal(err)
		}
	}
	s.writer.Recycle(page)
}

func (s *shard) drain(undo bool) {
	for _, name := range s.config.Directory.Names() {
		s.timed(func() {
			_, _ = s.registry.Drain(api.DrainRequest{Drain: api.Drain{Datacenter: name}, Undo: undo}, s.now)
		})
	}
}

func (s *shard) plain() model.Request { return s.request(0) }

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkDeepBacklog times fresh players, who match, beside a backlog that cannot.
func BenchmarkDeepBacklog(b *testing.B) {
	const fresh = 300_000
	for _, kind := range []struct {
		name  string
		queue int
		stick func(s *shard, r *model.Request, of int)
	}{
		{"versions", 0, func(s *shard, r *model.Request, of int) { r.Version = fmt.Sprint("v", s.players%(of/10)) }},
		{"outliers", 1, func(s *shard, r *model.Request, _ int) { r.Members[0].Skill = 1e4 + 700*float64(s.players) }},
		{"missing-role", 1, func(_ *shard, r *model.Request, _ int) {
			r.Members[0].Skill += 1e4
			r.Members[0].EditDetails().Roles = []string{"damage"}
		}},
	} {
		b.Run(kind.name, func(b *testing.B) {
			cost := func(waiting int) (perTicket float64, longest time.Duration) {
				s := newShard(b)
				defer s.writer.Close()
				s.arrive(waiting, func() model.Request {
					r := s.request(kind.queue)
					kind.stick(s, &r, waiting)
					return r
				})
				liveHeap()
				s.longest = 0
				began := time.Now()
				s.arrive(fresh, func() model.Request { return s.request(kind.queue) })
				if s.matched < fresh*9/10 || s.registry.Waiting() < waiting {
					b.Fatalf("%d were matched, and %d wait", s.matched, s.registry.Waiting())
				}
				return float64(time.Since(began)) / fresh, s.longest
			}
			for b.Loop() {
				shallow, _ := cost(10_000)
				deep, longest := cost(1_000_000)
				b.ReportMetric(shallow, "ns/ticket@10k")
				b.ReportMetric(deep/shallow, "1M/10k")
				b.ReportMetric(longest.Seconds()*1000, "ms-longest")
			}
		})
	}
}

// BenchmarkMillion queues a million players while no datacenter is usable, has
// a standby take them over, and then lets them all go at once.
func BenchmarkMillion(b *testing.B) {
	const waiting = 1_000_000
	for b.Loop() {
		s := newShard(b)
		s.drain(false)
		before := liveHeap()
		s.arrive(waiting, s.plain)
		b.ReportMetric((liveHeap()-before)/waiting, "B/ticket")
		b.ReportMetric(s.longest.Seconds()*1000, "ms-longest-filling")

		s.longest = 0
		began := time.Now()
		for s.drain(true); s.registry.Waiting() > waiting/1000; s.turn() {
			s.now = max(s.now, s.registry.Wake())
		}
		b.ReportMetric(time.Since(began).Seconds(), "s-release")
		b.ReportMetric(s.longest.Seconds()*1000, "ms-longest-release")
		s.writer.Close()

		s = newShard(b)
		s.standby = journal.NewReader()
		if err := s.standby.Read(1, must(s.standby.Claim(journal.Signature{Leader: "a"})).Data); err != nil {
			b.Fatal(err)
		}
		s.drain(false)
		s.arrive(waiting, s.plain)
		began = time.Now()
		s.longest = 0
		s.timed(func() { s.registry = registry.New(s.config, "main", s.standby.Ledger(), "b", s.now) })
		for s.registry.Wake() <= s.now {
			s.timed(func() { s.registry.Advance(s.now) })
		}
		if restored := s.registry.Status(s.now).Queues[0].Waiting; restored != waiting {
			b.Fatalf("the standby has %d tickets", restored)
		}
		b.ReportMetric(s.longest.Seconds()*1000, "ms-longest-takeover")
		b.ReportMetric(time.Since(began).Seconds(), "s-takeover")
	}
}
