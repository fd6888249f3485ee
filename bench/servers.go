package bench

import (
	"fmt"
	"slices"
	"time"

	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// These are assumptions.
const (
	// lingers is how long a server stays up with nobody on it.
	lingers = time.Minute
	// refillsFor is the part of a match in which its server asks for replacements.
	refillsFor = 0.8
	// worldBeat is how often a world's server sends a heartbeat. Only then can the registry see that it has few players.
	worldBeat = 15 * time.Second
)

// gameServers play the servers of the queues that have running ones. Each starts
// the instant that it is allocated, and obeys its orders at once.
type gameServers struct {
	sim   *simulator
	stays Stays
	usage usage

	byID    map[string]*gameServer
	guests  map[string]*guest // by player
	pending []*gameServer     // those with orders to obey, or news to tell
	alarms  alarm.Heap[*gameServer]
	visits  alarm.Heap[*guest]

	// stated holds the stays that are known and not modelled, by the first player of a waiting ticket.
	stated map[string]time.Duration
	// tell, unless it is nil, hears that a player has "moved" to a server or "left" it, or that it "overran" or has "stopped".
	tell func(what string, s *gameServer, player string)
}

type gameServer struct {
	alarm.Slot
	seats.Info
	queue  *model.Queue
	guests []*guest
	ends   time.Duration // its match; never, unless the queue's mode is backfill
	idle   time.Duration // since when it has had nobody

	orders    api.Orders
	accepted  string // the last migration that it was offered
	isPending bool   // it is in pending
	reported  bool   // its Info
	update    seats.Update
	news      zones.News
	stopped   bool
}

func newGameServers(sim *simulator, stays Stays) *gameServers {
	return &gameServers{
		sim: sim, stays: stays.orDefaults(), usage: newUsage(sim.config.Directory.Len()),
		byID: map[string]*gameServer{}, guests: map[string]*guest{}, stated: map[string]time.Duration{},
	}
}

// take starts a server for each allocation that needs one, and passes on orders.
func (all *gameServers) take(allocations []*api.Allocation, orders []model.Order) {
	now, config := all.sim.now, all.sim.config
	for _, a := range allocations {
		q, _ := config.Queue(a.Queue)
		if q.Running == nil {
			continue
		}
		s := &gameServer{queue: q, ends: alarm.Never, idle: now}
		s.Info = seats.Info{ID: a.ID, Version: a.Version, Address: a.ID, Capacity: q.Rules.Lineup.Size(), Private: a.Code != "", Code: a.Code}
		s.Datacenter, _ = config.Directory.Find(a.Datacenter)
		if !q.Running.DropIn {
			s.ends = now + all.stays.MatchLength
		}
		all.byID[s.ID] = s
		all.usage.countServer(s.Datacenter, 1, now)
		all.markPending(s)
	}
	for _, o := range orders {
		if s := all.byID[o.Inbox]; s != nil {
			s.orders = o.Orders
			all.markPending(s)
		}
	}
}

func (all *gameServers) markPending(s *gameServer) {
	if !s.isPending {
		s.isPending, all.pending = true, append(all.pending, s)
	}
}

// exchange lets the servers and the registry talk until neither has more to say.
func (all *gameServers) exchange() {
	for i := 0; i < len(all.pending); i++ { //nolint:intrange // the list grows meanwhile
		s := all.pending[i]
		s.isPending = false
		all.obey(s)
		if !s.reported || s.stopped || len(s.update.Left)+len(s.update.Joined)+len(s.news.Positions) > 0 || s.news.Accepted != "" {
			all.send(s)
		}
		all.schedule(s)
	}
	clear(all.pending)
	all.pending = all.pending[:0]
}

// obey lets in whoever is expected, and agrees to any migration.
func (all *gameServers) obey(s *gameServer) {
	orders := s.orders
	s.orders = api.Orders{}
	for i := range orders.Expect {
		all.admit(s, &orders.Expect[i])
	}
	switch m := orders.Migration; {
	case m == nil:
	case m.Committed:
		for i := range m.Receive {
			all.admit(s, &m.Receive[i].Seat)
		}
	case m.ID != s.accepted:
		s.accepted, s.news.Accepted = m.ID, m.ID
	}
}

// send tells the registry a server's news, in a report if its Info has changed.
func (all *gameServers) send(s *gameServer) {
	m := &model.ServerMessage{Queue: s.queue, News: s.news, Stopped: s.stopped}
	if s.reported || s.stopped {
		m.Update = &seats.Update{Server: s.ID, Datacenter: s.Datacenter, Left: s.update.Left, Joined: s.update.Joined}
	} else {
		m.Report = &seats.Report{Info: s.Info}
		for _, g := range s.guests {
			m.Report.Players = append(m.Report.Players, g.seat)
		}
	}
	s.reported, s.update, s.news = true, seats.Update{}, zones.News{}
	shard := all.sim.shardOf(s.queue)
	if err := shard.Hear(m, s.ID, all.sim.now); err != nil {
		panic(fmt.Sprintf("bench: the registry refused server %s: %v", s.ID, err)) // it is never out of step, and there is no limit
	}
	all.sim.take(shard)
}

func (all *gameServers) schedule(s *gameServer) {
	at := s.ends
	switch {
	case s.stopped:
		at = alarm.Never
	case s.queue.Running.World != nil:
		at = min(all.alarms.At(s), all.sim.now+worldBeat)
	case !s.Closing && !s.queue.Running.DropIn:
		at = all.closes(s)
	}
	if len(s.guests) == 0 && !s.stopped {
		at = min(at, s.idle+lingers)
	}
	if at == alarm.Never {
		all.alarms.Clear(s)
	} else {
		all.alarms.Set(s, at)
	}
}

// closes returns when a match stops asking for replacements.
func (all *gameServers) closes(s *gameServer) time.Duration {
	return s.ends - time.Duration((1-refillsFor)*float64(all.stays.MatchLength))
}

// wake returns when advance next has work.
func (all *gameServers) wake() time.Duration { return min(all.alarms.Next(), all.visits.Next()) }

// advance attends to the server or the player who is due first.
func (all *gameServers) advance() {
	if all.visits.Next() <= all.alarms.Next() {
		all.attendGuest(all.visits.First())
	} else {
		all.attendServer(all.alarms.First())
	}
	all.exchange()
}

func (all *gameServers) attendServer(s *gameServer) {
	all.alarms.Clear(s)
	all.markPending(s)
	switch now := all.sim.now; {
	case now >= s.ends || len(s.guests) == 0 && now >= s.idle+lingers:
		all.stop(s)
	case !s.queue.Running.DropIn && now >= all.closes(s):
		s.Closing, s.reported = true, false
	default:
		all.send(s)
	}
}

func (all *gameServers) stop(s *gameServer) {
	all.told("stopped", s, "")
	for _, g := range slices.Clone(s.guests) {
		all.forget(g)
	}
	s.stopped, s.update = true, seats.Update{} // or the registry would give their seats away
	delete(all.byID, s.ID)
	all.usage.countServer(s.Datacenter, -1, all.sim.now)
}

// overran stops a match's server, if it has one, as a fleet would. The registry has closed it already.
func (all *gameServers) overran(match string) {
	if s := all.byID[match]; s != nil {
		all.told("overran", s, "")
		all.stop(s)
		all.alarms.Clear(s)
		all.pending, s.isPending = slices.DeleteFunc(all.pending, func(other *gameServer) bool { return other == s }), false
	}
}

func (all *gameServers) told(what string, s *gameServer, player string) {
	if all.tell != nil {
		all.tell(what, s, player)
	}
}
