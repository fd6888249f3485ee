package backfill

import (
	"cmp"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/seats"
)

// visitLimit bounds the nodes that one search opens. A search that reaches it
// settles for the best that it has seen.
const visitLimit = 4096

// A search is a branch and bound over the trees within a ticket's reach.
type search struct {
	*Placer
	ticket *Ticket
	now    time.Duration
	skills span     // that the ticket accepts
	needs  []uint64 // a server must bear a mark of each
	points []span   // the ticket's, by spatial signal
	forest []*node  // of its version, by datacenter

	// The few servers with friends are scored apart, so the trees need not know of them.
	withFriends []*seats.Server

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

// newSearch reports false if no server of the ticket's version has a seat to give.
func (p *Placer) newSearch(t *Ticket, want int, now time.Duration) (q search, ok bool) {
	forest := p.trees[t.Version]
	if len(forest) == 0 {
		return q, false
	}
	q = search{Placer: p, ticket: t, now: now, forest: forest, want: want, needs: p.needs(t.Party, now)}
	if q.skills = everywhere; p.config.Rules.Skill() != nil {
		accepted := p.config.Rules.Window(now, t.Party, nil).Spans[0]
		q.skills = span{accepted.Lo, accepted.Hi}
	}
	for _, g := range p.spatial {
		q.points = append(q.points, g.ofTicket(t))
	}
	for _, friend := range t.Friends {
		q.noteFriend(p.servers.Where(friend))
		if r := p.servers.Reservation(friend); r != nil {
			q.noteFriend(p.servers.Server(r.Server))
		}
	}
	return q, true
}

func (q *search) noteFriend(s *seats.Server) {
	if _, vacant := q.leaves[s]; vacant && s.Version == q.ticket.Version && q.reaches(s.Datacenter) && !slices.Contains(q.withFriends, s) {
		q.withFriends = append(q.withFriends, s)
	}
}

// reaches reports whether a datacenter of the forest has a tree, and is within MaxPing.
func (q *search) reaches(dc datacenter.ID) bool {
	return q.forest[dc] != nil && q.ticket.Pings[dc] <= q.config.MaxPing
}

// Rank returns the n eligible servers with the highest scores, best first.
func (p *Placer) Rank(t *Ticket, n int, now time.Duration) []Placement {
	q, ok := p.newSearch(t, n, now)
	if !ok {
		return nil
	}
	for _, s := range q.withFriends {
		q.visitFriends(s)
	}
	roots := make([]branch, 0, len(q.forest))
	for dc := range datacenter.ID(len(q.forest)) {
		if q.reaches(dc) {
			roots = append(roots, q.root(dc))
		}
	}
	slices.SortFunc(roots, branch.compare)
	for _, root := range roots {
		q.visit(root)
	}
	return q.ranked
}

// rankIn is Rank for one datacenter. The result is valid until the next call.
func (q *search) rankIn(dc datacenter.ID) []Placement {
	q.ranked = q.ranked[:0]
	for _, s := range q.withFriends {
		if s.Datacenter == dc {
			q.visitFriends(s)
		}
	}
	q.visit(q.root(dc))
	return q.ranked
}

func (q *search) root(dc datacenter.ID) branch { return q.branch(q.forest[dc], q.base(dc, 0)) }

func (q *search) visitFriends(s *seats.Server) {
	q.visit(q.branch(q.leaves[s].node, q.base(s.Datacenter, 1)))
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

// branch bounds a node. For a leaf the bound is the score, but for wishes.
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
	placement.Wishes = q.rules.Price(b.server, q.ticket.Party, q.now)
	b.bound -= q.penalty(placement)
	placement.Score = b.bound
	at := slices.IndexFunc(q.ranked, b.beats)
	if at < 0 {
		at = len(q.ranked)
	}
	q.ranked = slices.Insert(q.ranked, at, placement)
	q.ranked = q.ranked[:min(len(q.ranked), q.want)]
}
