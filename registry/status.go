package registry

import (
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/api"
)

// Status returns this shard's load.
func (r *Registry) Status(now time.Duration) api.Status {
	r.tick(now)
	status := api.Status{Drains: slices.Clone(r.ledger.drains)}
	for _, s := range r.sites {
		status.Datacenters = append(status.Datacenters, s.status(r.now))
	}
	hosted := make([]float64, len(r.sites)) // the traffic of the pool that named each Host
	voted := false                          // until there are ballots, nothing has been eliminated
	for _, q := range r.queues {
		queue := q.status()
		for _, p := range q.sortedPools() {
			if oldest := p.Oldest(); oldest != nil {
				queue.Oldest = max(queue.Oldest, seconds(r.now-oldest.Arrived))
			}
			loads, traffic := p.Load(), 0.0
			for _, load := range loads {
				traffic += load.Rate
			}
			voted = voted || traffic > 0
			for id, load := range loads {
				d := &status.Datacenters[id]
				d.Waiting += load.FirstChoices
				// A pool too small to eliminate anything upholds only the datacenters that it uses.
				d.Standing = d.Standing || load.Standing && load.Rate > 0
				if !load.Standing && load.Host != datacenter.ID(id) && traffic > hosted[id] {
					d.Host, hosted[id] = r.sites[load.Host].Name, traffic
				}
			}
		}
		status.Queues = append(status.Queues, queue)
	}
	for id := range status.Datacenters {
		if d := &status.Datacenters[id]; d.Standing || !voted {
			d.Standing, d.Host = true, ""
		}
	}
	return status
}

func (s *site) status(now time.Duration) api.DatacenterStatus {
	status := api.DatacenterStatus{Name: s.Name, Health: s.health(now), Matches: s.tally.matches, Players: s.tally.players}
	if players := float64(s.tally.players); players > 0 {
		status.Ping = math.Round(s.tally.ping/players*10) / 10
		status.ExtraPing = math.Round(s.tally.extraPing/players*10) / 10
	}
	if s.Managed {
		for _, version := range s.managed.Versions() {
			count, sent := s.managed.Count(version), s.managed.scaler(version).sent
			status.Fleet = append(status.Fleet, api.FleetStatus{
				Servers: api.Servers{Version: version, Ready: count.Ready, Busy: count.Busy, Starting: count.Starting},
				Wanted:  sent.Desired, Reason: sent.Reason,
			})
		}
	}
	return status
}

func (q *queue) status() api.QueueStatus {
	t := &q.tally
	status := api.QueueStatus{
		Name: q.Name, Shard: q.Shard, Waiting: q.waiting, Timeout: seconds(q.Rules.Timeout),
		Matches: t.matches, Matched: t.matched, Cancelled: t.cancelled, Expired: t.expired, Failed: t.failed,
		TotalWait: math.Round(t.waited*1000) / 1000, TotalPing: math.Round(t.pings.ping*10) / 10, TotalExtraPing: math.Round(t.pings.extraPing*10) / 10,
		Running: q.running.status(),
	}
	if waits := slices.Sorted(slices.Values(t.waits)); len(waits) > 0 {
		percentile := func(p int) float64 { return seconds(waits[(len(waits)*p+99)/100-1]) }
		status.WaitP50, status.WaitP95, status.WaitP99 = percentile(50), percentile(95), percentile(99)
	}
	return status
}

type siteTally struct {
	matches, players int
	ping, extraPing  float64 // summed over the players
}

func (t *siteTally) add(m *Match) {
	if !m.Running {
		t.matches++
	}
	for _, team := range m.Teams {
		for _, seat := range team {
			t.players++
			t.ping += seat.Ping.Milliseconds()
			t.extraPing += (seat.Ping - seat.Best).Milliseconds()
		}
	}
}

type queueTally struct {
	matches                             int
	matched, cancelled, expired, failed int // players

	waited float64 // seconds, summed over the players matched
	pings  siteTally
	placed int // of the matched, those sent to a server that was open already

	waits  []time.Duration // a ring, of the tickets matched last
	oldest int
}

// add returns the number of players in the outcome.
func (t *queueTally) add(e *Ended) (players int) {
	for _, stub := range e.Tickets {
		players += len(stub.Players)
	}
	switch e.State {
	case api.Matched:
		if !e.Match.Running {
			t.matches++
		}
		t.matched += players
		t.pings.add(e.Match)
		for _, stub := range e.Tickets {
			t.waited += (e.At - stub.Arrived).Seconds() * float64(len(stub.Players))
			t.addWait(e.At - stub.Arrived)
		}
	case api.Cancelled:
		t.cancelled += players
	case api.Expired:
		t.expired += players
	case api.Failed:
		t.failed += players
	}
	return players
}

func (t *queueTally) addWait(wait time.Duration) {
	const kept = 1000
	if len(t.waits) < kept {
		t.waits = append(t.waits, wait)
		return
	}
	t.waits[t.oldest], t.oldest = wait, (t.oldest+1)%kept
}
