package queues

import (
	"slices"

	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/fleet/running/zones"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// commitMigration stores each phase that a world decides on.
func (s *servers) commitMigration(m *zones.Migration) {
	record := &ledger.Migrated{Queue: s.queue.Name, ID: m.ID, Phase: m.Phase}
	switch m.Phase {
	case zones.Offered:
		for _, move := range m.Moves {
			record.Moves = append(record.Moves, ledger.Move{
				Seat: model.SeatOf(s.sites.Directory, s.queue.Queue, &move.Player),
				From: move.From, To: move.To, Address: move.Address, Token: move.Token, Zone: move.Zone,
			})
		}
	case zones.Committed:
		record.Moves = slices.DeleteFunc(slices.Clone(s.ledger.Migration(s.queue.Name, m.ID).Moves), func(offered ledger.Move) bool {
			return !slices.ContainsFunc(m.Moves, func(kept zones.Move) bool { return kept.Player.ID == offered.Seat.Player })
		})
	case zones.Finished:
		s.commitAwaited(m)
	}
	s.ledger.Commit(record)
	for server := range m.Servers() {
		s.listeners.changed(server)
	}
}

// commitAwaited stores the seats that a world has kept for those who are still on their way.
func (s *servers) commitAwaited(m *zones.Migration) {
	for _, move := range m.Moves {
		if move.Awaited {
			s.ledger.Commit(&ledger.Reserved{
				Queue: s.queue.Name, Server: move.To, Datacenter: s.sites.All[s.seats.Server(move.To).Datacenter].Name,
				Seat: model.SeatOf(s.sites.Directory, s.queue.Queue, &move.Player), Profile: ledger.Profile{Player: move.Player.ID, Data: move.Player.Data},
			})
		}
	}
}

// restoreMigration reports whether a stored migration is still valid under this config.
func (s *servers) restoreMigration(record *ledger.Migrated) bool {
	if s.world == nil {
		return false
	}
	m := &zones.Migration{ID: record.ID, Phase: record.Phase}
	for _, move := range record.Moves {
		p, err := model.PlayerOf(s.sites.Directory, s.queue.Queue, &move.Seat)
		if err != nil {
			return false
		}
		m.Moves = append(m.Moves, zones.Move{Player: p, From: move.From, To: move.To, Address: move.Address, Token: move.Token, Zone: move.Zone})
	}
	s.world.Restore(m)
	return true
}

// partOf returns what one of a migration's servers is told of it.
// It leaves out the arrivals that are there already.
func partOf(m *ledger.Migrated, server *seats.Server) *api.Migration {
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
