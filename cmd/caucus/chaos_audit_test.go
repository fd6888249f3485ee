//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

// A crowd is the players and the fleets, and all that each was told.
type crowd struct {
	t       *testing.T
	client  *client.Client
	stop    context.CancelFunc
	players sync.WaitGroup

	least, faults  int
	perSecond      int
	issued         atomic.Int64
	mu             sync.Mutex
	tickets        map[string]ticketHistory // by player, who has one ticket
	told, allotted map[string]*api.Match    // by id: to players, and to fleets
	events         eventAudit
}

type ticketHistory struct {
	sent, acknowledged time.Time
	waited             time.Duration
	match              string
}

func startCrowd(t *testing.T, urls string, least, faults int) *crowd {
	c := &crowd{t: t, least: least, faults: faults, tickets: map[string]ticketHistory{}, told: map[string]*api.Match{}, allotted: map[string]*api.Match{}}
	var err error
	if c.client, err = client.New(registrytest.Connect(t, urls, throughRelays...)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.client.Close)
	go func() {
		_ = c.client.Allocations(t.Context(), "*", "audit", func(a api.Allocation) error { // it ends with the test
			if slices.Contains(chaosShards, a.Queue) {
				c.note(c.allotted, &a.Match)
			}
			return nil
		})
	}()

	c.followEvents()

	// The load never stops, and is fast enough to reach its total as the faults end.
	const secondsOfServicePerFault = 5
	c.perSecond = max(100, least/faults/secondsOfServicePerFault)
	pace := rate.NewLimiter(rate.Limit(c.perSecond), c.perSecond/10)
	var ctx context.Context
	ctx, c.stop = context.WithCancel(t.Context())
	t.Cleanup(c.players.Wait)
	for range 200 + c.perSecond/2 {
		c.players.Go(func() {
			for pace.Wait(ctx) == nil {
				c.play(ctx, int(c.issued.Add(1)))
			}
		})
	}
	return c
}

func (c *crowd) play(ctx context.Context, n int) {
	rng := rand.New(rand.NewPCG(uint64(n), 0))
	r := api.Registration{Player: strconv.Itoa(n), Version: "1", Pings: map[string]float64{"west": 40, "east": 40, "managed": 40}}
	r.Pings[[]string{"west", "east", "managed"}[rng.IntN(3)]] = 20
	if rng.IntN(20) == 0 { // an impatient player, whose cancel races their match
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(rng.IntN(200))*time.Millisecond)
		defer cancel()
	}

	queue, h := chaosShards[n%2], ticketHistory{sent: time.Now()}
	r.Ticket = r.Player
	match, err := c.client.Find(ctx, queue, r, client.OnQueued(func(api.Ticket) {
		if h.acknowledged.IsZero() {
			h.acknowledged = time.Now()
		}
	}))
	unmatched, ended := errors.AsType[*client.Unmatched](err)
	switch {
	case err == nil:
		h.match, h.waited = match.ID, match.Waited
		c.note(c.told, &match.Match)
	case ended && unmatched.State == api.Failed: // its fleet was down for five attempts
	case ctx.Err() == nil:
		c.t.Errorf("player %s: %v", r.Player, err)
	default:
		// An outage can outlast Find's attempts to cancel, so make sure of the outcome.
		if ticket := c.withdraw(queue, r); ticket.Match != nil {
			h.match, h.waited = ticket.Match.ID, time.Duration(ticket.Waited*float64(time.Second))
			c.note(c.told, ticket.Match)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tickets[r.Player] = h
}

// withdraw registers first, so that no request still on its way can start the ticket afterwards.
func (c *crowd) withdraw(queue string, r api.Registration) api.Ticket {
	persist(c.t, func(ctx context.Context) (api.Ticket, error) { return c.client.Register(ctx, queue, r) })
	return persist(c.t, func(ctx context.Context) (api.Ticket, error) {
		return c.client.Cancel(ctx, queue, api.Cancellation{Ticket: r.Ticket})
	})
}

// persist repeats a request through any outage.
func persist[Reply any](t *testing.T, request func(context.Context) (Reply, error)) (none Reply) {
	for deadline := time.Now().Add(2 * time.Minute); t.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		reply, err := request(ctx)
		if cancel(); err == nil {
			return reply
		}
		if !errors.Is(err, api.ErrBusy) && !errors.Is(err, client.ErrNoRegistry) || time.Now().After(deadline) {
			t.Error(err)
			break
		}
	}
	return none
}

func (c *crowd) note(matches map[string]*api.Match, m *api.Match) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := matches[m.ID]; known == nil {
		matches[m.ID] = &api.Match{ID: m.ID, Datacenter: m.Datacenter, Address: m.Address, Teams: m.Teams} // the rest would fill a long run's memory
	} else if !sameMatch(known, m) || known.Address != m.Address {
		c.t.Errorf("match %s is both %+v and %+v", m.ID, known, m)
	}
}

func sameMatch(a, b *api.Match) bool {
	return a.Datacenter == b.Datacenter && slices.EqualFunc(a.Teams, b.Teams, slices.Equal)
}

// postSentinels queues a ticket in each shard that can match nobody and that
// nobody renews. The function it returns checks that they are still there.
func (c *crowd) postSentinels(fault int) func() {
	name := fmt.Sprint("sentinel-", fault)
	r := api.Registration{Player: name, Ticket: name, Version: name, Pings: map[string]float64{"west": 1}}
	for _, queue := range chaosShards {
		persist(c.t, func(ctx context.Context) (api.Ticket, error) { return c.client.Register(ctx, queue, r) })
	}
	acknowledged := time.Now()
	return func() {
		for _, queue := range chaosShards {
			age := time.Since(acknowledged).Seconds()
			ticket := persist(c.t, func(ctx context.Context) (api.Ticket, error) {
				return c.client.Cancel(ctx, queue, api.Cancellation{Ticket: name})
			})
			if ticket.State != api.Cancelled || ticket.Waited < age-0.01 {
				c.t.Errorf("%s in %s should be %.2f s old, but is %+v", name, queue, age, ticket)
			}
		}
	}
}

func (c *crowd) finishAndAudit() {
	for last := int64(0); c.issued.Load() < int64(c.least); time.Sleep(5 * time.Second) {
		if c.issued.Load() == last {
			c.t.Fatal("the load has stopped")
		}
		last = c.issued.Load()
	}
	c.stop()
	c.players.Wait()
	c.awaitAllocations()

	c.mu.Lock()
	defer c.mu.Unlock()
	matched, managed := 0, 0
	for id, m := range c.allotted {
		switch told := c.told[id]; {
		case told == nil && m.Datacenter == "managed": // it was dissolved before it was confirmed
		case told == nil || !sameMatch(told, m):
			c.t.Errorf("a fleet has %+v, but its players have %+v", m, told)
		default:
			matched += c.auditRoster(told)
			if told.Datacenter == "managed" {
				managed++
			}
		}
	}
	withMatch := 0
	for _, h := range c.tickets {
		if h.match != "" {
			withMatch++
		}
	}
	if withMatch != matched || matched < len(c.tickets)/2 || managed == 0 {
		c.t.Errorf("%d players have a match, but the rosters have %d", withMatch, matched)
	}
	c.t.Logf("audited %d tickets through %d faults: %d played in %d matches, of which %d were managed", len(c.tickets), c.faults, matched, len(c.told), managed)
}

func (c *crowd) awaitAllocations() {
	var missing []api.Match
	defer func() {
		if len(missing) > 0 {
			c.t.Logf("%d are missing, among them %+v", len(missing), missing[:min(len(missing), 10)])
		}
	}()
	registrytest.Eventually(c.t, "the stream has every match that a player heard of", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		missing = missing[:0]
		for id, m := range c.told {
			if c.allotted[id] == nil {
				missing = append(missing, *m)
			}
		}
		return len(missing) == 0
	})
}

// auditRoster returns the number of players in the match.
func (c *crowd) auditRoster(m *api.Match) int {
	roster := slices.Concat(m.Teams...)
	var lastSent time.Time
	for _, player := range roster {
		if h := c.tickets[player]; h.match != m.ID {
			c.t.Errorf("player %s is in match %s, but was told of %q", player, m.ID, h.match)
		} else if h.sent.After(lastSent) {
			lastSent = h.sent
		}
	}
	// A client repairs a lost ticket by itself, but the new one would be too young.
	for _, player := range roster {
		if h := c.tickets[player]; !h.acknowledged.IsZero() && h.waited < lastSent.Sub(h.acknowledged)-10*time.Millisecond {
			c.t.Errorf("player %s was acknowledged %v before their match was full, but waited only %v", player, lastSent.Sub(h.acknowledged), h.waited)
		}
	}
	return len(roster)
}
