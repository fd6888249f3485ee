// Package seats keeps the ledger of one queue's running servers: who is on
// each, whose seat is reserved, and which have gone silent.
//
// Rosters are soft state, which servers report again to a new leader.
// Reservations are decisions: the caller journals them and restores them.
//
// It is pure: no clock, no goroutines, no I/O.
package seats

import (
	"container/list"
	"iter"
	"math"
	"time"
)

// advanceLimit bounds the work of one call to Advance.
const advanceLimit = 256

// Config says how long a ledger waits, and how large it may grow.
type Config struct {
	Lapse      time.Duration // a server that is silent for this long takes nobody
	Hold       time.Duration // a reserved seat waits this long for its player
	MaxServers int
}

// A Watcher follows the ledger. Any of its functions may be nil, and none may
// change the ledger.
type Watcher struct {
	// Changed is called after anything about a server changed.
	Changed func(*Server)
	// Seated and Unseated are called as players enter and leave a roster.
	Seated, Unseated func(*Server, *Player)
	// Released is called when a reservation ends, however it does.
	Released func(*Reservation)
}

// A Ledger accounts for every seat of one queue.
type Ledger struct {
	config   Config
	watchers []Watcher

	servers  map[string]*Server
	present  map[string]*Server      // by player
	reserved map[string]*Reservation // by player
	coded    map[string][]*Server    // private ones, by code
	serial   uint64

	// Everyone waits equally long, so both lists are in order of deadline.
	beats   list.List // of *Server
	holds   list.List // of *Reservation
	resumed time.Duration
}

// NewLedger returns an empty ledger.
func NewLedger(config Config) *Ledger {
	return &Ledger{
		config:   config,
		servers:  map[string]*Server{},
		present:  map[string]*Server{},
		reserved: map[string]*Reservation{},
		coded:    map[string][]*Server{},
	}
}

// Watch adds a watcher. It hears nothing of what happened before.
func (l *Ledger) Watch(w Watcher) { l.watchers = append(l.watchers, w) }

// Server returns the server of that id, or nil.
func (l *Ledger) Server(id string) *Server { return l.servers[id] }

// Where returns the server that a player is on, or nil.
func (l *Ledger) Where(player string) *Server { return l.present[player] }

// WithCode returns the private servers that have a code, in the order in which they got it.
func (l *Ledger) WithCode(code string) []*Server { return l.coded[code] }

// Live yields the servers that report, the longest unheard first.
func (l *Ledger) Live() iter.Seq[*Server] {
	return func(yield func(*Server) bool) {
		for e := l.beats.Front(); e != nil && yield(e.Value.(*Server)); {
			e = e.Next()
		}
	}
}

// Counts returns the numbers of live servers, players on them and reserved seats.
func (l *Ledger) Counts() (servers, players, reserved int) {
	return l.beats.Len(), len(l.present), len(l.reserved)
}

// Open enters a server that was just allocated, so that its seats can be given
// out before it first reports. It is given up if it has not by the time that a
// reservation lapses, or would have: those that it has now are the first.
func (l *Ledger) Open(info Info) *Server {
	s := l.page(info.ID)
	if s.State != Live {
		s.Info, s.State, s.lapses = info, Opening, math.MaxInt64
		if last := len(s.Expected) - 1; last >= 0 {
			s.lapses = l.expires(s.Expected[last])
		}
		l.changed(s)
	}
	return s
}

// SetCode makes a server private, which need not have reported. Its next report replaces that.
func (l *Ledger) SetCode(s *Server, code string) {
	s.Private, s.Code = true, code
	l.changed(s)
}

// Stop closes a server that will never report again, and ends its reservations.
func (l *Ledger) Stop(s *Server) {
	for len(s.Expected) > 0 {
		l.end(s.Expected[0], Stopped)
	}
	l.Close(s)
}

// Close stops trusting a server, as if its heartbeat had lapsed. Its
// reservations stand, so that it is not overfilled should it report again.
func (l *Ledger) Close(s *Server) {
	for len(s.Players) > 0 {
		l.unseat(s, s.Players[len(s.Players)-1])
	}
	if s.beat != nil {
		l.beats.Remove(s.beat)
	}
	s.State, s.Dismissed, s.Seq, s.beat = Silent, nil, 0, nil
	l.changed(s)
}

// Lock keeps new players off a server, which need not have reported yet.
func (l *Ledger) Lock(id string) *Server {
	s := l.page(id)
	s.Locked = true
	l.changed(s)
	return s
}

// Unlock undoes Lock.
func (l *Ledger) Unlock(s *Server) {
	s.Locked = false
	l.changed(s)
}

// Strand dismisses a player from a server that has no seat for them.
func (l *Ledger) Strand(s *Server, p *Player) { l.dismiss(s, p, true) }

// Next returns when Advance next has work, if it ever does.
func (l *Ledger) Next() (at time.Duration, ok bool) {
	if e := l.beats.Front(); e != nil {
		at, ok = e.Value.(*Server).lapses, true
	}
	if e := l.holds.Front(); e != nil {
		if expires := l.expires(e.Value.(*Reservation)); !ok || expires < at {
			at, ok = expires, true
		}
	}
	return at, ok
}

// Advance lapses heartbeats and reservations, a bounded number at a time.
func (l *Ledger) Advance(now time.Duration) {
	for range advanceLimit {
		if e := l.beats.Front(); e != nil && e.Value.(*Server).Overdue(now) {
			l.Close(e.Value.(*Server))
		} else if e := l.holds.Front(); e != nil && l.expires(e.Value.(*Reservation)) <= now {
			l.lapse(e.Value.(*Reservation))
		} else {
			return
		}
	}
}

// page returns the server of that id, entering it as silent if it is new.
func (l *Ledger) page(id string) *Server {
	s := l.servers[id]
	if s == nil {
		l.serial++
		s = &Server{Info: Info{ID: id}, Serial: l.serial}
		l.servers[id] = s
	}
	return s
}

func (l *Ledger) changed(s *Server) {
	if s.State == Silent && len(s.Expected) == 0 && !s.Locked {
		delete(l.servers, s.ID)
		l.file(s, "")
	} else {
		l.file(s, s.Code)
	}
	s.returning = 0
	for _, r := range s.Expected {
		if l.present[r.Player.ID] == s {
			s.returning++
		}
	}
	for _, w := range l.watchers {
		if w.Changed != nil {
			w.Changed(s)
		}
	}
}

// file lists a server under a code, or under none.
func (l *Ledger) file(s *Server, code string) {
	if s.filed == code {
		return
	}
	if s.filed != "" {
		if l.coded[s.filed] = without(l.coded[s.filed], s); len(l.coded[s.filed]) == 0 {
			delete(l.coded, s.filed)
		}
	}
	s.filed = code
	if code != "" {
		l.coded[code] = append(l.coded[code], s)
	}
}
