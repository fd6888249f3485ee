package backfill

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/caucus/caucus/fleet/running/eligible"
	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/runoff/lineup"
)

// admit returns where the ticket would sit on a server, if the rules let it in.
func (q *search) admit(s *seats.Server) (Placement, bool) {
	t := q.ticket
	place, bar := q.rules.Seat(s, eligible.Party{Party: t.Party, Version: t.Version, Ping: t.Pings[s.Datacenter]}, q.now)
	return Placement{Server: s, Team: place.Team, Roles: place.Roles}, bar == eligible.None
}

// couldAdmit is false only if admit would refuse every server that is summarized.
func (q *search) couldAdmit(s *summary) bool {
	return s.room >= len(q.ticket.Party.Players) &&
		s.skills.gap(span{q.window.MinSkill, q.window.MaxSkill}) == 0 &&
		!slices.ContainsFunc(q.needs, func(need uint64) bool { return s.marks&need == 0 })
}

// offer returns the largest party that a server could take, and its marks.
//
// Marks let a search skip whole trees that lack a rare role or platform. Each
// open role sets a bit, as does each value that the server or a player has for an
// attribute, and each attribute on which cross-play could do. Two may share a bit.
func (p *Placer) offer(s *seats.Server) (room int, marks uint64) {
	room, roles := p.rules.Openings(s)
	for ; roles != 0; roles &= roles - 1 {
		marks |= roleMark(bits.TrailingZeros32(roles))
	}
	for i := range p.config.Rules.Attributes {
		switch stated := p.rules.Stated(s, i); {
		case stated != "":
			marks |= valueMark(i, stated) | crossPlayMark(i)
		case s.Taken() == 0:
			return room, math.MaxUint64
		}
		for player := range s.Seats() {
			marks |= attributeMarks(&player.Player, i)
		}
	}
	return room, marks
}

// needs returns sets of marks. A server that could take the party has one of each set.
func (p *Placer) needs(party *lineup.Party, now time.Duration) (needs []uint64) {
	rules := p.config.Rules
	choosy := rules.Roles != nil && (rules.Roles.FillAfter == 0 || now-party.Arrived < rules.Roles.FillAfter)
	for i := range party.Players {
		player := &party.Players[i]
		for i := range rules.Attributes {
			needs = append(needs, attributeMarks(player, i))
		}
		if choosy && player.Traits != nil && len(player.Traits.Roles) > 0 {
			var need uint64
			for _, role := range player.Traits.Roles {
				need |= roleMark(role)
			}
			needs = append(needs, need)
		}
	}
	return needs
}

func roleMark(role int) uint64 { return 1 << (role % 16) }

func crossPlayMark(attribute int) uint64 { return 1 << (16 + attribute%8) }

func valueMark(attribute int, value string) uint64 {
	return 1 << (24 + (hash(value)>>32+uint64(attribute))%40)
}

func attributeMarks(p *lineup.Player, i int) uint64 {
	var attribute lineup.Attribute
	if p.Traits != nil && i < len(p.Traits.Attributes) {
		attribute = p.Traits.Attributes[i]
	}
	marks := valueMark(i, attribute.Value)
	if p.Traits != nil && i < len(p.Traits.AnyOf) {
		for _, value := range p.Traits.AnyOf[i] {
			marks |= valueMark(i, value)
		}
	}
	if attribute.CrossPlay {
		marks |= crossPlayMark(i)
	}
	return marks
}
