package zones

import (
	"slices"
	"time"

	"github.com/caucus/caucus/fleet/running/seats"
)

// A roamer is a player who is on a server.
type roamer struct {
	*seats.Player
	host   *host
	party  *party // nil for a solo
	group  *group // nil until their zone is known
	at     Point  // unknown until their server says
	inland bool   // they have been deeper in it than the margin
}

// A group is the players of one zone on one server.
type group struct {
	zone    *zone
	host    *host
	members []*roamer
	since   time.Duration
	slot    int  // in zone.groups
	due     bool // a review is scheduled
	ofParty bool // it is only a party's part of one, for a plan, and no zone lists it
}

// Players of different versions never meet, so each version has its own zones.
type zoneKey struct {
	Zone
	version string
}

type zone struct {
	zoneKey
	groups []*group
	cursor int // where the next look for a mate starts, if there are many groups
}

// A host is a server that reports.
type host struct {
	*seats.Server
	groups []*group
	place  place         // among the vacancies
	pinned []string      // players whom it will not give up
	rests  time.Duration // it is left out of migrations until then
	due    bool          // an audit is scheduled
}

// A Position is where a player is.
type Position struct {
	Player string
	Point
}

// News is what a server's message tells a world, once [seats.Servers] has had it.
type News struct {
	Positions []Position
	// Accepted and Refused answer the offer of the migration with that id.
	Accepted, Refused string
	// Pinned are all the players whom the server will not give up for now.
	Pinned []string
}

// A Refusal is a position that was not taken.
type Refusal struct {
	Player string
	Err    error
}

// Hear must follow every message that [seats.Servers] takes from a server. A bad
// position is refused alone, and leaves the player where they were.
func (w *World) Hear(s *seats.Server, news *News, now time.Duration) (refused []Refusal) {
	h := w.hosts[s]
	w.now, h.pinned = now, news.Pinned
	for _, p := range news.Positions {
		if err := w.move(s, p); err != nil {
			refused = append(refused, Refusal{p.Player, err})
		}
	}
	if m := w.involved[s.ID]; m != nil {
		w.progress(m, s, news)
	}
	if !h.due && len(h.groups) > 0 && (h.Taken() < w.config.Target || w.leaving(h)) {
		h.due = true
		w.audits.push(h, now+auditAfter)
	}
	return refused
}

func (w *World) move(s *seats.Server, p Position) error {
	if err := w.config.check(p.Point); err != nil {
		return err
	}
	r := w.roamers[p.Player]
	if r == nil || r.host.Server != s {
		return ErrNotHere
	}
	r.at = p.Point
	if s.Private {
		return nil
	}
	if r.group == nil || r.leads() && r.crosses(&w.config.Map, p.Point) {
		for _, member := range r.company() {
			w.enter(member, w.config.ZoneOf(p.Point))
		}
	}
	r.inland = r.inland || w.config.depth(r.group.zone.Zone, p.Point) > w.config.Margin
	return nil
}

// crosses reports whether being at p takes a roamer out of their zone.
func (r *roamer) crosses(m *Map, p Point) bool {
	depth := m.depth(r.group.zone.Zone, p)
	return depth < -m.Margin || depth < 0 && r.inland
}

// enter puts a roamer in a zone, and in their server's group there.
func (w *World) enter(r *roamer, at Zone) {
	w.exit(r)
	key := zoneKey{at, r.host.Version}
	z := w.zones[key]
	if z == nil {
		z = &zone{zoneKey: key}
		w.zones[key] = z
	}
	if i := slices.IndexFunc(r.host.groups, func(g *group) bool { return g.zone == z }); i >= 0 {
		r.group = r.host.groups[i]
	} else {
		r.group = &group{zone: z, host: r.host, since: w.now, slot: len(z.groups)}
		z.groups = append(z.groups, r.group)
		r.host.groups = append(r.host.groups, r.group)
		w.stats.Groups++
	}
	r.group.members = append(r.group.members, r)
	w.reviewLater(r.group)
}

// exit takes a roamer out of their zone, if they are in one.
func (w *World) exit(r *roamer) {
	g := r.group
	if g == nil {
		return
	}
	r.group, r.inland, g.members = nil, false, without(g.members, r)
	if len(g.members) > 0 {
		w.reviewLater(g) // it may now fit beside another
		return
	}
	z, last := g.zone, len(g.zone.groups)-1
	z.groups[g.slot] = z.groups[last]
	z.groups[g.slot].slot = g.slot
	z.groups[last], z.groups = nil, z.groups[:last]
	if last == 0 {
		delete(w.zones, z.zoneKey)
	}
	g.host.groups = without(g.host.groups, g)
	w.stats.Groups--
}

// seated leaves a private server's players in no zone, and so out of every migration.
func (w *World) seated(s *seats.Server, p *seats.Player) {
	r := &roamer{Player: p, host: w.host(s), at: unknown}
	w.roamers[p.ID] = r
	if s.Private {
		return
	}
	if zone, moved := w.arrival(s, p.ID); moved {
		w.enter(r, zone) // or someone in a margin would be sent straight back
	}
	if p.Party != "" {
		w.joinParty(r)
	}
}

func (w *World) unseated(_ *seats.Server, p *seats.Player) {
	r := w.roamers[p.ID]
	delete(w.roamers, p.ID)
	w.exit(r)
	if r.party != nil {
		w.leaveParty(r)
	}
}

// ServersAt returns the servers with a free seat that have players in a point's
// zone, those with most first. It looks at only some of a very crowded zone's.
func (w *World) ServersAt(version string, p Point) (servers []*seats.Server) {
	const looked = 8 * mateLimit
	z := w.zones[zoneKey{w.config.ZoneOf(p), version}]
	if z == nil {
		return nil
	}
	groups := slices.Clone(z.groups[max(0, len(z.groups)-looked):])
	groups = slices.DeleteFunc(groups, func(g *group) bool { return g.host.Free() <= 0 })
	slices.SortStableFunc(groups, func(a, b *group) int { return len(b.members) - len(a.members) })
	for _, g := range groups[:min(len(groups), mateLimit)] {
		servers = append(servers, g.host.Server)
	}
	return servers
}

func (w *World) host(s *seats.Server) *host {
	h := w.hosts[s]
	if h == nil {
		h = &host{Server: s}
		w.hosts[s] = h
	}
	return h
}

func (w *World) serverChanged(s *seats.Server) {
	h := w.host(s)
	w.vacant.update(h)
	if s.State != seats.Live {
		delete(w.hosts, s)
	}
}

func without[T comparable](items []T, item T) []T {
	i := slices.Index(items, item)
	return slices.Delete(items, i, i+1)
}
