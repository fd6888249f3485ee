package backfill

import (
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/fleet/seats"
	"github.com/caucus/caucus/runoff/lineup"
)

// A team is one side of a running game.
type team struct {
	players int
	skill   float64 // the total
	roles   []int   // players, by role
}

// teams tallies a server's seats. A player on no known team takes a seat of the
// server, but of no team.
func (p *Placer) teams(s *seats.Server) []team {
	rules := p.config.Rules
	teams := make([]team, rules.TeamCount())
	if rules.Roles != nil {
		for i := range teams {
			teams[i].roles = make([]int, len(rules.Roles.Roles))
		}
	}
	for player := range s.Seats() {
		if player.Team < 0 || player.Team >= len(teams) {
			continue
		}
		t := &teams[player.Team]
		t.players++
		t.skill += player.Skill
		if player.Role >= 0 && player.Role < len(t.roles) {
			t.roles[player.Role]++
		}
	}
	return teams
}

// admit applies the queue's rules to a server within reach. Of the teams that
// could take the party it picks the emptiest, then the one that evens the game most.
func (q *search) admit(s *seats.Server) (best Placement, ok bool) {
	rules, party := q.config.Rules, q.ticket.Party
	if s.Overdue(q.now) || s.Free() < len(party.Players) || !q.suits(s) {
		return best, false
	}
	teams := q.teams(s)
	allowed := math.Inf(1)
	if rules.Skill != nil {
		// Leavers may have opened a gap that no one newcomer can close.
		allowed = max(rules.Skill.TeamGapAfter(q.now-party.Arrived), gap(teams))
	}
	var emptiest, narrowest float64
	for i, t := range teams {
		filled := float64(t.players) / float64(rules.SizeOf(i))
		if t.players+len(party.Players) > rules.SizeOf(i) || ok && filled > emptiest {
			continue
		}
		teams[i].players += len(party.Players)
		teams[i].skill += rules.SkillOf(party) * float64(len(party.Players))
		after := gap(teams)
		teams[i] = t
		if after > allowed || ok && filled == emptiest && after >= narrowest {
			continue
		}
		if roles, seated := rules.SeatOn(q.now, party, i, t.roles); seated {
			best, ok, emptiest, narrowest = Placement{Server: s, Team: i, Roles: roles}, true, filled, after
		}
	}
	return best, ok
}

// suits reports whether the party may play with those who hold the seats.
func (q *search) suits(s *seats.Server) bool {
	if s.Taken() == 0 {
		return true
	}
	seated := &q.company
	seated.Players = seated.Players[:0]
	for p := range s.Seats() {
		seated.Players = append(seated.Players, p.Player)
	}
	return q.window.Contains(seated) && q.config.Rules.Compatible(q.ticket.Party, seated)
}

// gap is the distance between the highest and lowest mean skill of teams with players.
func gap(teams []team) float64 {
	means := nowhere
	for _, t := range teams {
		if t.players > 0 {
			means = means.union(point(t.skill / float64(t.players)))
		}
	}
	return max(0, means.hi-means.lo)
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
// open role sets a bit, as does each value that a player has for an attribute,
// and each attribute on which a player allows cross-play. Two may share a bit.
func (p *Placer) offer(s *seats.Server) (room int, marks uint64) {
	rules := p.config.Rules
	for i, t := range p.teams(s) {
		room = max(room, min(rules.SizeOf(i)-t.players, s.Free()))
		for role, players := range t.roles {
			if players < rules.Roles.Quota(i, role).Most {
				marks |= roleMark(role)
			}
		}
	}
	if s.Taken() == 0 {
		return room, math.MaxUint64
	}
	for player := range s.Seats() {
		for i := range rules.Attributes {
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

func attributeMarks(p *lineup.Player, i int) uint64 {
	var attribute lineup.Attribute
	if p.Traits != nil && i < len(p.Traits.Attributes) {
		attribute = p.Traits.Attributes[i]
	}
	mark := func(value string) uint64 { return 1 << (24 + (hash(value)>>32+uint64(i))%40) }
	marks := mark(attribute.Value)
	if p.Traits != nil && i < len(p.Traits.AnyOf) {
		for _, value := range p.Traits.AnyOf[i] {
			marks |= mark(value)
		}
	}
	if attribute.CrossPlay {
		marks |= 1 << (16 + i%8)
	}
	return marks
}
