package zones

import (
	"slices"
	"time"

	"github.com/caucus/caucus/fleet/running/seats"
)

// lingerFor is how long a migration waits for arrivals once all its players have set out.
const lingerFor = 500 * time.Millisecond

// A transit is a player who has left one server and not come to the next. Nobody can
// tell whether they are slow or have quit, so they keep a seat there and lock nothing.
type transit struct {
	*seats.Reservation
	zone Zone
}

// departed reports whether a committed migration's servers have let all its players go.
func (w *World) departed(m *Migration) bool {
	stays := func(move Move) bool {
		s := w.servers.Where(move.Player.ID)
		return s != nil && s.ID == move.From
	}
	return !slices.ContainsFunc(m.Moves, stays) &&
		!slices.ContainsFunc(m.participants, func(p participant) bool { return p.State != seats.Live || len(p.Dismissed) > 0 })
}

// stopLingering ends a migration, and reserves a seat for each player who is on the way.
func (w *World) stopLingering(m *Migration) {
	m.lingers = false
	if m.Phase != Committed || !w.departed(m) {
		return
	}
	for i := range m.Moves {
		move, id := &m.Moves[i], m.Moves[i].Player.ID
		if !move.arrived && w.servers.Where(id) == nil && w.servers.Reservation(id) == nil {
			move.Awaited, move.Player.Since = true, w.now.Truncate(time.Millisecond)
			w.transits[id] = &transit{w.servers.Reserve(move.To, move.Player), move.Zone}
			w.transitEnds.push(w.transits[id], w.now+w.config.Deadline)
		}
	}
	w.end(m)
}

// arrival returns the zone of a player whom a migration has brought to a server.
func (w *World) arrival(s *seats.Server, player string) (Zone, bool) {
	if move := w.involved[s.ID].arrive(s.ID, player); move != nil {
		return move.Zone, true
	}
	t := w.transits[player]
	if t == nil || t.Server != s.ID {
		return Zone{}, false
	}
	delete(w.transits, player)
	w.stats.Moved++
	return t.zone, true
}

// giveUp reopens the seat of a player who is still on the way at their deadline.
func (w *World) giveUp(t *transit) {
	id := t.Player.ID
	if w.transits[id] != t {
		return
	}
	delete(w.transits, id)
	if w.servers.Reservation(id) == t.Reservation {
		w.servers.Release(id)
	}
	if w.servers.Where(id) == nil {
		w.stats.Stranded++
	}
}
