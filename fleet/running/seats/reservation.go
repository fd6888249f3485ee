package seats

import (
	"container/list"
	"slices"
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
func (all *Servers) Reserve(server string, p Player) *Reservation {
	if old := all.reserved[p.ID]; old != nil && old.Server == server {
		all.end(old, Renewed)
	}
	all.Release(p.ID)
	s := all.page(server)
	r := &Reservation{Server: server, Player: p}
	r.hold = all.holds.PushBack(r)
	all.reserved[p.ID] = r
	s.Expected = append(s.Expected, r)
	all.changed(s)
	return r
}

// Release reopens the seat that is reserved for a player, if there is one.
func (all *Servers) Release(player string) {
	r := all.reserved[player]
	if r == nil {
		return
	}
	s := all.end(r, Withdrawn)
	if s.State == Opening && len(s.Expected) == 0 {
		s.State = Silent // no reservation is left to time it out
	}
	all.changed(s)
}

// Suppose calls ask as if the seats that are reserved for some players had been released,
// and then puts them back. No watcher hears of it, so follow is called with each server
// that is altered, both ways. Neither function may change anything.
func (all *Servers) Suppose(released []string, follow func(*Server), ask func()) {
	for _, player := range released {
		r := all.reserved[player]
		if r == nil {
			continue
		}
		s := all.servers[r.Server]
		before := *s
		delete(all.reserved, player)
		if s.Expected = without(slices.Clone(s.Expected), r); all.present[player] == s {
			s.returning--
		}
		if s.State == Opening && len(s.Expected) == 0 {
			s.State = Silent
		}
		follow(s)
		defer func() {
			*s, all.reserved[player] = before, r
			follow(s)
		}()
	}
	ask()
}

// Reservation returns the seat that is kept for a player, or nil.
func (all *Servers) Reservation(player string) *Reservation { return all.reserved[player] }

// Resume starts every hold afresh. A new leader calls it, because players may
// have arrived while nobody was listening.
func (all *Servers) Resume(now time.Duration) { all.resumed = now }

func (all *Servers) expires(r *Reservation) time.Duration {
	return max(r.Player.Since, all.resumed) + all.config.Hold
}

func (all *Servers) lapse(r *Reservation) {
	why := Lapsed
	if all.present[r.Player.ID] == all.servers[r.Server] {
		why = Arrived
	}
	s := all.end(r, why)
	if s.State == Opening {
		s.State = Silent
	}
	all.changed(s)
}

// end removes a reservation, and returns the server that it was on.
func (all *Servers) end(r *Reservation, why Ending) *Server {
	s := all.servers[r.Server]
	s.Expected, r.Ending = without(s.Expected, r), why
	all.holds.Remove(r.hold)
	delete(all.reserved, r.Player.ID)
	for _, w := range all.watchers {
		if w.Released != nil {
			w.Released(r)
		}
	}
	return s
}
