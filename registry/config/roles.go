package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff/lineup"
)

type roleTable struct {
	Name  setting   `toml:"name"`
	Seats setting   `toml:"seats"`
	Min   setting   `toml:"min"`
	Max   setting   `toml:"max"`
	Teams []setting `toml:"teams"`
}

// roles returns nil for a queue that has none.
func (t queueTable) roles(queue place, rules *lineup.Rules) *lineup.RoleRule {
	if len(t.Roles) == 0 {
		if t.AnyRoleAfter.given {
			queue.faultf("any_role_after", "needs [[queue.role]] tables")
		}
		if t.SameRoles.given {
			queue.faultf("same_roles", "needs [[queue.role]] tables")
		}
		return nil
	}
	rule := &lineup.RoleRule{
		FillAfter:   queue.duration("any_role_after", t.AnyRoleAfter, 0, 0, day),
		UnlikeSides: !queue.flag("same_roles", t.SameRoles.or("true")),
	}
	teams := make([]composition, max(1, len(rules.TeamSizes)))
	for i, at := range queue.tables("role", len(t.Roles), 1, lineup.MaxRoles) {
		t.Roles[i].read(at, rules, rule, teams)
	}
	for n, team := range teams {
		team.check(queue, rules, n)
	}
	if slices.ContainsFunc(t.Roles, func(r roleTable) bool { return r.Min.given || r.Max.given || r.Teams != nil }) {
		for _, team := range teams {
			rule.Quotas = append(rule.Quotas, team.quotas[:len(rule.Roles)])
		}
	}
	return rule
}

// A composition is the roles of one team, as far as they have been read.
type composition struct {
	names    []string
	quotas   [lineup.MaxRoles]lineup.Quota
	flexible bool // some role has a range in place of seats
}

// read adds the role to its teams, and to the rule unless other teams have it already.
func (t roleTable) read(at place, rules *lineup.Rules, rule *lineup.RoleRule, teams []composition) {
	name := at.name("name", t.Name, "")
	flexible := t.Max.given || t.Min.given && !t.Seats.given
	quota := lineup.Quota{Most: at.integer("seats", t.Seats, 1, 1, api.MaxPlayers)}
	if flexible {
		quota.Most = at.integer("max", t.Max, rules.LargestTeam(), 1, api.MaxPlayers)
	}
	quota.Least = at.integer("min", t.Min, 0, 0, quota.Most)
	if t.Seats.given && t.Max.given {
		at.faultf("max", "takes the place of seats, so give only one")
	}

	role := slices.IndexFunc(rule.Roles, func(r lineup.Role) bool { return strings.EqualFold(r.Name, name) })
	if role < 0 || name == "" {
		role, rule.Roles = len(rule.Roles), append(rule.Roles, lineup.Role{Name: name, Seats: quota.Most})
	}
	var earlier []string
	for _, n := range t.teams(at, rules) {
		team := &teams[n]
		earlier, team.names = append(earlier, team.names...), append(team.names, name)
		team.quotas[role] = lineup.Quota{Least: quota.Least, Most: team.quotas[role].Most + quota.Most}
		team.flexible = team.flexible || flexible
	}
	at.unique(name, earlier)
}

// teams returns those that have the role. Without team_sizes, the first stands for all.
func (t roleTable) teams(at place, rules *lineup.Rules) (teams []int) {
	switch {
	case t.Teams != nil && rules.TeamSizes == nil:
		at.faultf("teams", "needs team_sizes")
	case t.Teams != nil && len(t.Teams) == 0:
		at.faultf("teams", "is empty; leave it out to give every team the role")
	case t.Teams != nil:
		for _, team := range t.Teams {
			teams = append(teams, at.integer("teams", team, 0, 0, len(rules.TeamSizes)-1))
		}
		return slices.Compact(slices.Sorted(slices.Values(teams)))
	}
	for n := range max(1, len(rules.TeamSizes)) {
		teams = append(teams, n)
	}
	return teams
}

// check finds a fault if the roles cannot make up team n.
func (c *composition) check(queue place, rules *lineup.Rules, n int) {
	least, most := 0, 0
	for _, q := range c.quotas {
		least, most = least+q.Least, most+q.Most
	}
	size := rules.SizeOf(n)
	key, subject := "team_size", fmt.Sprintf("is %d, but the roles", size)
	if rules.TeamSizes != nil {
		key, subject = "team_sizes", fmt.Sprintf("gives team %d a size of %d, but its roles", n, size)
	}
	switch {
	case !c.flexible && most != size:
		queue.faultf(key, "%s have %d seats", subject, most)
	case most < size:
		queue.faultf(key, "%s allow at most %d players", subject, most)
	case least > size:
		queue.faultf(key, "%s need at least %d players", subject, least)
	}
}
