package model

import (
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff/count"
)

// A PoolKey names the tickets that may meet.
type PoolKey struct{ Queue, Version string }

// Code is how one is stored.
func (k *PoolKey) Code(c *codec.Codec) {
	codec.Text(c, &k.Queue)
	codec.Text(c, &k.Version)
}

// A Match is a lineup and the place where it plays.
type Match struct {
	ID         string
	Pool       PoolKey
	Datacenter string
	Teams      [][]Seat
	Attributes []Attribute // those on which all its players agree
	Values     []Attribute // as [Queue.Chosen] gives them, for a new server
	Bots       []api.Bot   // the empty seats, in a queue with bots

	Code     string // of the private server that it opens; empty for any other
	Kind     string // of server that its queue needs; empty if it names none
	Host     string // whose manager is asked for the server; empty unless the datacenter is managed
	Address  string
	Server   string
	Secret   string // signs join tokens; only a managed datacenter has one
	Password string // likewise

	// Running means that the server was running already. Teams then has only
	// the players who join it, and ID is the server's.
	Running bool

	// The runoff that chose it, and the IDs that the datacenters had then. They
	// are not stored, so only the leader that made the match can explain it.
	Count    count.Record
	Numbered *datacenter.Directory
	Pick     *api.Pick // likewise, for a server that was running
}

// A Seat is one player's place in a match.
type Seat struct {
	Player string
	Role   string
	Ping   datacenter.Ping
	Best   datacenter.Ping // to their nearest datacenter
}

// CodeMatch is how one is stored.
func CodeMatch(c *codec.Codec, m *Match) {
	codec.Text(c, &m.ID)
	m.Pool.Code(c)
	codec.Text(c, &m.Datacenter)
	codec.List(c, &m.Teams, func(c *codec.Codec, team *[]Seat) { codec.List(c, team, codeSeat) })
	codec.Text(c, &m.Address)
	codec.Text(c, &m.Server)
	codec.Text(c, &m.Secret)
	codec.Flag(c, &m.Running)
	codec.Added(c, func() {
		codec.List(c, &m.Attributes, CodeAttribute)
		codec.List(c, &m.Bots, CodeBot)
		codec.Text(c, &m.Kind)
		codec.Text(c, &m.Host)
		codec.Text(c, &m.Code)
		codec.Text(c, &m.Password)
		codec.List(c, &m.Values, CodeAttribute)
	})
}

func codeSeat(c *codec.Codec, s *Seat) {
	codec.Known(c, &s.Player)
	codec.Text(c, &s.Role)
	codec.Integer(c, &s.Ping)
	codec.Integer(c, &s.Best)
}

// CodeBot is how one is stored.
func CodeBot(c *codec.Codec, b *api.Bot) {
	codec.Integer(c, &b.Team)
	codec.Text(c, &b.Role)
	codec.Optional(c, &b.Skill, codec.Float)
}

// NamedHost returns the host that was asked for its server, if that has a name.
func (m *Match) NamedHost() string {
	if m.Host == api.UnnamedHost {
		return ""
	}
	return m.Host
}

// ExplainCount explains the runoff that chose a match, or returns nil if that is not known.
func (m *Match) ExplainCount() *api.Count {
	if m.Numbered == nil {
		return nil
	}
	return NameCount(m.Count, m.Numbered)
}

// NameCount puts a runoff in terms of its datacenters' names.
func NameCount(c count.Record, numbered *datacenter.Directory) *api.Count {
	count := &api.Count{Winner: numbered.Name(c.Winner), Votes: c.Votes, Skipped: c.Skipped}
	for _, r := range c.Rounds {
		round := api.Round{Eliminated: numbered.Name(r.Eliminated), Votes: r.Votes}
		for _, t := range r.Transfers {
			round.Transfers = append(round.Transfers, api.VoteTransfer{To: numbered.Name(t.To), Votes: t.Votes})
		}
		count.Rounds = append(count.Rounds, round)
	}
	return count
}

// View returns what players are told of a match, or nil for no match.
func (m *Match) View() *api.Match {
	if m == nil {
		return nil
	}
	view := &api.Match{
		ID: m.ID, Queue: m.Pool.Queue, Version: m.Pool.Version,
		Datacenter: m.Datacenter, Address: m.Address, Attributes: Shown(m.Attributes), Teams: make([][]string, len(m.Teams)),
	}
	for i, team := range m.Teams {
		view.Teams[i] = make([]string, len(team))
		for j, seat := range team {
			view.Teams[i][j] = seat.Player
			if seat.Role != "" {
				if view.Roles == nil {
					view.Roles = make(map[string]string, m.Seats())
				}
				view.Roles[seat.Player] = seat.Role
			}
		}
	}
	return view
}

// Allocation returns what the fleet is told of a match, given its [Match.View].
func (m *Match) Allocation(view *api.Match) *api.Allocation {
	a := &api.Allocation{Match: *view, Values: ByName(m.Values), Bots: m.Bots, Code: m.Code, Kind: m.Kind, Host: m.Host, Pings: make(map[string]float64, m.Seats())}
	for _, team := range m.Teams {
		for _, seat := range team {
			a.Pings[seat.Player] = seat.Ping.Milliseconds()
		}
	}
	return a
}

// Seats counts its players.
func (m *Match) Seats() (seats int) {
	for _, team := range m.Teams {
		seats += len(team)
	}
	return seats
}

// Seconds converts a duration for the wire, to the millisecond.
func Seconds(d time.Duration) float64 {
	return float64(max(d, 0).Round(time.Millisecond).Milliseconds()) / 1000
}

// MatchStart is how long a match counts as only starting. If it crashes by then, nobody has played.
const MatchStart = time.Minute
