package ledger

import (
	"slices"
	"unique"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff/forecast"
	"github.com/caucus/caucus/runoff/rules"
)

// Numbered gives the datacenters the IDs that later records use.
type Numbered struct{ Datacenters []string }

func (r *Numbered) code(c *codec.Codec) {
	codec.Texts(c, &r.Datacenters)
	codec.Room(c)
}

// Remembered replaces a pool's recent ballots. An empty history forgets the pool.
type Remembered struct {
	Pool    model.PoolKey
	History forecast.History
}

func (r *Remembered) code(c *codec.Codec) {
	r.Pool.Code(c)
	codec.Integer(c, &r.History.Since)
	codec.Integer(c, &r.History.Until)
	codec.List(c, &r.History.Arrivals, func(c *codec.Codec, a *forecast.Arrival) {
		codec.Integer(c, &a.At)
		codec.Integer(c, &a.Seats)
		codec.Float(c, &a.Skill)
		codec.Integer(c, &a.League)
		codec.Integer(c, &a.AttributeHash)
		codec.Pings(c, &a.Pings)
	})
	codec.Added(c, func() {
		r.codeEntries(c)
		for i := range r.History.Arrivals {
			codec.List(c, &r.History.Arrivals[i].Numbers, codec.Float)
			codec.List(c, &r.History.Arrivals[i].Values, codec.Integer[rules.Key])
		}
	})
}

func (r *Remembered) codeEntries(c *codec.Codec) {
	for i := range r.History.Arrivals {
		codec.Integer(c, &r.History.Arrivals[i].Entries)
	}
}

func (r *Remembered) applyTo(l *Ledger) {
	if key := (inQueue{r.Pool.Queue, r.Pool.Version}); len(r.History.Arrivals) == 0 {
		delete(l.histories, key)
	} else {
		l.histories[key] = &history{r, l.numbering}
	}
}

// A numbering is one of the orders that the datacenters have had. What is stored
// under an old one is brought up to date when it is next read, so that a new
// config costs nothing for each waiting ticket.
type numbering struct {
	directory *datacenter.Directory
	next      *numbering // nil for the current one
	toNext    func(datacenter.Pings) datacenter.Pings

	lastOrigin unique.Handle[origin] // which the next ticket is likely to share
}

func (n *numbering) originOf(pool model.PoolKey) unique.Handle[origin] {
	if n.lastOrigin == (unique.Handle[origin]{}) || n.lastOrigin.Value().pool != pool {
		n.lastOrigin = unique.Make(origin{pool, n})
	}
	return n.lastOrigin
}

// Datacenters returns the directory by which pings are numbered.
func (l *Ledger) Datacenters() *datacenter.Directory { return l.numbering.directory }

func (r *Numbered) applyTo(l *Ledger) {
	old, to := l.numbering, datacenter.NewDirectory(r.Datacenters...)
	if !slices.Equal(old.directory.Names(), to.Names()) {
		l.numbering = &numbering{directory: to}
		old.next, old.toNext = l.numbering, to.Renumbering(old.directory)
	}
}

func (t *Ticket) renumber() {
	for o := t.origin.Value(); o.numbering.next != nil; o = t.origin.Value() {
		members := t.copyMembers()
		for i := range members {
			members[i].Pings = o.numbering.toNext(members[i].Pings)
		}
		t.setMembers(members)
		t.origin = unique.Make(origin{o.pool, o.numbering.next})
	}
}

// A history is a pool's recent traffic, and how its pings are numbered.
type history struct {
	*Remembered
	numbering *numbering
}

// History returns a pool's recent traffic, or nil.
func (l *Ledger) History(pool model.PoolKey) *Remembered {
	h := l.histories[inQueue{pool.Queue, pool.Version}]
	if h == nil {
		return nil
	}
	for ; h.numbering.next != nil; h.numbering = h.numbering.next {
		h.Remembered = new(*h.Remembered)
		arrivals := slices.Clone(h.History.Arrivals)
		for i := range arrivals {
			arrivals[i].Pings = h.numbering.toNext(arrivals[i].Pings)
		}
		h.History.Arrivals = arrivals
	}
	return h.Remembered
}

// RememberedPools returns the pools that have a history.
func (l *Ledger) RememberedPools() (pools []model.PoolKey) {
	for h := range inOrder(l.histories, inQueue.compare) {
		pools = append(pools, h.Pool)
	}
	return pools
}
