package queues

import (
	"slices"
	"sync"
	"time"

	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/sites"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// HostOf returns the datacenter in which one of the queue's matches or servers is known to be, or nil.
func (q *Queue) HostOf(match string) *sites.Site {
	var name string
	if life := q.shard.ledger.Life(q.Name, match); life != nil {
		name = life.Datacenter
	} else if e := q.shard.ledger.RecentMatch(q.Name, match); e != nil {
		name = e.Match.Datacenter
	} else if server := q.server(match); server != nil && server.State != seats.Silent {
		return q.shard.Sites.All[server.Datacenter]
	} else if q.servers != nil {
		name = q.servers.promisedIn(match)
	}
	return q.shard.Sites.Find(name)
}

// server returns nil unless the queue has a running server with this id.
func (q *Queue) server(id string) *seats.Server {
	if q.servers == nil {
		return nil
	}
	return q.servers.seats.Server(id)
}

// Close has a match's running server, if it has one, take nobody more. It returns who had a seat there.
func (q *Queue) Close(match string, now time.Duration) (players []string) {
	if server := q.server(match); server != nil {
		for p := range server.Seats() {
			players = append(players, p.ID)
		}
		q.servers.seats.Stop(server)
		q.schedule(now)
	}
	return players
}

// MayBeRunning reports whether a match's server is heard from, or has yet to have its chance to be.
func (q *Queue) MayBeRunning(match string, now time.Duration) bool {
	server := q.server(match)
	return q.servers != nil && (now < q.servers.heardBy() || server != nil && server.State == seats.Live)
}

// Roster returns a test of whether a player was sent to a match, or moved to its server.
func (q *Queue) Roster(match string) func(player string) bool {
	l, server := q.shard.ledger, q.server(match)
	began := sync.OnceValue(func() *ledger.Ended { return l.RecentMatch(q.Name, match) })
	return func(player string) bool {
		if server != nil && (server.Seat(player) != nil && !server.Seat(player).Unsent || q.servers.isMovingTo(server, player)) {
			return true
		}
		if life := l.Life(q.Name, match); life != nil && slices.Contains(life.Joined, player) {
			return true
		}
		if e := began(); e != nil && slices.ContainsFunc(e.Tickets, func(t ledger.TicketSummary) bool { return slices.Contains(t.Players, player) }) {
			return true
		}
		last := l.LastMatch(q.Name, player)
		return last != nil && last.Match.ID == match
	}
}

func (s *servers) isMovingTo(server *seats.Server, player string) bool {
	return server.Locked && slices.ContainsFunc(s.world.Migration(server.ID).Moves, func(m zones.Move) bool {
		return m.To == server.ID && m.Player.ID == player
	})
}

// checkClaims marks the players whom a server lists, but was not sent. They count as taking its seats. One that
// is trusted only with its own match never prevails over another for them, and they are not sent back to it.
func (q *Queue) checkClaims(m *model.ServerMessage, now time.Duration) {
	if !m.Confined && !q.HeedsResults() {
		return
	}
	server, listed := m.Server()
	sent := q.Roster(server)
	for i := range listed {
		p := &listed[i]
		if p.Unsent = !sent(p.ID); m.Confined && p.Unsent {
			p.Since, p.Stranger = 0, true
		} else if m.Confined {
			p.Since = min(p.Since, now)
		}
	}
}

// NoteEnding counts how one of the queue's matches ended.
func (q *Queue) NoteEnding(how api.How) { *q.outcomes.endings.Of(how)++ }
