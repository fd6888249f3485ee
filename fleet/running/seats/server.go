package seats

import (
	"container/list"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/rules"
)

// NoRole is the role of a player in a game that has none.
const NoRole = -1

// A Player is someone who holds a seat, and what placing others beside them,
// or moving them, needs to know.
type Player struct {
	rules.Player
	Party string // shared by players who stay together; empty for a solo
	Team  int
	Role  int              // an index into the queue's roles, or NoRole
	Pings datacenter.Pings // nil if unknown
	Data  string           // JSON, for whichever server they are moved to

	// Since is when the seat was given. Of two servers that list one player,
	// the one with the later seat is right.
	Since time.Duration

	// Unsent says that the registry has only the server's word for it that they are there, so no result may name them.
	// Stranger says too that the server is not trusted.
	Unsent, Stranger bool
}

// Info is what a server says of itself, apart from its players.
type Info struct {
	ID         string
	Datacenter datacenter.ID
	Version    string
	Address    string
	Secret     string // signs its players' join tokens
	Capacity   int
	Closing    bool // it takes nobody new
	Attributes map[string]string
	Banned     []string // players whom it will not have

	// A private server takes only those who have its code, and nobody if it has none.
	Private bool
	Code    string
}

// A State is how much is known of a server.
type State uint8

const (
	// Silent servers have stopped reporting, or have yet to report to this
	// leader. They are remembered only while a reservation or a lock names them.
	Silent State = iota
	// Opening servers were just allocated. Their seats are given out on trust.
	Opening
	// Live servers report.
	Live
)

func (s State) String() string { return [...]string{"silent", "opening", "live"}[s] }

// A Server is one running server. Only [Servers] changes it.
type Server struct {
	Info
	State    State
	Players  []*Player
	Expected []*Reservation
	// Dismissed are players whom the server lists, and must let go.
	Dismissed []Dismissal
	// Locked servers are part of a migration, and take nobody else.
	Locked bool
	// Serial numbers servers in the order they became known. It breaks ties.
	Serial uint64
	// Seq is that of its last message.
	Seq uint64

	lapses    time.Duration // unless it is heard by then
	beat      *list.Element
	returning int    // players who are both present and expected
	filed     string // the code under which it is listed
}

// Unopened returns an empty server that is listed nowhere, to ask who could be seated on it.
func Unopened(info Info) *Server { return &Server{Info: info, State: Opening, lapses: math.MaxInt64} }

// A Dismissal takes a player off a server.
type Dismissal struct {
	Player string
	// Stranded players have no seat anywhere. The others are on another server.
	Stranded bool
}

// Taken counts the seats that are occupied or reserved.
func (s *Server) Taken() int { return len(s.Players) + len(s.Expected) - s.returning }

// Free counts the seats that are neither. It is negative on an overfull server.
func (s *Server) Free() int { return s.Capacity - s.Taken() }

// Open reports whether the server takes all comers, if it has room.
func (s *Server) Open() bool { return s.State != Silent && !s.Closing && !s.Locked && !s.Private }

// Bans reports whether the server will not have a player.
func (s *Server) Bans(player string) bool { return slices.Contains(s.Banned, player) }

// Overdue reports whether the heartbeat has lapsed, which it may have a moment
// before [Servers.Advance] gets to the server, or the time for its first report.
func (s *Server) Overdue(now time.Duration) bool { return s.State != Silent && now >= s.lapses }

// Seats yields the players who are present, then those who are expected. One who
// is both comes once, as they are expected.
func (s *Server) Seats() iter.Seq[*Player] {
	return func(yield func(*Player) bool) {
		for _, p := range s.Players {
			if (s.returning == 0 || s.expects(p.ID) == nil) && !yield(p) {
				return
			}
		}
		for _, r := range s.Expected {
			if !yield(&r.Player) {
				return
			}
		}
	}
}

// Player returns the player of that id if they are present, or else nil.
func (s *Server) Player(id string) *Player {
	for _, p := range s.Players {
		if p.ID == id {
			return p
		}
	}
	return nil
}

// Seat returns the player of that id if they are expected or present, or else nil.
func (s *Server) Seat(id string) *Player {
	if r := s.expects(id); r != nil {
		return &r.Player
	}
	return s.Player(id)
}

func (s *Server) expects(player string) *Reservation {
	for _, r := range s.Expected {
		if r.Player.ID == player {
			return r
		}
	}
	return nil
}

func (s *Server) dismisses(player string) bool {
	return slices.ContainsFunc(s.Dismissed, func(d Dismissal) bool { return d.Player == player })
}

func (s *Server) pardon(player string) {
	s.Dismissed = slices.DeleteFunc(s.Dismissed, func(d Dismissal) bool { return d.Player == player })
}

func without[T comparable](items []T, item T) []T {
	i := slices.Index(items, item)
	return slices.Delete(items, i, i+1)
}
