//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/powercut"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

var powerCuts = flag.Int("power.cuts", 1, "how many times each TestAPowerCutLosesNothingAcknowledged cuts the power")

const powerConfig = `
datacenter = [{name = "west"}]
queue = [{name = "duel", team_size = 1, lease = "10m", timeout = "1h", events = true}, {name = "ranked", ratings = true}]`

func leaveToChaos(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for elections or a slow disk; make chaos runs it")
	}
}

// A machine runs caucus in a folder, on a disk that can lose its power.
type machine struct {
	*program
	disk *powercut.Disk
}

func powerOn(t *testing.T, dir string, args ...string) machine {
	disk := powercut.Watch(t, dir)
	line := disk.Command(append([]string{must(os.Executable())}, args...)...)
	return machine{startBinary(t, line[0], dir, line[1:]...), disk}
}

// cutPower stops the machines together.
func cutPower(rng *rand.Rand, machines ...machine) {
	for _, m := range machines {
		m.signal(os.Kill)
	}
	for _, m := range machines {
		m.exitCode()
		m.disk.Cut(rng)
	}
}

// A site is one node or three, each in a folder of its own.
type site struct {
	t        *testing.T
	args     map[string][]string // by folder
	urls     string
	machines []machine
}

func newSite(t *testing.T, nodes int, flags ...string) *site {
	s, routes := &site{t: t, args: map[string][]string{}}, []string{freeAddress(), freeAddress(), freeAddress()}
	var urls []string
	for i := range nodes {
		urls = append(urls, freeAddress())
		args := append([]string{"serve", "--data", "new/data", "--http", "", "--listen", urls[i]}, flags...)
		if nodes > 1 {
			args = append(args, "--name", fmt.Sprint("node", i), "--cluster", routes[i], "--routes", strings.Join(routes, ","))
		}
		s.args[workspace(t, powerConfig)] = args
	}
	s.urls = strings.Join(urls, ",")
	return s
}

func (s *site) powerOn() {
	s.machines = nil
	for dir, args := range s.args {
		s.machines = append(s.machines, powerOn(s.t, dir, args...))
	}
	for _, m := range s.machines {
		m.url()
	}
}

// Promises are what clients have been told.
type promises struct {
	mu      sync.Mutex
	tickets map[string]api.Ticket // by id, which is the player's too
	winners []string              // each of one match
}

// collect keeps a site busy, and cuts its power when it has made enough promises, with more on the way.
func (p *promises) collect(s *site, rng *rand.Rand) {
	const workers, each = 4, 40
	c := registrytest.Client(s.t, s.urls)
	ctx, stop := context.WithCancel(s.t.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	enough := len(p.winners) + workers + rng.IntN(8)
	for range workers {
		working.Go(func() {
			for ctx.Err() == nil {
				p.play(ctx, c, each)
			}
		})
	}
	registrytest.Eventually(s.t, "enough is acknowledged", func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return len(p.winners) >= enough
	})
	cutPower(rng, s.machines...)
}

// play registers enough duellists at once for their allocations to be stored as a batch, and one who has no rival. Then it reports a result.
func (p *promises) play(ctx context.Context, c *client.Client, players int) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	name, all := fmt.Sprint(rand.Uint64()), make([]api.Registration, players+1)
	for i := range all {
		id := fmt.Sprint(name, "-", i)
		all[i] = api.Registration{Ticket: id, Player: id, Version: name, Pings: map[string]float64{"west": 20}}
	}
	answers, _ := c.RegisterAll(ctx, "duel", all) // a failure promises nothing
	_, err := c.Report(ctx, "ranked", api.Result{Match: name, Teams: [][]string{{name}, {"loser"}}, Places: []int{1, 2}})

	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range answers {
		if a.Ticket != nil {
			p.tickets[a.ID] = *a.Ticket
		}
	}
	if err == nil {
		p.winners = append(p.winners, name)
	}
}

// broken counts the promises that a site has not kept, by kind, waiting so long for what a leader sends again.
func (p *promises) broken(s *site, patience time.Duration) map[string]int {
	t, c, lost := s.t, registrytest.Client(s.t, s.urls), map[string]int{}
	matches, events := map[string]bool{}, map[string]bool{}
	for id, was := range p.tickets {
		// Cancelling makes no ticket, and tells the outcome of one that has ended.
		var now api.Ticket
		registrytest.Eventually(t, "a ticket is answered for", func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			var err error
			now, err = c.Cancel(ctx, "duel", api.Cancellation{Ticket: id})
			return err == nil || errors.Is(err, api.ErrUnknownTicket)
		})
		if events[id] = true; now.Match != nil {
			matches[now.Match.ID] = true
		}
		if was.Match != nil {
			matches[was.Match.ID] = true
		}
		if now.ID != id || was.Match != nil && (now.Match == nil || now.Match.ID != was.Match.ID) {
			lost["tickets"]++
		}
	}
	clear(p.tickets)
	if len(matches) == 0 {
		t.Fatal("no match was made")
	}

	conn := registrytest.Connect(t, s.urls)
	for end := time.Now().Add(patience); len(matches)+len(events) > 0 && time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		eachStored(t, conn, api.AllocationStream, func(a api.Allocation) { delete(matches, a.ID) })
		eachStored(t, conn, api.EventStream, func(e api.Event) {
			if e.Type == api.EventQueued {
				delete(events, e.Ticket)
			}
		})
	}
	lost["allocations"], lost["events"], lost["results"] = len(matches), len(events), len(p.winners)
	for end := time.Now().Add(patience); lost["results"] > 0 && time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		lost["results"] = len(unrated(t.Context(), c, "ranked", p.winners))
	}
	maps.DeleteFunc(lost, func(_ string, n int) bool { return n == 0 })
	return lost
}

func TestAPowerCutLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			t.Parallel()
			s, p, rng := newSite(t, nodes), &promises{tickets: map[string]api.Ticket{}}, rand.New(rand.NewPCG(*chaosSeed, 0))
			s.powerOn()
			for cut := range *powerCuts {
				p.collect(s, rng)
				tickets := len(p.tickets)
				s.powerOn()
				if lost := p.broken(s, time.Minute); len(lost) > 0 {
					t.Fatalf("cut %d lost %v", cut+1, lost)
				}
				t.Logf("cut %d kept %d tickets, and %d results so far", cut+1, tickets, len(p.winners))
			}
		})
	}
}

// This shows that the test above can fail.
func TestAPowerCutLosesWhatWasNotFlushed(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			t.Parallel()
			if nodes > 1 {
				leaveToChaos(t)
			}
			s, p := newSite(t, nodes, "--fsync=false"), &promises{tickets: map[string]api.Ticket{}}
			s.powerOn()
			p.collect(s, rand.New(rand.NewPCG(1, 0)))
			s.powerOn()
			lost := p.broken(s, time.Second)
			if t.Log("lost ", lost); lost["tickets"] == 0 || lost["allocations"] == 0 || lost["results"] == 0 {
				t.Error("some of each should have been lost")
			}
		})
	}
}

// NATS calls a restore done before it has flushed it, and a node grows into a cluster by the same means.
func TestARestoreToAClusterOutlastsAPowerCut(t *testing.T) {
	leaveToChaos(t)
	t.Parallel()
	from := startRated(t, t.TempDir())
	for match := range 100 {
		from.report(match)
	}
	from.run("backup b.zip")
	s := newSite(t, 3)
	s.powerOn()
	succeed(t, from.dir, "restore --queue ranked b.zip --nats "+s.urls)
	cutPower(rand.New(rand.NewPCG(*chaosSeed, 0)), s.machines...)
	s.powerOn()
	if ada, _ := (ratedRegistry{T: t, client: registrytest.Client(t, s.urls)}).played(); ada != 100 {
		t.Errorf("ada has %d matches", ada)
	}
}

// A lone server flushes each record that it restores, and gives up on an upload that pauses for 5 s.
func TestALongRestoreToASlowDiskFinishes(t *testing.T) {
	leaveToChaos(t)
	t.Parallel()
	const records, microsecondsEach = 1100, "5000"
	from := startRated(t, workspace(t, backedUpConfig))
	js := must(jetstream.New(registrytest.Connect(t, from.URL)))
	must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "CAUCUS_RATINGS_retired", Subjects: []string{"retired"}}))
	for range records {
		must(js.Publish(t.Context(), "retired", make([]byte, 500)))
	}
	from.run("backup b.zip")
	slow := startBinary(t, registrytest.Tool(t, "strace"), from.dir, "-D", "-f", "--seccomp-bpf", "-o", os.DevNull,
		"-e", "trace=fsync", "-e", "inject=fsync:delay_exit="+microsecondsEach, must(os.Executable()), "serve", "--listen", freeAddress(), "--http", "")
	succeed(t, from.dir, "restore --queue retired b.zip --nats "+slow.url())
}

func TestWhatACommandWroteOutlastsAPowerCut(t *testing.T) {
	t.Parallel()
	r := startRated(t, t.TempDir())
	r.report(0)
	for _, line := range []string{
		"keys init --dir new/keys", "keys cert --dir new/keys", "keys creds --dir new/keys --role viewer --out viewer.jwt",
		"backup b.zip --nats " + r.URL, "restore --replace b.zip --nats " + r.URL,
	} {
		m := powerOn(t, r.dir, strings.Fields(line)...)
		if m.exitCode() != 0 {
			t.Fatalf("%s: %s", line, &m.stderr)
		}
		written := filesIn(r.dir)
		cutPower(rand.New(rand.NewPCG(1, 0)), m)
		if left := filesIn(r.dir); len(left) == 0 || !maps.Equal(written, left) {
			t.Errorf("%s: of %v, the cut changed some and left %v", line, slices.Sorted(maps.Keys(written)), slices.Sorted(maps.Keys(left)))
		}
	}
}
