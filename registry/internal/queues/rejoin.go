package queues

import (
	"time"

	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// Rejoin returns where a player's last match in the queue is now played, or nil
// if they have no place to go back to.
func (q *Queue) Rejoin(last *ledger.Ended, player string, now time.Duration) (*model.Match, *api.Error) {
	if now >= last.At+q.RejoinFor {
		return nil, nil
	}
	m, err := last.Match, (*api.Error)(nil)
	if q.servers != nil {
		m, err = q.servers.follow(m, player, now)
	}
	if last.Over && (m == nil || m.ID == last.Match.ID) {
		return nil, nil
	}
	return m, err
}

// follow finds the seat of a player who was sent to a match. Running servers say
// who is on them, so the player goes wherever one keeps a seat for them.
func (s *servers) follow(sent *model.Match, player string, now time.Duration) (*model.Match, *api.Error) {
	if r := s.seats.Reservation(player); r != nil && r.Server != sent.ID {
		return s.seatedOn(s.seats.Server(r.Server), &r.Player, sent) // they were on their way in a migration
	}
	if r := s.ledger.Reservation(s.queue.Name, player); r != nil && r.Server == sent.ID {
		return sent, nil
	}
	if server := s.seats.Where(player); server != nil && (!server.Player(player).Stranger || s.world != nil) { // no record says who has migrated
		return s.seatedOn(s.destination(server, player), server.Player(player), sent)
	}
	switch server := s.seats.Server(sent.ID); {
	case !s.DropIn && !sent.Running && (server == nil || server.State != seats.Live):
		return sent, nil // a server need not report until it wants backfill
	case now < max(s.resumed+s.Seats.Lapse, s.heardBy()):
		return nil, s.errUnheard()
	}
	return nil, nil
}

func (s *servers) errUnheard() *api.Error {
	return api.ErrBusy.Errorf("the servers of %s have yet to say who is on them", s.queue.Name).RetryIn(s.Heartbeat / 4)
}

// destination returns the server to which a player on another is being moved, or else that other.
func (s *servers) destination(on *seats.Server, player string) *seats.Server {
	if !on.Locked {
		return on
	}
	m := s.world.Migration(on.ID)
	for _, move := range m.Moves {
		if m.Phase == zones.Committed && move.Player.ID == player {
			return s.seats.Server(move.To)
		}
	}
	return on
}

// seatedOn returns a player's match as it is on a server. On another than they were sent to, it names only them.
func (s *servers) seatedOn(server *seats.Server, p *seats.Player, sent *model.Match) (*model.Match, *api.Error) {
	if server.State != seats.Live {
		return nil, s.errUnheard()
	}
	m, site := *sent, s.sites.All[server.Datacenter]
	if server.ID != sent.ID {
		m = model.Match{ID: server.ID, Pool: sent.Pool, Running: true, Teams: make([][]model.Seat, max(len(sent.Teams), p.Team+1))}
		m.Teams[p.Team], m.Password = []model.Seat{{Player: p.ID}}, s.ledger.Password(s.queue.Name, server.ID)
	}
	m.Datacenter, m.Address, m.Secret = site.Name, server.Address, server.Secret
	return &m, nil
}
