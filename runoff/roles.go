package runoff

import (
	"time"

	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

// Where there are roles, most searches fail for want of the scarce one. Counting
// its few takers tells so at a hundredth of the cost of trying to build teams.

// rolesOf returns, as bits, the roles that any player of a party would take now.
func (r *Rules) rolesOf(party *rules.Party, now time.Duration) (roles uint32) {
	for i := range party.Seats() {
		roles |= r.Lineup.Roles.Takes(now, party, i)
	}
	return roles
}

// A roleGroup is some roles whose seats must be filled by those who take any of them.
type roleGroup struct {
	roles  uint32
	needed int // in a full match
	seats  int // the most on one team

	takers   []taker // on the roll being searched, youngest first
	unlisted int     // how many of its oldest have yet to be looked at
}

// roleGroups returns each role alone, and each role's others: one player who would
// tank or heal cannot do both.
func roleGroups(r *lineup.Rules) (groups []roleGroup) {
	if r.Roles == nil {
		return nil
	}
	add := func(roles uint32) {
		if needed, seats := r.RoleSeats(roles); needed > 0 {
			groups = append(groups, roleGroup{roles: roles, needed: needed, seats: seats})
		}
	}
	n := len(r.Roles.Roles)
	for i := range n {
		add(1 << i)
	}
	for i := 0; n > 2 && i < n; i++ {
		add((1<<n - 1) &^ (1 << i))
	}
	return groups
}

// listTaker adds to a group the youngest of a roll's voters who would take it and is not yet listed. It
// reports whether there was one from some place on. Most roles need only the first few.
func (f *finder) listTaker(g *roleGroup, from int) bool {
	for g.unlisted > from {
		g.unlisted--
		f.work++
		if v := f.searched[g.unlisted]; v.roles&g.roles != 0 {
			g.takers = append(g.takers, taker{v.profile.At[0], int32(g.unlisted), int32(v.seatsIn(g))})
			return true
		}
	}
	return false
}

// seatsIn returns the most seats of a group that a voter who takes any could fill.
func (v *voter) seatsIn(g *roleGroup) (seats int) {
	for _, roles := range v.playersRoles {
		if roles&g.roles != 0 {
			seats++
		}
	}
	return max(1, min(seats, g.seats))
}

// reviewRoles brings a voter's roles up to date.
func (v *voter) reviewRoles(r *Rules, now time.Duration) {
	v.roles, v.playersRoles = r.rolesOf(&v.Party, now), v.playersRoles[:0]
	for i := 0; v.size > 1 && i < v.size; i++ {
		v.playersRoles = append(v.playersRoles, r.Lineup.Roles.Takes(now, &v.Party, i))
	}
}

// A taker is a voter that would take some role.
type taker struct {
	number       float64 // under the first Near rule
	place, seats int32   // its place is on the roll
}

// rolesFillable reports whether the anchor at some place on a roll might find takers
// enough for each group of roles.
func (f *finder) rolesFillable(place int) bool {
	r := &f.rules.Lineup
	if r.Roles == nil || r.MinPlayers > 0 {
		return true
	}
	anchor := f.searched[place]
	anchor.missingRole = 0
	for group := range f.roleGroups {
		g := &f.roleGroups[group]
		need, i := int32(g.needed), 0
		for ; need > 0 && (i < len(g.takers) || f.listTaker(g, place)) && int(g.takers[i].place) >= place; i++ {
			if t := g.takers[i]; anchor.window.Spans[0].Has(t.number) {
				need -= t.seats
			}
		}
		f.work += (i + 1) / 2
		if need > 0 {
			anchor.missingRole, anchor.missingRoleAt = g.roles, f.id
			return false
		}
	}
	return true
}
