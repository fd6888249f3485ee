package seats

import (
	"container/list"
	"time"
)

// A Reservation keeps a seat for a player who is on their way. It is held from
// Player.Since, and a player has one at most.
type Reservation struct {
	Server string
	Player Player
	Ending Ending // set when it ends

	hold *list.Element
}

// An Ending is why a reservation ended.
type Ending uint8

// The endings.
const (
	Arrived   Ending = iota + 1 // its player came, or was there all along
	Renewed                     // they have another on the same server
	Withdrawn                   // it was released, or they have one elsewhere
	Lapsed                      // its hold passed
	Stopped                     // its server did
	Banned                      // its server will not have the player
)

// Reserve keeps a seat, in place of any other that the player was promised. It
// does not check for room, and the server need not have reported: restoring a
// reservation from the journal is the same call.
func (l *Ledger) Reserve(server string, p Player) *Reservation {
	if old := l.reserved[p.ID]; old != nil && old.Server == server {
		l.end(old, Renewed)
	}
	l.Release(p.ID)
	s := l.page(server)
	r := &Reservation{Server: server, Player: p}
	r.hold = l.holds.PushBack(r)
	l.reserved[p.ID] = r
	s.Expected = append(s.Expected, r)
	l.changed(s)
	return r
}

// Release reopens the seat that is reserved for a player, if there is one.
func (l *Ledger) Release(player string) {
	r := l.reserved[player]
	if r == nil {
		return
	}
	s := l.end(r, Withdrawn)
	if s.State == Opening && len(s.Expected) == 0 {
		s.State = Silent // no reservation is left to time it out
	}
	l.changed(s)
}

// Reservation returns the seat that is kept for a player, or nil.
func (l *Ledger) Reservation(player string) *Reservation { return l.reserved[player] }

// Resume starts every hold afresh. A new leader calls it, because players may
// have arrived while nobody was listening.
func (l *Ledger) Resume(now time.Duration) { l.resumed = now }

func (l *Ledger) expires(r *Reservation) time.Duration {
	return max(r.Player.Since, l.resumed) + l.config.Hold
}

func (l *Ledger) lapse(r *Reservation) {
	why := Lapsed
	if l.present[r.Player.ID] == l.servers[r.Server] {
		why = Arrived
	}
	s := l.end(r, why)
	if s.State == Opening {
		s.State = Silent
	}
	l.changed(s)
}

// end removes a reservation, and returns the server that it was on.
func (l *Ledger) end(r *Reservation, why Ending) *Server {
	s := l.servers[r.Server]
	s.Expected, r.Ending = without(s.Expected, r), why
	l.holds.Remove(r.hold)
	delete(l.reserved, r.Player.ID)
	for _, w := range l.watchers {
		if w.Released != nil {
			w.Released(r)
		}
	}
	return s
}
