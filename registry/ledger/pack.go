package ledger

import (
	"slices"

	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff"
)

// A packer turns all of an [Ended] that is not in its header, or in [undelivered], into bytes and back.
// They are for memory alone: unlike the journal's format, they are free to change.
type packer struct {
	codec.Codec
	players []string // of all its tickets, so that a seat need not repeat an id
}

func (p *packer) pack(data []byte, e *Ended) []byte {
	var count runoff.Count
	if e.Match != nil {
		count = e.Match.Count
	}
	p.Data = data
	p.code(e, &count)
	return p.Data
}

func (kept outcome) unpack() *Ended {
	e, count := &Ended{At: kept.at, Recall: kept.recall, Undelivered: kept.undelivered, Over: kept.over}, runoff.Count{}
	p := packer{Codec: codec.Codec{Data: kept.packed(), Reading: true}}
	p.code(e, &count)
	if e.Match != nil {
		e.Match.Count, e.Match.Numbered = count, kept.block.directories[kept.directory]
	}
	return e
}

// has reads the names with which a packed outcome begins.
func (kept outcome) has(n name) bool {
	if !kept.exists() {
		return false
	}
	c := codec.Codec{Data: kept.packed(), Reading: true}
	is := func(of kind) bool { return string(c.Bytes()) == n.id && of == n.of }
	var isMatch bool
	codec.Flag(&c, &isMatch)
	if isMatch && is(ofMatch) {
		return true
	}
	for range c.Length(0) {
		if is(ofTicket) {
			return true
		}
		for range c.Length(0) {
			if is(ofPlayer) {
				return true
			}
		}
	}
	return false
}

func (p *packer) code(e *Ended, count *runoff.Count) {
	c := &p.Codec
	codec.Optional(c, &e.Match, func(c *codec.Codec, m *model.Match) { codec.Text(c, &m.ID) })
	p.players = p.players[:0]
	codec.List(c, &e.Tickets, func(c *codec.Codec, s *TicketSummary) {
		codec.Text(c, &s.ID)
		codec.Texts(c, &s.Players)
		p.players = append(p.players, s.Players...)
	})

	for i := range e.Tickets {
		s := &e.Tickets[i]
		waited := e.At - s.Arrived
		codec.Integer(c, &waited)
		if c.Reading {
			s.Arrived = e.At - waited
		}
		codec.Text(c, &s.Queue)
	}
	codec.Text(c, &e.Queue)
	codec.Text(c, &e.State)
	codec.Text(c, &e.Reason)
	if e.Match != nil {
		p.match(e.Match)
		codeCount(c, count)
		pick := e.Match.Pick
		codec.Optional(c, &pick, codePick)
		if c.Reading {
			e.Match.Pick = pick
		}
	}
}

func (p *packer) match(m *model.Match) {
	c := &p.Codec
	codec.Text(c, &m.Pool.Queue)
	codec.Text(c, &m.Pool.Version)
	codec.Text(c, &m.Datacenter)
	codec.List(c, &m.Teams, func(c *codec.Codec, team *[]model.Seat) { codec.List(c, team, p.seat) })
	codec.List(c, &m.Attributes, func(c *codec.Codec, a *model.Attribute) {
		codec.Text(c, &a.Name)
		codec.Text(c, &a.Value)
	})
	codec.List(c, &m.Bots, func(c *codec.Codec, b *api.Bot) {
		codec.Integer(c, &b.Team)
		codec.Text(c, &b.Role)
		codec.Optional(c, &b.Skill, codec.Float)
	})
	codec.Text(c, &m.Code)
	codec.Text(c, &m.Kind)
	codec.Text(c, &m.Host)
	codec.Text(c, &m.Address)
	codec.Text(c, &m.Server)
	codec.Text(c, &m.Secret)
	codec.Flag(c, &m.Running)
}

func (p *packer) seat(c *codec.Codec, s *model.Seat) {
	var player int
	if !c.Reading {
		player = slices.Index(p.players, s.Player)
	}
	codec.Integer(c, &player)
	if player < 0 {
		codec.Text(c, &s.Player)
	} else if c.Reading {
		s.Player = p.players[player]
	}
	codec.Text(c, &s.Role)
	codec.Integer(c, &s.Ping)
	codec.Integer(c, &s.Best)
}

func codeCount(c *codec.Codec, count *runoff.Count) {
	codec.Integer(c, &count.Winner)
	codec.Integer(c, &count.Votes)
	codec.Integer(c, &count.Skipped)
	codec.List(c, &count.Rounds, func(c *codec.Codec, r *runoff.Round) {
		codec.Integer(c, &r.Eliminated)
		codec.Integer(c, &r.Votes)
		codec.List(c, &r.Transfers, func(c *codec.Codec, t *runoff.Transfer) {
			codec.Integer(c, &t.To)
			codec.Integer(c, &t.Votes)
		})
	})
}

func codePick(c *codec.Codec, pick *api.Pick) {
	codec.Text(c, &pick.By)
	codec.List(c, &pick.Servers, func(c *codec.Codec, s *api.RankedServer) {
		codec.Text(c, &s.Server)
		codec.Text(c, &s.Datacenter)
		codec.Integer(c, &s.Players)
		codec.Integer(c, &s.Capacity)
		codec.Float(c, &s.Score)
		codec.Float(c, &s.Cost)
		codec.Float(c, &s.Worth)
		codec.List(c, &s.Signals, func(c *codec.Codec, g *api.Signal) {
			codec.Text(c, &g.Name)
			codec.Float(c, &g.Weight)
			codec.Float(c, &g.Value)
		})
	})
	codec.Optional(c, &pick.NewServer, func(c *codec.Codec, s *api.NewServer) {
		codec.Text(c, &s.Datacenter)
		codec.Float(c, &s.Fill)
		codec.Float(c, &s.Limit)
		codec.Flag(c, &s.Chosen)
	})
}
