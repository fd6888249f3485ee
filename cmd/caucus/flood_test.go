package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/keys"
	"github.com/caucus/caucus/registry/pass"
)

var (
	floodBinary = flag.String("flood.binary", "", "the caucus for BenchmarkFlood to run, if not this build")
	floodTime   = flag.Duration("flood.time", 15*time.Second, "how long each flood of BenchmarkFlood lasts")
)

const floodConfig = `
datacenter = [{name = "west"}, {name = "east", managed = true}]
queue = [
  {name = "duel", team_size = 1}, {name = "huge", teams = 2, team_size = 100}, {name = "told", events = true},
  {name = "ranked", ratings = true}, {name = "plaza", mode = "drop-in", team_size = 200},
]
limits = {intake = 2000}`

// A flood is one request, sent again and again without waiting.
type flood struct {
	subject string
	body    []byte
	// honest is what another client asks meanwhile, beside registering.
	honest func(context.Context, *client.Client) error
}

func floods() map[string]flood {
	encode := func(message any) []byte { data, _ := json.Marshal(message); return data }
	ids := func(prefix string, n int) (ids []string) {
		for i := range n {
			ids = append(ids, fmt.Sprintf("%s%0127d", prefix, i))
		}
		return ids
	}
	padded := func(fields string) []byte {
		return fmt.Appendf(nil, `{%s, "unknown": %q}`, fields, strings.Repeat("x", api.MaxRequest-len(fields)-20))
	}
	west := map[string]float64{"west": 20}
	solo := api.Registration{Player: "flooder", Version: "1", Pings: west}
	large, dense, strange := solo, api.Registration{Version: "1"}, solo
	large.Friends, large.CrossPlay, large.Roles, large.Avoid = ids("f", 200), ids("c", 200), ids("r", 200), ids("a", 100)
	strange.Pings = map[string]float64{"west": 20}
	for _, id := range ids("d", 900) { // which the reply repeats
		strange.Pings[id] = 1
	}
	for _, id := range ids("p", 100) { // it takes many times its size once decoded
		dense.Party = append(dense.Party, api.Member{Player: id[120:], Pings: west, Friends: make([]string, 200), CrossPlay: make([]string, 200)})
	}
	report := api.Report{Server: "s", Version: "1", Address: "s:1"}
	for _, id := range ids("p", 200) {
		report.Players = append(report.Players, api.Seat{Player: id, Avoid: ids("a", 18)})
	}
	var imported api.Import
	for _, id := range ids("p", api.MaxRatings) {
		imported.Ratings = append(imported.Ratings, api.ImportedRating{Player: id, Rating: new(1.0)})
	}

	var results atomic.Int64
	result := func(ctx context.Context, c *client.Client) error {
		_, err := c.Report(ctx, "ranked", api.Result{Match: fmt.Sprint(results.Add(1)), Teams: [][]string{{"a"}, {"b"}}, Places: []int{1, 2}})
		return err
	}
	lookUp := func(ctx context.Context, c *client.Client) error { _, err := c.Ratings(ctx, "ranked", "a"); return err }
	status := func(ctx context.Context, c *client.Client) error { _, err := c.Status(ctx); return err }
	explain := func(ctx context.Context, c *client.Client) error {
		if _, err := c.Explain(ctx, api.Inquiry{ID: "nobody"}); !errors.Is(err, api.ErrUnknownTicket) {
			return err
		}
		return nil
	}
	poll := func(ctx context.Context, c *client.Client) error {
		_, err := c.PollEvents(ctx, api.EventPoll{Cursor: api.CursorNow})
		return err
	}
	return map[string]flood{
		"retries":  {"caucus.register.duel", encode(solo), nil},
		"large":    {"caucus.register.duel", encode(large), nil},
		"dense":    {"caucus.register.huge", encode(dense), nil},
		"echoed":   {"caucus.register.duel", encode(strange), nil},
		"cancel":   {"caucus.cancel.duel", padded(`"player": "flooder"`), nil},
		"rank":     {"caucus.rank.plaza", encode(large), nil},
		"report":   {"caucus.server.west.report.plaza", encode(report), nil},
		"capacity": {"caucus.capacity.east", padded(`"versions": []`), nil},
		"import":   {"caucus.ratings.import.ranked", encode(imported), result},
		"lookup":   {"caucus.rating.ranked", encode(api.RatingQuery{Players: ids("p", api.MaxRatings)}), lookUp},
		"status":   {"caucus.status", padded(`"a": 1`), status},
		"explain":  {"caucus.explain", padded(`"id": "flooder"`), explain},
		"events":   {"caucus.events", nil, poll},
	}
}

type floodResult struct {
	waits      []time.Duration // of the honest client's requests, in order of length
	failures   []error
	sent, busy atomic.Int64 // of the flood
}

// run has each connection send the floods by turns, while the honest client asks every 20 ms.
func (r *floodResult) run(tb testing.TB, d time.Duration, honest *client.Client, conns []*nats.Conn, floods ...flood) {
	ctx, stop := context.WithTimeout(tb.Context(), d)
	defer stop()
	var flooding sync.WaitGroup
	defer flooding.Wait()
	for _, conn := range conns {
		inbox := conn.NewInbox()
		if _, err := conn.Subscribe(inbox+".*", func(msg *nats.Msg) {
			if bytes.Contains(msg.Data[:min(len(msg.Data), 30)], []byte(api.ErrBusy)) {
				r.busy.Add(1)
			}
		}); err != nil {
			tb.Fatal(err)
		}
		flooding.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				f := floods[i%len(floods)]
				if msg, err := access.Request(conn, f.subject, f.body); err == nil {
					if msg.Reply = inbox + "." + strconv.Itoa(i); conn.PublishMsg(msg) == nil {
						r.sent.Add(1)
					}
				}
			}
		})
	}

	timed := func(ask func(context.Context, *client.Client) error) {
		ctx, cancel := context.WithTimeout(tb.Context(), 20*time.Second)
		defer cancel()
		began := time.Now()
		if err := ask(ctx, honest); err != nil {
			r.failures = append(r.failures, err)
		}
		r.waits = append(r.waits, time.Since(began))
	}
	for n := 0; ctx.Err() == nil; n++ {
		timed(func(ctx context.Context, c *client.Client) error {
			_, err := c.Register(ctx, "duel", api.Registration{Player: fmt.Sprint("honest", n), Version: "2", Pings: map[string]float64{"west": 9}})
			return err
		})
		if ask := floods[n%len(floods)].honest; ask != nil {
			timed(ask)
		}
		time.Sleep(20 * time.Millisecond)
	}
	slices.Sort(r.waits)
}

func startFloodedServer(tb testing.TB, dir string, flags ...string) *program {
	args := append([]string{"serve", "--listen", "127.0.0.1:0", "--http", ""}, flags...)
	if *floodBinary != "" {
		return startBinary(tb, *floodBinary, dir, args...)
	}
	return start(tb, dir, args...)
}

func awaitRatings(tb testing.TB, c *client.Client) {
	registrytest.Eventually(tb, "the ratings are loaded", func() bool { _, err := c.Ratings(tb.Context(), "ranked", "a"); return err == nil })
}

// makeEvents makes more than a page of them.
func makeEvents(tb testing.TB, c *client.Client) {
	var making sync.WaitGroup
	for i := range api.MaxEvents {
		making.Go(func() {
			r := api.Registration{Player: fmt.Sprint("told", i), Version: "1", Pings: map[string]float64{"west": 9}}
			if _, err := c.Register(tb.Context(), "told", r); err != nil && !errors.Is(err, api.ErrBusy) {
				tb.Error(err)
			}
		})
	}
	making.Wait()
}

// It is not parallel: it takes the whole machine.
func TestAFloodTurnsNobodyElseAway(t *testing.T) {
	all := floods()
	for name, floods := range map[string][]flood{
		"small": {all["retries"]},
		"large": {all["large"], all["cancel"], all["import"], all["lookup"], all["status"], all["explain"]},
	} {
		t.Run(name, func(t *testing.T) {
			url := startFloodedServer(t, workspace(t, floodConfig)).url()
			honest := registrytest.Client(t, url)
			awaitRatings(t, honest)
			var r floodResult
			if r.run(t, 2*time.Second, honest, []*nats.Conn{registrytest.Connect(t, url)}, floods...); len(r.failures) > 0 {
				t.Errorf("beside %d of a flood, %d of %d other requests failed: %v", r.sent.Load(), len(r.failures), len(r.waits), r.failures[0])
			}
		})
	}
}

// BenchmarkFlood reports the most memory that `caucus serve` used, and how another client fared.
func BenchmarkFlood(b *testing.B) {
	measure := func(b *testing.B, server *program, honest *client.Client, conns []*nats.Conn, floods ...flood) {
		awaitRatings(b, honest)
		makeEvents(b, honest)
		var r floodResult
		r.run(b, *floodTime, honest, conns, floods...)
		if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Process.Pid)); err == nil {
			kilobytes, _ := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
			b.ReportMetric(kilobytes/1024, "peak-MiB")
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(r.sent.Load()), "sent")
		b.ReportMetric(float64(r.busy.Load()), "sent-busy")
		b.ReportMetric(float64(len(r.waits)), "honest")
		b.ReportMetric(float64(len(r.failures)), "honest-failed")
		b.ReportMetric(r.waits[len(r.waits)/2].Seconds()*1000, "honest-median-ms")
		b.ReportMetric(r.waits[len(r.waits)-1].Seconds()*1000, "honest-worst-ms")
		if len(r.failures) > 0 {
			b.Logf("%v\n%.2000s", r.failures[0], &server.stderr)
		}
	}
	open := func(name string, connections int, floods ...flood) {
		b.Run(name, func(b *testing.B) {
			server := startFloodedServer(b, workspace(b, floodConfig))
			var conns []*nats.Conn
			for range connections {
				conns = append(conns, registrytest.Connect(b, server.url()))
			}
			measure(b, server, registrytest.Client(b, server.url()), conns, floods...)
		})
	}
	all := floods()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		open(name, 1, all[name])
	}
	open("events-from-8", 8, all["events"])
	open("all-from-8", 8, slices.Collect(maps.Values(all))...)

	b.Run("gate-from-8", func(b *testing.B) {
		dir := workspace(b, floodConfig)
		folder := keys.Folder(filepath.Join(dir, "caucus-keys"))
		finish(b, dir, "keys", "init")
		server := startFloodedServer(b, dir, "--keys", "caucus-keys")
		connect := func(token string, err error) *nats.Conn {
			if err != nil {
				b.Fatal(err)
			}
			return registrytest.Connect(b, server.url(), access.Token(token), access.Files("", folder.CA()))
		}
		var conns []*nats.Conn
		for i := range 8 {
			conns = append(conns, connect(folder.Pass(pass.Pass{Player: strconv.Itoa(i)}, time.Hour)))
		}
		honest, err := client.New(connect(folder.Credentials(access.Identity{Role: access.Backend, Name: "lobby"}, time.Hour)))
		if err != nil {
			b.Fatal(err)
		}
		large := all["large"]
		large.body = bytes.Replace(large.body, []byte(`"flooder"`), []byte("null"), 1)
		measure(b, server, honest, conns, large)
	})
}
