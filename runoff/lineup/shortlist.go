package lineup

import (
	"time"
)

// A kind is a hash of a party's size, roles and attributes. Parties of one kind
// differ only in skill and in whom they avoid.
type kind uint64

func (k kind) with(n uint64) kind {
	k = (k ^ kind(n)) * 0x9e3779b97f4a7c15
	return k ^ k>>29
}

func (r *Rules) kind(now time.Duration, p *Party) kind {
	k := kind(1).with(uint64(len(p.Players))).with(uint64(r.leeway(now, p)))
	for i := range p.Players {
		player := &p.Players[i]
		if r.Roles != nil {
			k = k.with(uint64(r.Roles.taker(player, r.Roles.fills(now, p)).allowed))
		}
		for j := range r.Attributes {
			attribute := player.attribute(j)
			for _, c := range []byte(attribute.Value) {
				k = k.with(uint64(c))
			}
			if k = k.with(1 << 8); attribute.CrossPlay {
				k = k.with(1 << 9)
			}
		}
	}
	return k
}

// Candidates returns how many parties a search looks at. It ignores any more.
func (r *Rules) Candidates() int { return max(128, 3*r.Size()) }

// A Shortlist picks the candidates for a search from a long queue. It takes no
// more of one kind than a match could use, so that a thousand players who want
// one role do not hide the healer behind them.
type Shortlist struct {
	rules  *Rules
	now    time.Duration
	window Window
	anchor *Party
	taken  int
	kinds  []tally
}

type tally struct {
	kind kind
	left int
}

// Shortlist starts a list that holds only anchor, and ends the previous one.
func (b *Builder) Shortlist(now time.Duration, w Window, anchor *Party) *Shortlist {
	b.shortlist = Shortlist{b.rules, now, w, anchor, 1, b.shortlist.kinds[:0]}
	return &b.shortlist
}

// Full reports whether the list takes no more.
func (s *Shortlist) Full() bool { return s.taken >= s.rules.Candidates() }

// Offer reports whether p belongs on the list, and if so counts it.
func (s *Shortlist) Offer(p *Party) bool {
	if p == s.anchor || s.Full() || s.rules.excludes(s.window, s.anchor, p) != None {
		return false
	}
	t := s.tally(p)
	if t.left == 0 {
		return false
	}
	t.left--
	s.taken++
	return true
}

func (s *Shortlist) tally(p *Party) *tally {
	k := s.rules.kind(s.now, p)
	for i := range s.kinds {
		if s.kinds[i].kind == k {
			return &s.kinds[i]
		}
	}
	s.kinds = append(s.kinds, tally{k, s.quota(p)})
	return &s.kinds[len(s.kinds)-1]
}

// quota returns how many parties like p to take: some times what a match can
// seat, which leaves a choice of skills and a way round avoid lists.
func (s *Shortlist) quota(p *Party) int {
	r := s.rules
	perTeam := r.TeamSize / len(p.Players)
	if r.Roles == nil {
		return min(max(16, 4*r.Teams*perTeam), r.Candidates()/2)
	}
	for i := range p.Players {
		seats := 0
		for roles := r.Roles.taker(&p.Players[i], r.Roles.fills(s.now, p)).allowed; roles != 0; roles = roles.rest() {
			seats += r.Roles.Roles[roles.first()].Seats
		}
		perTeam = min(perTeam, seats)
	}
	return min(2*r.Teams*perTeam+2, r.Candidates()/2)
}
