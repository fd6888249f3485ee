package backfill

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/caucus/caucus/fleet/running/eligible"
	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/runoff/rules"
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
		s.skills.gap(q.skills) == 0 &&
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
	for i := range p.config.Rules.Share {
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
func (p *Placer) needs(party *rules.Party, now time.Duration) (needs []uint64) {
	r := p.config.Rules
	choosy := r.Roles != nil && (r.Roles.FillAfter == 0 || now-party.Arrived < r.Roles.FillAfter)
	for i := range party.Players {
		player := &party.Players[i]
		for i := range r.Share {
			if r.Share[i].Limits(now - party.Arrived) {
				needs = append(needs, attributeMarks(player, i))
			}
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
	return 1 << (24 + rules.KeyOf(attribute, value)>>32%40)
}

func attributeMarks(p *rules.Player, i int) (marks uint64) {
	c := p.Choice(i)
	for _, value := range c.Values {
		marks |= valueMark(i, value)
	}
	if c.CrossPlay {
		marks |= crossPlayMark(i)
	}
	return marks
}
