package queues

import (
	"container/list"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/backfill"
	"github.com/caucus/caucus/fleet/running/eligible"
	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/registry/internal/sites"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff"
)

// servers are the running servers of one queue.
type servers struct {
	*model.Running
	queue  *Queue
	ledger *ledger.Ledger
	sites  *sites.Sites

	seats  *seats.Servers
	placer *backfill.Placer
	rules  eligible.Rules
	world  *zones.World // nil unless the queue is an open world

	priced      bool // running and new servers compete by cost, and not by score alone
	pricesMoves bool // its world weighs the ping of bringing players together

	line      line
	named     named
	listeners listeners
	requests  []*request
	resumed   time.Duration // when the registry was last away
	now       time.Duration // of the call into the world, for its watcher
}

func newServers(q *Queue) *servers {
	s := &servers{Running: q.Running, queue: q, ledger: q.shard.ledger, sites: q.shard.Sites, seats: seats.New(q.Running.Seats)}
	s.line.places, s.listeners.byServer = map[string]*list.Element{}, map[*seats.Server]*listener{}
	s.named = named{entries: map[*Entry]*namedEntry{}, creating: map[string]*Entry{}}
	s.rules = eligible.Rules{Lineup: &q.Rules.Lineup, MaxPing: q.Rules.MaxPing, MaxLead: s.MaxLead}
	s.placer = backfill.NewPlacer(backfill.Config{Rules: &q.Rules.Lineup, MaxPing: q.Rules.MaxPing, MaxLead: s.MaxLead, Signals: s.Signals}, s.seats)
	weighsPing := s.placer.WeighsPing() && !s.ByScore
	s.priced = weighsPing && q.Rules.Policy != runoff.Classic
	if s.World != nil {
		config := *s.World
		if s.pricesMoves = weighsPing; weighsPing {
			config.Prices = &zones.Prices{Penalties: q.rules.Penalties, MsPerSecond: q.rules.MsPerSecond, Company: s.placer.CompanyWorth()}
		}
		s.world = zones.NewWorld(config, s.seats, zones.Watcher{
			Decided: s.commitMigration,
			Crowded: s.requestServer,
			Drained: func(id datacenter.ID) bool { return s.sites.All[id].Drained },
		})
	}
	s.seats.Watch(seats.Watcher{Changed: s.changed, Released: s.released})
	return s
}

func (s *servers) changed(server *seats.Server) {
	s.listeners.changed(server)
	if (server.Open() || server.Private) && server.Free() > 0 {
		s.line.changed = true
	} else if !s.mayHaveSeats() {
		s.line.next = nil // so that the next seat goes to the oldest
	}
}

// reconnectWithin is how long a NATS client waits, by default, before it tries a server again.
const reconnectWithin = 3 * time.Second

// ExpectReconnects says that game servers may have lost their connections while the registry was away.
func (qs *Queues) ExpectReconnects(now time.Duration) { qs.reconnected = now + reconnectWithin }

// heardBy returns when the running servers will all have reported to a new leader.
func (s *servers) heardBy() time.Duration {
	return max(s.resumed, s.queue.shard.reconnected) + s.Heartbeat*3/2
}

// Resume starts afresh every deadline that running servers could not have met
// while the registry was away.
func (qs *Queues) Resume(now time.Duration) {
	for _, s := range qs.running {
		s.resumed = now
		s.seats.Resume(now)
		if s.world != nil {
			s.world.Resume(now)
		}
		s.queue.schedule(now)
	}
}

// wake returns when advance or offerWaiting next has work.
func (s *servers) wake() time.Duration {
	at := s.nextOffers()
	if next, ok := s.seats.Next(); ok {
		at = min(at, next)
	}
	if s.world != nil {
		if next, ok := s.world.Next(); ok {
			at = min(at, next)
		}
	}
	return at
}

func (s *servers) advance(now time.Duration) {
	s.now = now
	s.queue.spend(serversCost)
	s.seats.Advance(now)
	if s.world != nil {
		s.world.Advance(now)
	}
}

// Needs reports whether a site should keep the server of a match that did not
// start: a world asked for it, or it has reported and been given players.
func (qs *Queues) Needs(site *sites.Site, match string) bool {
	return match != "" && slices.ContainsFunc(qs.running, func(s *servers) bool {
		server := s.seats.Server(match)
		inUse := server != nil && server.State == seats.Live && server.Datacenter == site.ID && (server.Taken() > 0 || server.Locked)
		return inUse || slices.ContainsFunc(s.requests, func(r *request) bool { return r.site == site && r.match == match })
	})
}
