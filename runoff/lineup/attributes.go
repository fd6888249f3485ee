package lineup

import (
	"iter"
	"slices"
)

// Players may share a match if, for each attribute, there is one value that all of
// them accept, or all of them allow cross-play.

// Accepts reports whether the player would play with a value of an attribute,
// which is an index into Rules.Attributes.
func (p *Player) Accepts(attribute int, value string) bool {
	if list := p.anyOf(attribute); len(list) > 0 {
		return slices.Contains(list, value)
	}
	return p.Attribute(attribute).Value == value
}

// values yields what the player accepts of an attribute, with each one's place in
// the list.
func (p *Player) values(attribute int) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		list := p.anyOf(attribute)
		if len(list) == 0 {
			yield(0, p.Attribute(attribute).Value)
		}
		for i, value := range list {
			if !yield(i, value) {
				return
			}
		}
	}
}

func (p *Player) anyOf(attribute int) []string {
	if lists := p.traits().AnyOf; attribute < len(lists) {
		return lists[attribute]
	}
	return nil
}

// Attribute returns the player's value of one of Rules.Attributes.
func (p *Player) Attribute(i int) Attribute {
	if attributes := p.traits().Attributes; i < len(attributes) {
		return attributes[i]
	}
	return Attribute{}
}

// Common returns the values of an attribute that every player of some parties
// accepts, in the first player's order.
func (r *Rules) Common(attribute int, parties ...*Party) []string {
	var common []string
	first := &parties[0].Players[0]
	for _, value := range first.values(attribute) {
		refuses := func(p *Party) bool { return !p.accepts(attribute, value) }
		if !slices.Contains(common, value) && !slices.ContainsFunc(parties, refuses) {
			common = append(slices.Grow(common, len(first.anyOf(attribute))-len(common)+1), value)
		}
	}
	return common
}

// CrossPlay reports whether every player of the party allows it for an attribute.
func (p *Party) CrossPlay(attribute int) bool {
	for i := range p.Players {
		if !p.Players[i].Attribute(attribute).CrossPlay {
			return false
		}
	}
	return true
}

func (p *Party) accepts(attribute int, value string) bool {
	for i := range p.Players {
		if !p.Players[i].Accepts(attribute, value) {
			return false
		}
	}
	return true
}

func (r *Rules) agree(a, b *Party) bool {
	for attribute := range r.Attributes {
		if !agreeOn(attribute, a, b) {
			return false
		}
	}
	return true
}

// agreeOn compares single values pair by pair, so that a party may also be the players
// of a running server, who need not agree among themselves.
func agreeOn(attribute int, a, b *Party) bool {
	if a.lists(attribute) || b.lists(attribute) {
		for _, value := range a.Players[0].values(attribute) {
			if b.accepts(attribute, value) && a.accepts(attribute, value) {
				return true
			}
		}
		return a.CrossPlay(attribute) && b.CrossPlay(attribute)
	}
	for i := range a.Players {
		mine := a.Players[i].Attribute(attribute)
		for j := range b.Players {
			theirs := b.Players[j].Attribute(attribute)
			if crossPlay := mine.CrossPlay && theirs.CrossPlay; !crossPlay && mine.Value != theirs.Value {
				return false
			}
		}
	}
	return true
}

func (p *Party) lists(attribute int) bool {
	for i := range p.Players {
		if len(p.Players[i].anyOf(attribute)) > 0 {
			return true
		}
	}
	return false
}

// An agreement is what some parties all accept of one attribute. With lists, any
// two of three may agree while the three do not, so a search keeps a running one.
type agreement struct {
	values    uint64 // as bits, by place in the list of the anchor's first player
	crossPlay bool
}

func agreementOf(attribute int, anchor, p *Party) agreement {
	a := agreement{crossPlay: p.CrossPlay(attribute)}
	for i, value := range anchor.Players[0].values(attribute) {
		if p.accepts(attribute, value) {
			a.values |= 1 << i
		}
	}
	return a
}

func (a agreement) and(b agreement) agreement {
	return agreement{a.values & b.values, a.crossPlay && b.crossPlay}
}

// chosenAgree reports whether the chosen agree on every attribute.
func (s *search) chosenAgree() bool {
	for attribute := range s.rules.Attributes {
		if s.agreement(attribute) == (agreement{}) {
			return false
		}
	}
	return true
}

// agreement returns what the chosen all accept of an attribute.
func (s *search) agreement(attribute int) agreement {
	all := s.chosen[0].agreements[attribute]
	for _, c := range s.chosen[1:] {
		all = all.and(c.agreements[attribute])
	}
	s.steps += len(s.chosen) / 8
	return all
}

// barDisagreeing bars the candidates below rank i whose attributes keep them from
// the chosen.
func (s *search) barDisagreeing(i int) {
	for attribute := range s.rules.Attributes {
		all := s.agreement(attribute)
		s.barIf(i, func(c *candidate) bool { return all.and(c.agreements[attribute]) == agreement{} })
		s.steps += (len(s.ranked) - i) / 4
	}
}
