package lineup

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Limits on rules and players.
const (
	MaxRoles  = 32  // in a RoleRule
	MaxAvoid  = 100 // players on one avoid list
	MaxAnyOf  = 64  // values in one list of an attribute
	MaxLeague = 100
	MaxSkill  = 1e9 // either side of zero
)

// Admit returns why p could never be seated under these rules, or nil.
// Every other function assumes that its parties were admitted.
func (r *Rules) Admit(p *Party) error {
	switch size := len(p.Players); {
	case size == 0:
		return errors.New("a party needs at least one player")
	case size > r.TeamSize:
		return fmt.Errorf("a party of %d does not fit on a team of %d", size, r.TeamSize)
	}
	for i := range p.Players {
		if err := r.admitPlayer(&p.Players[i]); err != nil {
			return fmt.Errorf("player %q: %w", p.Players[i].ID, err)
		}
	}
	if len(p.Players) == 1 {
		return nil
	}
	for i, name := range r.Attributes {
		if !agreeOn(i, p, p) {
			return fmt.Errorf("the party's players differ in %s, and not all of them allow cross-play", name)
		}
	}
	if p.avoids(p) {
		return errors.New("a player is on the avoid list of their own party")
	}
	if r.Roles != nil && r.Roles.FillAfter == 0 {
		return r.Roles.admit(p)
	}
	return nil
}

func (r *Rules) admitPlayer(p *Player) error {
	traits := p.traits()
	for i, name := range r.Attributes {
		if n := len(p.anyOf(i)); n > MaxAnyOf {
			return fmt.Errorf("a list of %d values of %s is over the limit of %d", n, name, MaxAnyOf)
		}
	}
	unknown := func(role int) bool { return role < 0 || role >= len(r.Roles.Roles) }
	switch {
	case math.IsNaN(p.Skill) || math.Abs(p.Skill) > MaxSkill:
		return fmt.Errorf("skill %g is not between -%g and %g", p.Skill, MaxSkill, MaxSkill)
	case traits.League < 0 || traits.League > MaxLeague:
		return fmt.Errorf("league %d is not between 0 and %d", traits.League, MaxLeague)
	case len(traits.Avoid) > MaxAvoid:
		return fmt.Errorf("an avoid list of %d is over the limit of %d", len(traits.Avoid), MaxAvoid)
	case len(traits.Roles) > MaxRoles:
		return fmt.Errorf("a list of %d roles is over the limit of %d", len(traits.Roles), MaxRoles)
	case r.Roles != nil && slices.ContainsFunc(traits.Roles, unknown):
		return errors.New("a role is not one of the queue's")
	}
	return nil
}

func (r *RoleRule) admit(p *Party) error {
	var team roleSeating
	team.reset(r, 1)
	for i := range p.Players {
		if !team.seat(r.taker(&p.Players[i], false).allowed) {
			seats := make([]string, len(r.Roles))
			for i, role := range r.Roles {
				seats[i] = fmt.Sprintf("%d %s", role.Seats, role.Name)
			}
			return fmt.Errorf("the party's roles do not fit on a team of %s", strings.Join(seats, ", "))
		}
	}
	return nil
}

// CouldMeet reports whether a long enough wait would let anchor accept p.
func (r *Rules) CouldMeet(anchor, p *Party) bool {
	if s := r.Skill; s != nil && math.Abs(anchor.Skill()-p.Skill()) > max(s.Range, s.MaxRange) {
		return false
	}
	if l := r.Leagues; l != nil && distance(anchor.League(), p.League()) > max(l.Reach, l.MaxReach) {
		return false
	}
	return r.Compatible(anchor, p)
}

func distance(a, b int) int { return max(a-b, b-a) }
