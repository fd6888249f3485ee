package lineup_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff"
	"github.com/caucus/caucus/runoff/rules"
)

// runUntil plays out a pool's timers from now, and hands over each match.
func runUntil(p *runoff.Pool, now, end time.Duration, matched func(time.Duration, runoff.Match)) {
	for ; now <= end; now = max(now, min(p.Wake(), p.NextSample())) {
		for m, ok := p.Next(now); ok; m, ok = p.Next(now) {
			matched(now, m)
		}
		if p.NextSample() <= now {
			p.Sample(now)
		}
	}
}

func TestAPoolMakesEveryLegalMatchAndNoOther(t *testing.T) {
	const datacenters, maxPing = 3, 100 * datacenter.Millisecond
	matches := 0
	for seed := range 600 {
		d := newDice(seed)
		queue := &runoff.Rules{MaxPing: maxPing, Timeout: 5 * time.Minute, MsPerSecond: 1, Lineup: *d.smallRules()}
		pool, parties := runoff.NewPool(queue, datacenters), d.pool(&queue.Lineup, 3+d.IntN(9))
		if l := queue.Lineup.On(rules.League); l != nil {
			l.Range.Over = 5 * time.Second // too short for so few to make a crowd
		}

		if seed%5 < 2 {
			queue.Lineup.MaxPingGap = 45 * datacenter.Millisecond
		}

		var waiting []*runoff.Ticket
		matched := func(now time.Duration, m runoff.Match) {
			var set, hosted []*rules.Party
			for _, ticket := range m.Tickets {
				if !slices.Contains(waiting, ticket) || ticket.Pings[m.Datacenter] > maxPing {
					t.Fatalf("seed %d: ticket %s cannot play there", seed, ticket.ID)
				}
				set, hosted = append(set, &ticket.Party), append(hosted, hostedAt(int(m.Datacenter), &ticket.Party))
			}
			anywhere := queue.Lineup
			anywhere.MaxPingGap = 0
			_, err := oracle{&anywhere, now}.check(m.Lineup, set)
			if err = errors.Join(err, oracle{&queue.Lineup, now}.checkSet(hosted)); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			waiting = slices.DeleteFunc(waiting, func(ticket *runoff.Ticket) bool { return slices.Contains(m.Tickets, ticket) })
			matches++
		}
		// With one datacenter in reach there is nothing to wait for, so no legal
		// match may be left at any moment. With more, none may be left to expire.
		reachable := 1 + (datacenters-1)*(seed%2)
		noneLeft := func(now time.Duration) {
			for id := range datacenters {
				var near []*rules.Party
				for _, ticket := range waiting {
					if ticket.Pings[id] <= maxPing {
						near = append(near, hostedAt(id, &ticket.Party))
					}
				}
				for i := range near {
					if (oracle{&queue.Lineup, now}).largest(near[i:]) > 0 {
						t.Errorf("seed %d: at %v a legal match is waiting", seed, now-epoch)
						return
					}
				}
			}
		}

		now := epoch
		for i, party := range parties {
			runUntil(pool, now, party.Arrived, matched)
			now = party.Arrived
			ticket := &runoff.Ticket{ID: fmt.Sprint(i), Party: *party, Pings: datacenter.NoPings(datacenters)}
			for id := range reachable {
				ticket.Pings[id] = datacenter.PingOf(10 + d.Float64()*float64(90+30*id))
			}
			for _, p := range party.Players {
				p.Traits.Pings = ticket.Pings
			}
			waiting = append(waiting, ticket)
			pool.Add(ticket, now)
		}
		last := epoch + queue.Timeout - time.Second
		for reachable == 1 && now < epoch+3*time.Minute {
			runUntil(pool, now, now+15*time.Second, matched)
			now += 15 * time.Second
			noneLeft(now)
		}
		runUntil(pool, now, last, matched)
		noneLeft(last)
	}
	if matches < 300 {
		t.Errorf("only %d matches were checked", matches)
	}
}
