package ledger

import (
	"time"

	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff/count"
)

// pack appends all of an outcome that is not in its header, or in [undelivered]. First comes
// what explains its match, which is for memory alone and so is free to change.
func pack(c *codec.Codec, e *Ended) {
	codec.Added(c, func() { codeExplanation(c, e.Match) })
	e.codeBody(c)
}

// A form is how an outcome becomes a record again.
type form func(outcome) *Ended

func (kept outcome) unpack() *Ended {
	e := kept.stillPacked()
	e.codeBody(&codec.Codec{Data: e.packed, Reading: true})
	if e.packed = nil; e.Match != nil {
		c := &codec.Codec{Data: kept.packed(), Reading: true}
		codec.Added(c, func() { codeExplanation(c, e.Match) })
		e.Match.Numbered = kept.block.directories[kept.directory]
	}
	return e
}

func (kept outcome) stillPacked() *Ended {
	return &Ended{At: kept.at, Recall: kept.recall, Undelivered: kept.undelivered, Over: kept.over, packed: kept.body()}
}

func (kept outcome) body() []byte {
	c := codec.Codec{Data: kept.packed(), Reading: true}
	c.Bytes() // the explanation
	return c.Data
}

func (kept outcome) has(n name) (found bool) {
	if kept.exists() {
		kept.names(func(of nameKind, id []byte) bool {
			found = of == n.of && string(id) == n.id
			return !found
		})
	}
	return found
}

func (kept outcome) matchID() (match []byte) {
	kept.names(func(of nameKind, id []byte) bool {
		if of == ofMatch {
			match = id
		}
		return true
	})
	return match
}

// names finds them where [Ended.codeBody] puts them, without unpacking anything.
func (kept outcome) names(yield func(nameKind, []byte) bool) {
	c := &codec.Codec{Data: kept.body(), Reading: true}
	_, _, _ = c.Bytes(), c.Bytes(), c.Bytes() // its queue, state and reason
	for range c.Length(0) {
		if !yield(ofTicket, c.Bytes()) {
			return
		}
		codec.Integer(c, new(time.Duration))
		for range c.Length(0) {
			if !yield(ofPlayer, c.Bytes()) {
				return
			}
		}
		c.Bytes() // the ticket's added fields
	}
	var isMatch bool
	if codec.Flag(c, &isMatch); isMatch {
		yield(ofMatch, c.Bytes())
	}
}

func codeExplanation(c *codec.Codec, m *model.Match) {
	if m != nil {
		codeCount(c, &m.Count)
		codec.Optional(c, &m.Pick, codePick)
	}
}

func codeCount(c *codec.Codec, record *count.Record) {
	codec.Integer(c, &record.Winner)
	codec.Integer(c, &record.Votes)
	codec.Integer(c, &record.Skipped)
	codec.List(c, &record.Rounds, func(c *codec.Codec, r *count.Round) {
		codec.Integer(c, &r.Eliminated)
		codec.Integer(c, &r.Votes)
		codec.List(c, &r.Transfers, func(c *codec.Codec, t *count.Transfer) {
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
