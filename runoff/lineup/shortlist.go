package lineup

import (
	"slices"
	"time"

	"github.com/caucus/caucus/runoff/rules"
)

// A Kind is a hash of a party's size, sides, roles and values. Parties of one kind
// differ only in their numbers and in whom they avoid.
type Kind uint64

func (k Kind) with(n uint64) Kind {
	k = (k ^ Kind(n)) * 0x9e3779b97f4a7c15
	return k ^ k>>29
}

// KindOf returns a party's kind, which changes only when a rule [Rules.Relaxes] for it.
func (r *Rules) KindOf(now time.Duration, p *rules.Party) Kind {
	k := Kind(1).with(uint64(p.Seats()) | uint64(p.Sides)<<32).with(uint64(r.leeway(now, p)))
	for i := 0; r.Roles != nil && i < len(p.Players); i++ {
		k = k.with(uint64(roleSet(r.Roles.Takes(now, p, i)) & r.Roles.all()))
	}
	if len(r.Share) > 0 {
		k = Kind(r.Alike(uint64(k), p, rules.InValues))
	}
	return k
}

// Candidates returns how many parties a search looks at. It ignores any more.
func (r *Rules) Candidates() int { return max(128, 3*r.Size()) }

// A Shortlist picks the candidates for a search from a long queue. It takes no
// more of one kind than a match could use, so that a thousand players who want
// one role do not hide the healer behind them.
type Shortlist struct {
	builder *Builder
	terms   terms
	page    int
	listed  []listing      // but for the anchor
	scarce  []*rules.Party // on the second page: those of the first whose kind did not overflow
	kinds   []tally
}

type listing struct {
	party *rules.Party
	kind  int // an index into kinds
}

// A tally counts the parties of one kind that could join the anchor.
type tally struct {
	kind    Kind
	quota   int
	skip    int // those on earlier pages
	offered int
	common  bool // it overflowed on the first page
}

// Shortlist starts a list that holds only anchor, and ends the previous one.
func (b *Builder) Shortlist(now time.Duration, w rules.Window, anchor *rules.Party) *Shortlist {
	s := &b.shortlist
	*s = Shortlist{builder: b, terms: b.rules.terms(now, &w, anchor), listed: s.listed[:0], scarce: s.scarce[:0], kinds: s.kinds[:0]}
	return s
}

// Full reports whether the list takes no more.
func (s *Shortlist) Full() bool { return 1+len(s.listed) >= s.builder.rules.Candidates() }

// Overflows reports whether the list has had to turn away a party of some kind. Unless a
// NextPage is to follow, no more of them need be offered.
func (s *Shortlist) Overflows(k Kind) bool {
	for i := range s.kinds {
		if t := &s.kinds[i]; t.kind == k {
			return t.overflows()
		}
	}
	return false
}

// Offer reports whether p belongs on the list, and if so counts it.
func (s *Shortlist) Offer(p *rules.Party) bool {
	if p == s.terms.Anchor || s.Full() || s.terms.outsideWindow(p) != None {
		return false
	}
	kind := s.kindOf(p)
	t := &s.kinds[kind]
	wanted := t.offered < t.skip+t.quota
	if wanted && s.terms.clashes(s.terms.Anchor, p) != None { // the dearest test comes last
		return false
	}
	if wanted && t.common && slices.ContainsFunc(s.scarce, func(q *rules.Party) bool { return s.terms.clashes(p, q) == Avoid }) {
		return false
	}
	if t.offered++; !wanted || t.offered <= t.skip {
		return false
	}
	s.listed = append(s.listed, listing{p, kind})
	return true
}

// Hides reports, after a search of the list has failed, whether parties that it
// had no room for might have done better.
func (s *Shortlist) Hides() bool {
	b := s.builder
	individual := b.blocker == TeamGap || b.search.individualFailures > 0
	return s.Full() || individual && slices.ContainsFunc(s.kinds, tally.overflows)
}

func (t tally) overflows() bool { return t.offered > t.skip+t.quota }

// NextPage empties the list, so that the same parties can be offered again and
// others taken. It reports false if nothing is hidden.
//
// The second page leaves out whoever avoids, or is avoided by, a party of a scarce
// kind. Further pages move along the queue, overlapping by half. An anchor of a
// common kind gets none of those: its likes further along are anchors themselves.
func (s *Shortlist) NextPage() bool {
	switch s.page++; {
	case s.page != 2 && !s.Hides():
		return false
	case s.page == 1:
		for i := range s.kinds {
			s.kinds[i].common = s.kinds[i].overflows()
		}
		for _, l := range s.listed {
			if !s.kinds[l.kind].common {
				s.scarce = append(s.scarce, l.party)
			}
		}
	case s.page == 2:
		if kind := s.kindOf(s.terms.Anchor); s.kinds[kind].common {
			return false
		}
		s.scarce = s.scarce[:0]
	default:
		s.advance()
	}
	for i := range s.kinds {
		s.kinds[i].offered = 0
	}
	s.listed = s.listed[:0]
	return true
}

// advance moves on the kinds that overflow, or all if it is the list that does.
func (s *Shortlist) advance() {
	overflowing := slices.ContainsFunc(s.kinds, tally.overflows)
	for i := range s.kinds {
		t := &s.kinds[i]
		if listed := min(t.offered-t.skip, t.quota); t.overflows() {
			t.skip = min(t.skip+(listed+1)/2, t.offered-t.quota)
		} else if !overflowing && listed > 0 {
			t.skip += (listed + 1) / 2
		}
	}
}

// kindOf returns the index of a party's tally, which may be new.
func (s *Shortlist) kindOf(p *rules.Party) int {
	k := s.builder.rules.KindOf(s.terms.Now, p)
	for i := range s.kinds {
		if s.kinds[i].kind == k {
			return i
		}
	}
	s.kinds = append(s.kinds, tally{kind: k, quota: s.quota(p)})
	return len(s.kinds) - 1
}

// quota returns how many parties like p to take: some times what a match can
// seat, which leaves a choice of skills and a way round avoid lists.
func (s *Shortlist) quota(p *rules.Party) int {
	r := s.builder.rules
	perTeam := r.LargestTeam() / p.Seats()
	if r.Roles == nil {
		return min(max(16, 4*r.TeamCount()*perTeam), r.Candidates()/2)
	}
	for i := range p.Players {
		_, seats := r.RoleSeats(r.Roles.Takes(s.terms.Now, p, i))
		perTeam = min(perTeam, seats)
	}
	return min(2*r.TeamCount()*perTeam+2, r.Candidates()/2)
}
