package seats

import (
	"errors"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
)

// MaxRoster bounds the players that one server may list.
const MaxRoster = 1024

// The reasons for which a report or an update is refused. It then changes nothing.
var (
	ErrOutOfStep      = errors.New("the message does not follow the server's last one")
	ErrElsewhere      = errors.New("a server in another datacenter has that id")
	ErrTooManyServers = errors.New("the queue has as many servers as it may")
	ErrRosterFull     = errors.New("the server lists too many players")
)

// A Report is all that a server knows.
type Report struct {
	Info
	// Seq rises with each of a server's messages. Zero is never out of step.
	Seq     uint64
	Players []Player
}

// An Update is what has changed since a server's last message. An empty one is
// a heartbeat.
type Update struct {
	Server     string
	Datacenter datacenter.ID
	Seq        uint64 // one more than the last message's, or zero
	Left       []string
	Joined     []Player // applied after Left
}

// Report replaces what is known of a server. Its reservations stand until
// their players are listed, so a stale count of players gives no seat twice.
func (all *Servers) Report(r *Report, now time.Duration) (*Server, error) {
	switch s := all.servers[r.ID]; {
	case len(r.Players) > MaxRoster:
		return nil, ErrRosterFull
	case s == nil && len(all.servers) >= all.config.MaxServers:
		return nil, ErrTooManyServers
	case s != nil && s.State != Silent && s.Datacenter != r.Datacenter:
		return nil, ErrElsewhere
	case s != nil && r.Seq != 0 && r.Seq <= s.Seq:
		return nil, ErrOutOfStep
	}
	s := all.page(r.ID)
	restarted := s.Version != r.Version || s.Private != r.Private
	s.Info, s.State = r.Info, Live
	all.hear(s, r.Seq, now)

	listed := make(map[string]bool, len(r.Players))
	for _, p := range r.Players {
		listed[p.ID] = true
	}
	s.Dismissed = slices.DeleteFunc(s.Dismissed, func(d Dismissal) bool { return !listed[d.Player] })
	for _, p := range slices.Backward(s.Players) {
		if !listed[p.ID] || restarted {
			all.unseat(s, p)
		}
	}
	for _, p := range r.Players {
		all.claim(s, p)
	}
	for _, expected := range slices.Backward(s.Expected) {
		if s.Bans(expected.Player.ID) {
			all.end(expected, Banned)
		}
	}
	all.changed(s)
	return s, nil
}

// Update applies a batch of changes. After ErrOutOfStep the server must Report.
func (all *Servers) Update(u *Update, now time.Duration) (*Server, error) {
	s := all.servers[u.Server]
	switch {
	case s == nil || s.State != Live:
		return nil, ErrOutOfStep
	case s.Datacenter != u.Datacenter:
		return nil, ErrElsewhere
	case u.Seq != 0 && u.Seq != s.Seq+1:
		return nil, ErrOutOfStep
	case len(s.Players)+len(s.Dismissed)+len(u.Joined) > MaxRoster:
		return nil, ErrRosterFull
	}
	all.hear(s, u.Seq, now)
	for _, id := range u.Left {
		switch r := s.expects(id); {
		case all.present[id] == s:
			all.unseat(s, s.Player(id))
		case s.dismisses(id):
			s.pardon(id)
		case r != nil:
			all.end(r, Arrived) // they came and went between two messages
		}
	}
	for _, p := range u.Joined {
		all.seat(s, p)
	}
	if len(u.Left)+len(u.Joined) > 0 {
		all.changed(s)
	}
	return s, nil
}

func (all *Servers) hear(s *Server, seq uint64, now time.Duration) {
	s.Seq, s.lapses = seq, now+all.config.Lapse
	if s.beat == nil {
		s.beat = all.beats.PushBack(s)
	} else {
		all.beats.MoveToBack(s.beat)
	}
}

// claim weighs one line of a full roster. Unlike a join it is not news: the
// player may since have been seated elsewhere.
func (all *Servers) claim(s *Server, p Player) {
	other := all.present[p.ID]
	switch r := all.reserved[p.ID]; {
	case other == s && s.Player(p.ID).Since == p.Since && s.Player(p.ID).Party == p.Party:
		*s.Player(p.ID) = p
	case s.dismisses(p.ID) && (r == nil || r.Server != s.ID || r.Player.Since != p.Since):
		// still to be let go, and not back with a new reservation
	case other != nil && other != s && other.Player(p.ID).Since > p.Since:
		s.Dismissed = append(s.Dismissed, Dismissal{Player: p.ID})
	default:
		all.seat(s, p)
	}
}

// seat puts a player on a server, and takes them off any other.
func (all *Servers) seat(s *Server, p Player) {
	if other := all.present[p.ID]; other == s {
		all.unseat(s, s.Player(p.ID))
	} else if other != nil {
		all.dismiss(other, other.Player(p.ID), false)
	}
	if r := all.reserved[p.ID]; r != nil && r.Server == s.ID {
		all.end(r, Arrived)
	}
	s.pardon(p.ID)
	s.Players = append(s.Players, &p)
	all.present[p.ID] = s
	for _, w := range all.watchers {
		if w.Seated != nil {
			w.Seated(s, &p)
		}
	}
}

func (all *Servers) unseat(s *Server, p *Player) {
	s.Players = without(s.Players, p)
	delete(all.present, p.ID)
	for _, w := range all.watchers {
		if w.Unseated != nil {
			w.Unseated(s, p)
		}
	}
}

func (all *Servers) dismiss(s *Server, p *Player, stranded bool) {
	all.unseat(s, p)
	s.Dismissed = append(s.Dismissed, Dismissal{Player: p.ID, Stranded: stranded})
	all.changed(s)
}
