package runoff

import (
	"slices"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/lineup"
)

// Where there are roles, most searches fail for want of the scarce one. Counting
// its few takers tells so at a hundredth of the cost of trying to build teams.

// rolesOf returns, as bits, the roles that any player of a party would take now.
func (p *Pool) rolesOf(party *lineup.Party) (roles uint32) {
	const all = ^uint32(0)
	if after := p.rules.Lineup.Roles.FillAfter; after > 0 && p.now-party.Arrived >= after {
		return all
	}
	for _, player := range party.Players {
		if player.Traits == nil || len(player.Traits.Roles) == 0 {
			return all
		}
		for _, role := range player.Traits.Roles {
			roles |= 1 << role
		}
	}
	return roles
}

// listTakers sorts a roll's voters by role.
func (p *Pool) listTakers(voters []*voter) {
	roles := len(p.rules.Lineup.Roles.Roles)
	p.takers = slices.Grow(p.takers, roles)[:roles]
	for role := range p.takers {
		p.takers[role] = p.takers[role][:0]
	}
	for place, v := range voters {
		for role := range p.takers {
			if v.roles&(1<<role) != 0 {
				p.takers[role] = append(p.takers[role], taker{v.skill, int32(place), int32(v.size)})
			}
		}
	}
	p.work += 4 * len(voters)
}

// A taker is a voter that would take some role.
type taker struct {
	skill        float64
	place, seats int32 // its place is on the roll
}

// rolesFillable reports whether the anchor at some place on a roll might find takers
// enough for each role.
func (p *Pool) rolesFillable(id datacenter.ID, voters []*voter, place int) bool {
	r := &p.rules.Lineup
	if r.Roles == nil || r.MinPlayers > 0 {
		return true
	}
	if len(p.takers) == 0 {
		p.listTakers(voters)
	}
	anchor := voters[place]
	anchor.missingRole = 0
	for role, takers := range p.takers {
		need := int32(r.Teams * r.Roles.Roles[role].Seats)
		i := len(takers) - 1
		for ; i >= 0 && need > 0 && int(takers[i].place) >= place; i-- {
			if t := takers[i]; anchor.window.MinSkill <= t.skill && t.skill <= anchor.window.MaxSkill {
				need -= t.seats
			}
		}
		if p.work += (len(takers) - i) / 2; need > 0 {
			anchor.blocker, anchor.missingRole, anchor.missingRoleAt = lineup.Roles, 1<<role, id
			return false
		}
	}
	return true
}
