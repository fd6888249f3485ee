//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/keys"
	"github.com/caucus/caucus/registry/pass"
)

var worldDuels = flag.Int("world.duels", 2, "how many duels TestAroundTheWorld times in each region")

func TestAroundTheWorld(t *testing.T) {
	t.Parallel()
	g := startGlobe(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute+time.Duration(*worldDuels)*time.Second)
	c := &population{globe: g, ctx: ctx}
	defer c.playing.Wait()
	defer cancel()

	for _, r := range []*region{g.oregon, g.tokyo} {
		c.timeDuels(r)
	}
	c.playAtTheLeaf()

	// One player waits in Tokyo as it is cut off, and another comes meanwhile. Two in Oregon would rather play there.
	stranded := c.join(g.tokyo, "local", "tokyo")
	stranded.register(0)
	g.awaitSpares(g.tokyo)
	g.tokyo.cut.Lock()
	mend := sync.OnceFunc(g.tokyo.cut.Unlock)
	defer mend()
	began := time.Now()
	inTokyo := c.play(stranded, c.join(g.tokyo, "local", "tokyo"))
	travellers := []*webPlayer{c.join(g.oregon, "abroad", "tokyo", "oregon"), c.join(g.oregon, "abroad", "tokyo", "oregon")}
	c.play(travellers...)()
	if where := travellers[0].ticket.Match.Datacenter; where != "oregon" {
		t.Errorf("a match was sent to %s while Tokyo was cut off", where)
	}
	t.Logf("a match that was meant for Tokyo was confirmed in Oregon after %v", time.Since(began).Round(time.Millisecond))

	// A host dies with servers to spare, and players come before the registry can know.
	g.awaitSpares(g.oregon)
	dead := g.oregon.hosts[0]
	dead.kill()
	began = time.Now()
	var survivors []*webPlayer
	for range 4 {
		survivors = append(survivors, c.join(g.oregon, "local", "oregon"))
	}
	c.play(survivors...)()
	t.Logf("after a host died, two matches were confirmed within %v", time.Since(began).Round(time.Millisecond))

	mend()
	began = time.Now()
	inTokyo()
	t.Logf("Tokyo's players had their match %v after it was back", time.Since(began).Round(time.Millisecond))

	c.audit()
	for _, p := range g.processes {
		if !p.running() && p != dead {
			t.Errorf("caucus %q has exited", p.Args[1:])
		}
	}
}

func (g *globe) keys() keys.Folder  { return keys.Folder(filepath.Join(g.dir, "caucus-keys")) }
func (g *globe) trust() nats.Option { return access.Files("", g.keys().CA()) }

func (g *globe) status() (api.Status, error) {
	ctx, cancel := context.WithTimeout(g.t.Context(), requestTimeout)
	defer cancel()
	return g.operator.Status(ctx)
}

// awaitSpares returns once a region has all its hosts, and a ready server on one.
func (g *globe) awaitSpares(r *region) {
	registrytest.Eventually(g.t, r.name+" has spare servers", func() bool {
		status, _ := g.status()
		return slices.ContainsFunc(status.Datacenters, func(d api.DatacenterStatus) bool {
			return d.Name == r.name && len(d.Hosts) == hostsInARegion && slices.ContainsFunc(d.Hosts, func(h api.HostStatus) bool { return h.Ready > 0 })
		})
	})
}

// A population is every player who has come.
type population struct {
	*globe
	ctx     context.Context
	players []*webPlayer
	playing sync.WaitGroup
}

// A webPlayer speaks HTTP to their region's gateway.
type webPlayer struct {
	*population
	url, pass    string
	registration api.Registration
	ticket       api.Ticket // as they last heard of it
	enteredMatch string     // as the game server named it
}

// join makes a player who can play in these datacenters, the best first.
func (c *population) join(r *region, queue string, datacenters ...string) *webPlayer {
	id, pings := fmt.Sprint(r.name, "-", len(c.players)), map[string]float64{}
	for i, name := range datacenters {
		pings[name] = float64(20 + 10*i)
	}
	p := &webPlayer{
		population: c, url: r.api + "/v1/register/" + queue, pass: must(c.keys().Pass(pass.Pass{Player: id}, time.Hour)),
		registration: api.Registration{Player: id, Ticket: id, Version: "1", Pings: pings},
	}
	c.players = append(c.players, p)
	return p
}

// register repeats a request until it is answered with a ticket, or the test is out of time.
func (p *webPlayer) register(wait float64) (answered bool) {
	p.registration.Wait = wait
	for ; p.ctx.Err() == nil; retry.Sleep(p.ctx, 250*time.Millisecond) {
		request := must(http.NewRequestWithContext(p.ctx, http.MethodPost, p.url, bytes.NewReader(must(json.Marshal(p.registration)))))
		request.Header.Set("Authorization", "Bearer "+p.pass)
		response, err := p.web.Do(request)
		if err != nil {
			continue
		}
		var ticket api.Ticket
		err = json.NewDecoder(response.Body).Decode(&ticket)
		if response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
			continue
		}
		if ticket.Waited < p.ticket.Waited {
			p.t.Errorf("%s was lost: they had waited %v s, and then %v", p.registration.Player, p.ticket.Waited, ticket.Waited)
		}
		p.ticket = ticket
		return true
	}
	return false
}

func (p *webPlayer) find() {
	for p.ticket.State != api.Matched {
		if !p.register(10) {
			break
		}
	}
}

// enter shows the game server the player's token.
func (p *webPlayer) enter() {
	if p.ticket.Match == nil {
		return
	}
	conn, err := net.DialTimeout("tcp", p.ticket.Match.Address, time.Minute)
	if err != nil {
		p.t.Error(err)
		return
	}
	defer conn.Close()
	id := p.registration.Player
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_ = json.NewEncoder(conn).Encode(map[string]string{"player": id, "token": p.ticket.Tokens[id]}) // a failure shows in the reading
	var welcome struct{ Match, Reason string }
	if err := json.NewDecoder(conn).Decode(&welcome); err != nil || welcome.Match == "" {
		p.t.Errorf("%s was not let in: %s %v", id, welcome.Reason, err)
	}
	p.enteredMatch = welcome.Match
}

// play has players find their matches and enter them, and returns a function that waits for that.
func (c *population) play(players ...*webPlayer) (wait func()) {
	var these sync.WaitGroup
	for _, p := range players {
		these.Go(func() { p.find(); p.enter() })
	}
	c.playing.Go(these.Wait)
	return func() {
		these.Wait()
		for _, p := range players {
			if p.enteredMatch == "" {
				c.t.Fatalf("%s got into no game, with the ticket %+v", p.registration.Player, p.ticket)
			}
		}
	}
}

// timeDuels has one player wait, and a second complete the match, for which a server is ready.
func (c *population) timeDuels(r *region) {
	var acknowledged, confirmed []time.Duration
	for range *worldDuels {
		c.awaitSpares(r)
		first, second := c.join(r, "local", r.name), c.join(r, "local", r.name)
		began := time.Now()
		first.register(0)
		acknowledged, began = append(acknowledged, time.Since(began)), time.Now()
		second.find()
		confirmed = append(confirmed, time.Since(began))
		c.play(first, second)()
	}
	spread := func(times []time.Duration) string {
		slices.Sort(times)
		return fmt.Sprintf("%d ms (at worst %d)", times[len(times)/2].Milliseconds(), times[len(times)-1].Milliseconds())
	}
	c.t.Logf("%s: a ticket is acknowledged in %s, and a match confirmed in %s", r.name, spread(acknowledged), spread(confirmed))
	if acknowledged[0] < r.roundTrip {
		c.t.Errorf("%s has found a way around its distance", r.name)
	}
}

// playAtTheLeaf has a player connect to the leaf node itself, with a pass.
func (c *population) playAtTheLeaf() {
	byNATS, byHTTP := c.join(c.tokyo, "local", "tokyo"), c.join(c.tokyo, "local", "tokyo")
	c.play(byHTTP)
	conn := registrytest.Connect(c.t, c.tokyo.nats, access.Token(byNATS.pass), c.trust())
	defer conn.Close()
	match, err := must(client.New(conn)).Find(c.ctx, "local", byNATS.registration)
	if err != nil {
		c.t.Fatal(err)
	}
	byNATS.ticket = api.Ticket{State: api.Matched, Match: &match.Match, Tokens: match.Tokens}
	c.play(byNATS)()
	c.playing.Wait()
}

// audit compares what the players, the game servers and the registry each know.
func (c *population) audit() {
	servers := map[string][]string{} // by match
	pids := map[string]int{}
	for _, file := range must(os.ReadDir(filepath.Join(c.dir, "hosted"))) {
		word := strings.Split(file.Name(), "@")
		match, port := word[0], word[1]
		if servers[match], pids[match] = append(servers[match], "127.0.0.1:"+port), must(strconv.Atoi(word[2])); len(servers[match]) > 1 {
			c.t.Errorf("match %s was given to %v", match, servers[match])
		}
	}
	told := map[string][]string{} // players by match
	for _, p := range c.players {
		id, match := p.registration.Player, p.ticket.Match
		if told[match.ID] = append(told[match.ID], id); p.enteredMatch != match.ID || !slices.Equal(servers[match.ID], []string{match.Address}) {
			c.t.Errorf("%s was told of %s at %s, and entered %s; it is hosted at %v", id, match.ID, match.Address, p.enteredMatch, servers[match.ID])
		}
	}
	for _, p := range c.players {
		match := p.ticket.Match
		if teams := slices.Sorted(slices.Values(slices.Concat(match.Teams...))); !slices.Equal(teams, slices.Sorted(slices.Values(told[match.ID]))) {
			c.t.Errorf("match %s has %v, and was told to %v", match.ID, teams, told[match.ID])
		}
		c.playing.Go(func() {
			if !p.register(0) || p.ticket.Match == nil || p.ticket.Match.ID != match.ID {
				c.t.Errorf("%s was told of %s, and now of %+v", p.registration.Player, match.ID, p.ticket)
			}
		})
	}
	c.playing.Wait()
	for match, pid := range pids {
		if told[match] == nil { // it was on offer to Tokyo during the cut
			registrytest.Eventually(c.t, "the server of a match that fell through is gone", func() bool { return syscall.Kill(pid, 0) != nil })
		}
	}
	registrytest.Eventually(c.t, "nobody is left waiting", func() bool {
		status, err := c.status()
		return err == nil && len(status.Queues) > 0 && !slices.ContainsFunc(status.Queues, func(q api.QueueStatus) bool { return q.Waiting > 0 })
	})
}
