package bench

import (
	"cmp"
	"errors"
	"hash/crc64"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// What [Stays] are unless they say otherwise, and their limit.
const (
	DefaultStay        = 15 * time.Minute
	DefaultMatchLength = 10 * time.Minute
	maxStay            = 4 * time.Hour
)

// These are assumptions.
const (
	staySpread = 0.7             // the deviation of the logarithm of a stay
	inZoneFor  = 2 * time.Minute // on average, before a player walks into the next
)

// Stays say how long players stay on running servers.
type Stays struct {
	// Stay is the median time for which a ticket's players stay. Zero means the default.
	Stay time.Duration
	// MatchLength is that of a match. In a backfill queue it ends any stay. Zero means the default.
	MatchLength time.Duration

	seed uint64
}

func (s Stays) orDefaults() Stays {
	return Stays{cmp.Or(s.Stay, DefaultStay), cmp.Or(s.MatchLength, DefaultMatchLength), s.seed}
}

// Check returns why the stays cannot be played, if they cannot.
func (s Stays) Check() error {
	if s = s.orDefaults(); min(s.Stay, s.MatchLength) < time.Second || max(s.Stay, s.MatchLength) > maxStay {
		return errors.New("the stay and the length of a match must be from 1s to 4h")
	}
	return nil
}

// A guest is a player who has been sent to a running server.
type guest struct {
	alarm.Slot
	seat   seats.Player
	server *gameServer // nil until it lets them in
	leaves time.Duration

	// In a world: where they are, and how much migrations have raised their ping.
	at    zones.Point
	added float64
	// The members of a party have generators with one seed, and so go everywhere together.
	random *rand.Rand
}

var playerHash = crc64.MakeTable(crc64.ECMA)

// expect makes guests of a match's players, if its queue has running servers.
// What they do follows from who they are and when they came, and so is the same under every policy.
func (all *gameServers) expect(e *ledger.Ended) {
	if q, _ := all.sim.config.Queue(e.Queue); q.Running == nil {
		return
	}
	for _, t := range e.Tickets {
		all.usage.countPlaced(len(t.Players), e.Match.Running, t.Arrived)
		stated, known := all.stated[t.Players[0]]
		for _, player := range t.Players {
			g := &guest{random: rand.New(rand.NewPCG(all.stays.seed^crc64.Checksum([]byte(t.Players[0]), playerHash), uint64(t.Arrived.Microseconds())))}
			stay := time.Duration(float64(all.stays.Stay) * math.Exp(staySpread*g.random.NormFloat64()))
			if known {
				stay = stated
			}
			g.leaves, all.guests[player] = e.At+stay, g
		}
	}
}

// admit lets a guest onto a server, from any other. Orders may name one who is there already.
func (all *gameServers) admit(s *gameServer, seat *api.Seat) {
	g, now := all.guests[seat.Player], all.sim.now
	if g == nil || g.server == s || s.stopped {
		return
	}
	from, world := g.server, s.queue.Running.World
	if from != nil {
		all.unseat(g)
		all.usage.countMove(now)
		g.added += pingTo(g, s.Datacenter) - pingTo(g, from.Datacenter)
		all.told("moved", s, seat.Player)
	}
	g.seat, _ = model.PlayerOf(all.sim.config.Directory, s.queue, seat) // the registry wrote it
	g.server, s.guests, s.update.Joined = s, append(s.guests, g), append(s.update.Joined, g.seat)
	all.usage.countPlayer(1, g.added, now)
	if from == nil {
		all.visits.Set(g, g.leaves)
	}
	if from == nil && world != nil {
		g.at = zones.Point{X: between(world.Min.X, world.Max.X, g.random), Y: between(world.Min.Y, world.Max.Y, g.random)}
		all.linger(g)
	} else if world != nil {
		s.news.Positions = append(s.news.Positions, zones.Position{Player: g.seat.ID, Point: g.at})
	}
}

func pingTo(g *guest, id datacenter.ID) float64 { return g.seat.Pings[id].Milliseconds() }

func between(lo, hi float64, random *rand.Rand) float64 { return lo + (hi-lo)*random.Float64() }

// attendGuest has a guest leave, or walk the width of a zone in some direction.
func (all *gameServers) attendGuest(g *guest) {
	if all.sim.now >= g.leaves {
		all.leave(g)
		return
	}
	world := g.server.queue.Running.World
	dy, dx := math.Sincos(2 * math.Pi * g.random.Float64())
	g.at.X = min(max(g.at.X+dx*world.ZoneSize, world.Min.X), world.Max.X)
	g.at.Y = min(max(g.at.Y+dy*world.ZoneSize, world.Min.Y), world.Max.Y)
	all.linger(g)
}

// linger tells a world where a guest is, and keeps them there for a while.
func (all *gameServers) linger(g *guest) {
	s := g.server
	s.news.Positions = append(s.news.Positions, zones.Position{Player: g.seat.ID, Point: g.at})
	all.markPending(s)
	all.visits.Set(g, min(g.leaves, all.sim.now+time.Duration(g.random.ExpFloat64()*float64(inZoneFor))))
}

// leaveToQueue ends the stays of players who register again.
func (all *gameServers) leaveToQueue(members []model.Member) {
	if len(all.guests) == 0 {
		return
	}
	for _, m := range members {
		if g := all.guests[m.ID]; g != nil && g.server != nil {
			all.leave(g)
		}
	}
	all.exchange()
}

func (all *gameServers) leave(g *guest) {
	all.told("left", g.server, g.seat.ID)
	all.forget(g)
}

func (all *gameServers) forget(g *guest) {
	all.unseat(g)
	all.visits.Clear(g)
	delete(all.guests, g.seat.ID)
}

func (all *gameServers) unseat(g *guest) {
	s := g.server
	s.guests = slices.DeleteFunc(s.guests, func(other *guest) bool { return other == g })
	s.update.Left, s.idle = append(s.update.Left, g.seat.ID), all.sim.now
	all.usage.countPlayer(-1, -g.added, all.sim.now)
	all.markPending(s)
}
