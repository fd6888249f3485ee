package lineup

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/caucus/caucus/runoff/rules"
)

// Limits on rules.
const (
	MaxRoles = 32 // in a RoleRule
	MaxSides = 32 // in Rules.TeamSizes
)

// Admit returns why p could never be seated under these rules, or nil.
// Every other function assumes that its parties were admitted.
func (r *Rules) Admit(p *rules.Party) error {
	switch size := len(p.Players); {
	case size == 0:
		return errors.New("a party needs at least one player")
	case size > r.LargestTeam():
		return fmt.Errorf("a party of %d does not fit on a team of %d", size, r.LargestTeam())
	case r.MaxParty > 0 && size > r.MaxParty:
		return fmt.Errorf("a party of %d is over this queue's limit of %d", size, r.MaxParty)
	case p.EmptySeats < 0 || p.EmptySeats > 0 && p.Seats() != r.LargestTeam():
		return errors.New("a party that keeps seats empty must take a whole team")
	case r.sided() && r.sidesFor(p) == 0:
		return fmt.Errorf("a party of %d fits on none of the sides that it will play", size)
	}
	for i := range p.Players {
		if err := r.admitPlayer(&p.Players[i]); err != nil {
			return fmt.Errorf("player %q: %w", p.Players[i].ID, err)
		}
	}
	if r.Roles != nil && r.Roles.FillAfter == 0 && (len(p.Players) > 1 || r.Roles.Quotas != nil) {
		if err := r.admitRoles(p); err != nil {
			return err
		}
	}
	return r.Set.Admit(p)
}

func (r *Rules) admitPlayer(p *rules.Player) error {
	traits := p.Stated()
	unknown := func(role int) bool { return role < 0 || role >= len(r.Roles.Roles) }
	switch {
	case math.IsNaN(p.Skill) || math.Abs(p.Skill) > rules.MaxNumber:
		return fmt.Errorf("skill %g is not between -%g and %g", p.Skill, rules.MaxNumber, rules.MaxNumber)
	case traits.League < 0 || traits.League > rules.MaxLeague:
		return fmt.Errorf("league %d is not between 0 and %d", traits.League, rules.MaxLeague)
	case len(traits.Roles) > MaxRoles:
		return fmt.Errorf("a list of %d roles is over the limit of %d", len(traits.Roles), MaxRoles)
	case r.Roles != nil && slices.ContainsFunc(traits.Roles, unknown):
		return errors.New("a role is not one of the queue's")
	}
	return nil
}

// admitRoles returns an error unless some team that p will play on has roles for it.
func (r *Rules) admitRoles(p *rules.Party) error {
	var teams []string
	for n := range max(1, len(r.TeamSizes)) {
		if r.sided() && !r.sidesFor(p).has(n) {
			continue
		}
		if _, fits := r.SeatOn(p.Arrived, p, n, nil); fits {
			return nil
		}
		var seats []string
		for i, role := range r.Roles.Roles {
			if q := r.Roles.Quota(n, i); q.Least > 0 && q.Least < q.Most {
				seats = append(seats, fmt.Sprintf("%d to %d %s", q.Least, q.Most, role.Name))
			} else if q.Most > 0 {
				seats = append(seats, fmt.Sprintf("%d %s", q.Most, role.Name))
			}
		}
		teams = append(teams, strings.Join(seats, ", "))
	}
	return fmt.Errorf("the party's roles do not fit on a team of %s", strings.Join(slices.Compact(teams), ", or of "))
}
