package queues

import (
	"strings"
	"time"

	"github.com/caucus/caucus/fleet/running/backfill"
	"github.com/caucus/caucus/fleet/running/eligible"
	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/sites"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff"
)

// privateSuffix ends the id of a server that was opened for a code. So it stays
// private under any later leader, even if its reports leave the code out.
const privateSuffix = "-by-code"

// missingFor is how long a waiting ticket's server or player may be nowhere, as one is during a migration.
const missingFor = time.Second

// named are the entries that name their server. They wait in their queue's line, and in no runoff.
type named struct {
	entries  map[*Entry]*namedEntry
	creating map[string]*Entry // by code
}

type namedEntry struct {
	code    string
	missing time.Duration // since when what it names has been nowhere; never, while it is somewhere
}

func (n *named) add(e *Entry, join *api.Join) {
	n.entries[e] = &namedEntry{code: join.Code, missing: alarm.Never}
	if join.Create {
		n.creating[join.Code] = e
	}
}

func (n *named) remove(e *Entry) {
	if code := n.entries[e].code; n.creating[code] == e {
		delete(n.creating, code)
	}
	delete(n.entries, e)
}

// checkJoin says why a queue takes no ticket that names its server.
func (q *Queue) checkJoin() *api.Error {
	switch {
	case q.servers == nil:
		return model.NotRunning(q.Queue)
	case q.Ratings:
		return api.ErrForbidden.Errorf("queue %s has ratings, so its players may not choose whom they meet", q.Name).In("join")
	}
	return nil
}

// CheckJoin refuses a new ticket if no wait would get it onto the server that it names.
func (all *Entries) CheckJoin(request model.Request, now time.Duration) *api.Error {
	e := &all.first
	if !e.named {
		return nil
	}
	s := e.queue.servers
	e.ticket.Arrived = now
	k := s.seeker(e, request.Members, request.Version)
	_, bar, err := s.look(k, now)
	switch {
	case k.join.Create && s.isTaken(k):
		return api.ErrBadRequest.Errorf("another server has that code; choose a new one").In("join")
	case k.join.Create:
		return nil
	case bar == eligible.Private && now < s.heardBy():
		return s.errUnheard()
	}
	return err
}

// isTaken reports whether a code is in use. It is not, for those who are on its server.
func (s *servers) isTaken(k *seeker) bool {
	servers := s.seats.WithCode(k.join.Code)
	return s.named.creating[k.join.Code] != nil || len(servers) > 0 && servers[0].Seat(k.Party.Players[0].ID) == nil
}

// look returns seats on the server that a ticket names, or else what it waits for.
// If no wait would help, there is also an error.
func (s *servers) look(k *seeker, now time.Duration) (found backfill.Placement, bar eligible.Bar, _ *api.Error) {
	bar = eligible.Private // so that a wrong code tells no more than a wrong name
	for _, server := range s.serversNamed(k.join) {
		if found, bar = s.seat(k, server, now); bar == eligible.None {
			return found, bar, nil
		}
	}
	switch friend := s.ledger.TicketOf(k.join.Player); {
	case bar == eligible.Banned:
		return found, bar, api.ErrForbidden.Errorf("%s", bar).In("join")
	case bar == eligible.TooFar:
		return found, bar, api.ErrNoDatacenter.Errorf("%s", bar).In("join")
	case bar == eligible.Version:
		return found, bar, api.ErrBadRequest.Errorf("%s", bar).In("version")
	case bar != eligible.Private:
		return found, bar, nil
	case friend != nil && friend.IsIn(s.queue.Name) && friend.ID() != k.ballot.ID:
		return found, "the player whom it follows has no seat yet", nil
	case s.named.creating[k.join.Code] != nil:
		return found, "the server has yet to open", nil
	}
	return found, bar, api.ErrUnknownServer.Errorf("%s", whyUnknown(k.join)).In("join")
}

func whyUnknown(j api.Join) string {
	switch {
	case j.Player != "":
		return "that player is on no server of this queue, or on one that needs another code"
	case j.Server != "":
		return "no server of this queue has that id, or it needs another code"
	}
	return "no server of this queue has that code"
}

func (s *servers) serversNamed(j api.Join) []*seats.Server {
	server := s.seats.Server(j.Server)
	switch r, on := s.seats.Reservation(j.Player), s.seats.Where(j.Player); {
	case r != nil:
		server = s.seats.Server(r.Server)
	case on != nil:
		server = s.destination(on, j.Player)
	case j.Server == "" && j.Player == "":
		return s.seats.WithCode(j.Code)
	}
	if server == nil {
		return nil
	}
	return []*seats.Server{server}
}

// offerNamed seats an entry on its server, opens that server, or gives up on it.
func (s *servers) offerNamed(e *Entry, k *seeker, now time.Duration) (Placement, bool) {
	if k.join.Create && len(s.seats.WithCode(k.join.Code)) == 0 {
		return s.openPrivate(e, k, now)
	}
	found, bar, err := s.look(k, now)
	switch waiting := s.named.entries[e]; {
	case bar == eligible.None:
		return s.seatOn(e, found, &api.Pick{By: "join"}), true
	case err == nil:
		waiting.missing = alarm.Never
	case waiting.missing == alarm.Never:
		waiting.missing = now
	case now >= max(waiting.missing+missingFor, s.heardBy()):
		return Placement{Queue: s.queue, Tickets: []*runoff.Ticket{&e.ticket}, Failure: err.Message}, true
	}
	return Placement{}, false
}

// openPrivate makes a match of one ticket, in its best datacenter that has a server.
func (s *servers) openPrivate(e *Entry, k *seeker, now time.Duration) (Placement, bool) {
	q, build := s.queue, e.pool.build()
	site := e.pool.nearest(&e.ticket, func(site *sites.Site) bool { return site.Usable(build, now) })
	if site == nil || now < s.heardBy() {
		return Placement{}, false
	}
	found, bar := s.seat(k, seats.Unopened(seats.Info{
		Datacenter: site.ID, Version: k.Version, Capacity: q.Rules.Lineup.Size(), Private: true, Code: k.join.Code,
	}), now)
	if bar != eligible.None {
		return Placement{}, false
	}
	m := s.matchFor(e, found)
	m.ID, m.Code, m.Kind, m.Address = q.shard.newID()+privateSuffix, k.join.Code, q.ServerKind, site.Address
	m.Pick = &api.Pick{By: "join"}
	site.Expect(build, 1, now)
	return Placement{Queue: q, Site: site, Match: m, Tickets: []*runoff.Ticket{&e.ticket}}, true
}

// unopened counts the private servers that wait for a site to start one.
func (s *servers) unopened(site *sites.Site, b sites.Build, now time.Duration) (servers int) {
	canProvide := func(site *sites.Site) bool { return site.CanProvide(b, now) }
	for _, e := range s.named.creating {
		if !e.aside && e.pool.build() == b && e.pool.nearest(&e.ticket, canProvide) == site {
			servers++
		}
	}
	return servers
}

// keepPrivate mends the report of a server that was opened for a code, and has left it out.
func (s *servers) keepPrivate(info *seats.Info) {
	if info.Private || !strings.HasSuffix(info.ID, privateSuffix) {
		return
	}
	info.Private = true
	if known := s.seats.Server(info.ID); known != nil {
		info.Code = known.Code
	}
}

// waitsFor says what keeps an entry from the server that it names.
func (s *servers) waitsFor(e *Entry, now time.Duration) string {
	k := s.seeker(e, s.ledger.Ticket(e.ticket.ID).Members(), e.pool.key.Version)
	switch _, bar, err := s.look(k, now); {
	case now < s.heardBy() && (k.join.Create || bar == eligible.Private && err != nil):
		return unheard
	case k.join.Create:
		return "no datacenter within max_ping has a server for it yet"
	case err != nil:
		return err.Message
	case bar == eligible.None:
		return "it is in line for a seat"
	default:
		return string(bar)
	}
}
