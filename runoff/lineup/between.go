package lineup

import (
	"cmp"

	"github.com/caucus/caucus/runoff/rules"
)

// Every candidate suits the anchor. These are the rules that bind the candidates to one another.

// describeBetween works out once what those rules need to know of a candidate.
func (b *Builder) describeBetween(c *candidate) {
	t, p := &b.terms, c.party
	for rule := range t.Share {
		b.agreements = append(b.agreements, t.Agreement(rule, p))
		if mine := len(t.Anchor.Players[0].Choice(rule).Values); mine > 1 {
			b.search.steps += c.size * mine * (2 + listed(p, rule)) / 4
		}
	}
	c.agreements = b.agreements[len(b.agreements)-len(t.Share):]
	if t.MaxPingGap > 0 {
		c.pings = t.PingsOf(p)
	}
	if t.Mutual() {
		for rule := range t.Near {
			b.reaches = append(b.reaches, t.Reach(rule, p))
		}
		c.reaches = b.reaches[len(b.reaches)-len(t.Near):]
	}
}

// listed returns the length of a party's list of values, or zero if it has only one.
func listed(p *rules.Party, rule int) int {
	if n := len(p.Players[0].Choice(rule).Values); n > 1 {
		return n
	}
	return 0
}

// chosenAgree reports whether the chosen agree under every Share rule.
func (s *search) chosenAgree() bool {
	for rule := range s.rules.Share {
		if s.agreement(rule) == (rules.Agreement{}) {
			return false
		}
	}
	return true
}

// agreement returns what the chosen all accept.
func (s *search) agreement(rule int) rules.Agreement {
	all := s.chosen[0].agreements[rule]
	for _, c := range s.chosen[1:] {
		all = all.And(c.agreements[rule])
	}
	s.steps += len(s.chosen) / 8
	return all
}

// barDisagreeing bars the candidates below rank i whose values keep them from the
// chosen. It returns the first rule that leaves too few for the vacant seats, or None.
func (s *search) barDisagreeing(i, vacant int) (blocker Blocker) {
	for rule := range s.rules.Share {
		all := s.agreement(rule)
		s.barIf(i, func(c *candidate) bool { return all.And(c.agreements[rule]) == rules.Agreement{} })
		s.steps += (len(s.ranked) - i) / 4
		if s.spare < vacant && blocker == None {
			blocker = Share + Blocker(rule)
		}
	}
	return blocker
}

// barOutOfRange does the same for those whom mutual ranges, or the gap in ping, keep from c.
func (s *search) barOutOfRange(i int, c *candidate, vacant int) (blocker Blocker) {
	for rule := range c.reaches {
		if !s.rules.Near[rule].Mutual {
			continue
		}
		before := s.spare
		s.barIf(i, func(other *candidate) bool { return c.reaches[rule].Misses(other.reaches[rule]) })
		s.steps += (len(s.ranked) - i) / 8
		if s.spare < min(vacant, before) && blocker == None {
			blocker = Near + Blocker(rule)
		}
	}
	if before := s.spare; s.rules.MaxPingGap > 0 {
		s.barIf(i, func(other *candidate) bool { return s.rules.Gapes(c.pings, other.pings) })
		s.steps += (len(s.ranked) - i) / 8
		if s.spare < min(vacant, before) {
			blocker = cmp.Or(blocker, PingGap)
		}
	}
	return blocker
}

// clash reports whether some rule keeps two candidates apart.
func (t *terms) clash(a, b *candidate) bool {
	for rule := range a.reaches {
		if t.Near[rule].Mutual && a.reaches[rule].Misses(b.reaches[rule]) {
			return true
		}
	}
	return t.Gapes(a.pings, b.pings) || !t.compatible(a.party, b.party)
}

// A conflict is two candidates of which one avoids the other.
type conflict struct{ a, b *candidate }

// findConflicts resolves the avoid lists once, so that the search compares no ids.
func (b *Builder) findConflicts() {
	b.conflicts = b.conflicts[:0]
	clear(b.byPlayer)
	for _, c := range b.ranked {
		for i := range c.party.Players {
			for _, list := range b.rules.Apart.Lists(b.terms.Now, c.party, i) {
				for _, id := range list {
					b.search.steps += 2
					if other := b.candidateOf(id); other != nil {
						b.conflicts = append(b.conflicts, conflict{c, other})
					}
				}
			}
		}
	}
}

func (b *Builder) candidateOf(player string) *candidate {
	if len(b.byPlayer) == 0 {
		b.byPlayer = make(map[string]*candidate, len(b.ranked))
		for _, c := range b.ranked {
			for i := range c.party.Players {
				b.byPlayer[c.party.Players[i].ID] = c
			}
		}
	}
	return b.byPlayer[player]
}

func (s *search) barConflicts(c *candidate) {
	s.work.spend(len(s.conflicts) / 32)
	for _, f := range s.conflicts {
		switch c {
		case f.a:
			s.bar(f.b)
		case f.b:
			s.bar(f.a)
		}
	}
}
