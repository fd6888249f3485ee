package registry

import (
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/seats"
	"github.com/caucus/caucus/fleet/zones"
	"github.com/caucus/caucus/internal/model"
	"github.com/caucus/caucus/registry/api"
)

const (
	// commissionEvery spaces the servers that a world asks one site for.
	commissionEvery = 5 * time.Second
	// commissionPatience is how long one that is on its way holds up the next.
	commissionPatience = 30 * time.Second
)

// Migrated is the latest phase of a migration. One that is over has no moves.
type Migrated struct {
	Queue string
	ID    string
	Phase zones.Phase
	Moves []Move
}

// A Move is a [zones.Move] in terms that outlast a config.
type Move struct {
	Seat           api.Seat
	From, To       string
	Address, Token string
	Zone           zones.Zone
}

func (m *Migrated) applyTo(l *Ledger) {
	if key := (runningKey{m.Queue, m.ID}); m.Phase.Over() {
		delete(l.migrations, key)
	} else {
		l.migrations[key] = m
	}
}

// partOf returns what one of a migration's servers is told of it.
// It leaves out the arrivals that are there already.
func (m *Migrated) partOf(server *seats.Server) *api.Migration {
	part := &api.Migration{ID: m.ID, Committed: m.Phase == zones.Committed}
	for _, move := range m.Moves {
		switch server.ID {
		case move.From:
			transfer := api.Transfer{Player: move.Seat.Player, Server: move.To, Address: move.Address}
			if part.Committed {
				transfer.Token = move.Token
			}
			part.Send = append(part.Send, transfer)
		case move.To:
			if !part.Committed {
				move.Seat.Pings = nil // they are most of a seat, and only there to be sent back
			}
			if server.Player(move.Seat.Player) == nil {
				part.Receive = append(part.Receive, api.Arrival{Seat: move.Seat, From: move.From})
			}
		}
	}
	return part
}

func (r *Registry) newWorld(n *running) *zones.World {
	return zones.NewWorld(*n.World, n.ledger, zones.Watcher{
		Decided: func(m *zones.Migration) { r.decided(n, m) },
		Crowded: func(version string, dc datacenter.ID) { r.commission(n, r.sites[dc], version) },
		Drained: func(dc datacenter.ID) bool { return r.sites[dc].drained },
	})
}

func (r *Registry) decided(n *running, m *zones.Migration) {
	record := &Migrated{Queue: n.queue.Name, ID: m.ID, Phase: m.Phase}
	switch m.Phase {
	case zones.Offered:
		for _, v := range m.Moves {
			record.Moves = append(record.Moves, Move{model.SeatOf(r.config.Directory, n.queue.Queue, &v.Player), v.From, v.To, v.Address, v.Token, v.Zone})
		}
	case zones.Committed:
		record.Moves = slices.DeleteFunc(slices.Clone(n.record(r.ledger, m).Moves), func(offered Move) bool {
			return !slices.ContainsFunc(m.Moves, func(v zones.Move) bool { return v.Player.ID == offered.Seat.Player })
		})
	}
	r.commit(record)
	for s := range m.Servers() {
		n.outbox.changed(s)
	}
}

func (n *running) record(l *Ledger, m *zones.Migration) *Migrated {
	return l.migrations[runningKey{n.queue.Name, m.ID}]
}

func (r *Registry) restoreMigration(record *Migrated) bool {
	n := r.runningIn(record.Queue)
	if n == nil || n.world == nil {
		return false
	}
	m := &zones.Migration{ID: record.ID, Phase: record.Phase}
	for _, v := range record.Moves {
		p, err := model.PlayerOf(r.config.Directory, n.queue.Queue, &v.Seat)
		if err != nil {
			return false
		}
		m.Moves = append(m.Moves, zones.Move{Player: p, From: v.From, To: v.To, Address: v.Address, Token: v.Token, Zone: v.Zone})
	}
	n.world.Restore(m)
	return true
}

// A commission is a crowded world's wish for an empty server. It is not
// journaled: a world that is still crowded asks again.
type commission struct {
	site    *site
	version string
	at      time.Duration
	match   string // empty while the site has no server to give
}

// commission allocates a match with no players, whose server the world will fill.
func (r *Registry) commission(n *running, s *site, version string) {
	n.commissions = slices.DeleteFunc(n.commissions, func(c *commission) bool {
		same := c.site == s && c.version == version
		return r.now >= c.at+commissionPatience || same && c.match == "" ||
			r.now >= c.at+commissionEvery && n.ledger.Server(c.match) != nil
	})
	if slices.ContainsFunc(n.commissions, func(c *commission) bool { return c.site == s && c.version == version }) {
		return
	}
	c := &commission{site: s, version: version, at: r.now}
	if n.commissions = append(n.commissions, c); !s.usable(version, r.now) {
		return
	}
	c.match = r.newID("m")
	m := Match{ID: c.match, Pool: PoolKey{n.queue.Name, version}, Datacenter: s.Name, Address: s.Address, Teams: [][]Seat{nil}}
	a := m.allocation()
	if s.Managed {
		a.Confirm, a.ConfirmWithin = api.Confirmations(s.Name).For(r.shard), s.ConfirmWithin.Seconds()
	}
	r.effects.Allocations = append(r.effects.Allocations, a)
}

// needs reports whether a site should keep the server of a match that did not
// start: a world asked for it, or it has reported and been given players.
func (r *Registry) needs(s *site, match string) bool {
	return match != "" && slices.ContainsFunc(r.running, func(n *running) bool {
		server := n.ledger.Server(match)
		return server != nil && server.State == seats.Live && server.Datacenter == s.id && (server.Taken() > 0 || server.Locked) ||
			slices.ContainsFunc(n.commissions, func(c *commission) bool { return c.site == s && c.match == match })
	})
}

// wanted counts the servers that worlds wait for a site to start.
func (r *Registry) wanted(s *site, version string) (servers int) {
	for _, n := range r.running {
		for _, c := range n.commissions {
			if c.site == s && c.version == version && c.match == "" && r.now < c.at+commissionPatience {
				servers++
			}
		}
	}
	return servers
}
