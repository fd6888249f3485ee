package backfill

import (
	"cmp"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/seats"
	"github.com/caucus/caucus/runoff/lineup"
)

// visitLimit bounds the nodes that one search opens. A search that reaches it
// settles for the best that it has seen.
const visitLimit = 4096

// A search is a branch and bound over the trees within a ticket's reach.
type search struct {
	*Placer
	ticket *Ticket
	now    time.Duration
	window lineup.Window
	needs  []uint64 // a server must bear a mark of each
	points []span   // the ticket's, by spatial signal

	want   int
	ranked []Placement
	visits int
}

// A branch is a node, and the highest score that a server below it could have.
type branch struct {
	*node
	bound float64
	base  float64 // the part of every score that the tree does not hold
}

// Rank returns the n best eligible servers, best first.
func (p *Placer) Rank(t *Ticket, n int, now time.Duration) []Placement {
	trees := p.trees[t.Version]
	if len(trees) == 0 {
		return nil
	}
	q := search{Placer: p, ticket: t, now: now, want: n, needs: p.needs(t.Party, now)}
	q.window = p.config.Rules.Window(now, t.Party, nil)
	for _, g := range p.spatial {
		q.points = append(q.points, g.ofTicket(t))
	}

	// The few servers with friends are scored apart, so the trees need not know of them.
	for _, friend := range t.Friends {
		q.visitFriend(p.ledger.Where(friend))
		if r := p.ledger.Reservation(friend); r != nil {
			q.visitFriend(p.ledger.Server(r.Server))
		}
	}
	roots := make([]branch, 0, len(trees))
	for dc, tree := range trees {
		if tree != nil && t.Pings[dc] <= p.config.MaxPing {
			roots = append(roots, q.branch(tree, q.base(datacenter.ID(dc), 0)))
		}
	}
	slices.SortFunc(roots, branch.compare)
	for _, root := range roots {
		q.visit(root)
	}
	return q.ranked
}

func (q *search) visitFriend(s *seats.Server) {
	if l, ok := q.leaves[s]; ok && s.Version == q.ticket.Version && q.ticket.Pings[s.Datacenter] <= q.config.MaxPing {
		q.visit(q.branch(l.node, q.base(s.Datacenter, 1)))
	}
}

// base sums the signals of latency and of friends.
func (q *search) base(dc datacenter.ID, friends float64) (sum float64) {
	for i := range q.config.Signals {
		switch g := &q.config.Signals[i]; g.Kind {
		case Latency:
			sum += g.Weight * g.latency(q.ticket.Pings[dc])
		case Friends:
			sum += g.Weight * friends
		}
	}
	return sum
}

// branch bounds a node. For a leaf the bound is the score.
func (q *search) branch(n *node, base float64) branch {
	bound := base + n.fixed
	for i, g := range q.spatial {
		bound += g.Weight * g.closeness(n.points[i], q.points[i])
	}
	return branch{n, bound, base}
}

// compare orders branches by promise.
func (b branch) compare(other branch) int {
	return cmp.Or(cmp.Compare(other.bound, b.bound), cmp.Compare(b.serial, other.serial))
}

func (b branch) beats(p Placement) bool {
	return b.bound > p.Score || b.bound == p.Score && b.serial < p.Server.Serial
}

func (q *search) visit(b branch) {
	if len(q.ranked) == q.want && !b.beats(q.ranked[q.want-1]) || !q.couldAdmit(&b.summary) || q.visits >= visitLimit {
		return
	}
	q.visits++
	if b.server != nil {
		q.consider(b)
		return
	}
	first, second := q.branch(b.children[0], b.base), q.branch(b.children[1], b.base)
	if first.compare(second) > 0 {
		first, second = second, first
	}
	q.visit(first)
	q.visit(second)
}

// consider ranks a leaf, if the rules let the ticket in.
func (q *search) consider(b branch) {
	if slices.ContainsFunc(q.ranked, func(p Placement) bool { return p.Server == b.server }) {
		return // it has a friend
	}
	q.visits += b.server.Taken() // what applying the rules costs
	placement, ok := q.admit(b.server)
	if !ok {
		return
	}
	placement.Score = b.bound
	at := slices.IndexFunc(q.ranked, b.beats)
	if at < 0 {
		at = len(q.ranked)
	}
	q.ranked = slices.Insert(q.ranked, at, placement)
	q.ranked = q.ranked[:min(len(q.ranked), q.want)]
}
