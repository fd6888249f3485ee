package registry

import (
	"slices"
	"strings"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff/lineup"
)

// A queue is a [Queue] at work.
type queue struct {
	*Queue
	pools   map[string]*pool // by version
	waiting int              // players
	running *running         // nil unless it has running servers
	tally   queueTally
}

// queue returns nil unless this shard has the queue.
func (r *Registry) queue(name string) *queue {
	for _, q := range r.queues {
		if len(q.Name) == len(name) && strings.EqualFold(q.Name, name) {
			return q
		}
	}
	return nil
}

// admit readies a ticket for this queue's rules, or says why it could never play.
func (q *Queue) admit(t *ticket, config *Config) *api.Error {
	for i := range t.Players {
		traits, err := q.traits(t.member(i).Wishes)
		if err != nil {
			return err
		}
		t.Players[i].Traits = traits
	}
	if err := q.Rules.Lineup.Admit(&t.Party); err != nil {
		return api.ErrBadRequest.Errorf("%v", err).In("party")
	}

	nearest, ping := t.Pings.Best()
	limit := q.Rules.MaxPing.Milliseconds()
	switch {
	case ping <= q.Rules.MaxPing:
		return nil
	case len(t.Players) > 1:
		return api.ErrNoDatacenter.Errorf("no datacenter is within max_ping (%v ms) of every member", limit).In("party")
	case ping == datacenter.Unreachable:
		return api.ErrNoDatacenter.Errorf("none is to a known datacenter within max_ping (%v ms); the config has %s",
			limit, listed(config.Directory.Names())).In("pings")
	}
	return api.ErrNoDatacenter.Errorf("the best is %v ms, to %s, but max_ping is %v ms",
		ping.Milliseconds(), config.Directory.Name(nearest), limit).In("pings")
}

// traits translates wishes into the terms of this queue's rules, and drops
// those that it has no rule for.
func (q *Queue) traits(w *Wishes) (*lineup.Traits, *api.Error) {
	if w == nil {
		return nil, nil
	}
	rules := &q.Rules.Lineup
	traits := &lineup.Traits{Avoid: w.Avoid, League: w.League}
	for _, name := range rules.Attributes {
		if w.attribute(name) == "" && q.Running == nil {
			if stray := w.strayAttribute(rules.Attributes); stray != "" {
				return nil, api.ErrBadRequest.Errorf("has %q, which queue %s does not use, and lacks %q, which it does", stray, q.Name, name).In("attributes")
			}
		}
		crossPlay := slices.ContainsFunc(w.CrossPlay, func(other string) bool { return strings.EqualFold(other, name) })
		traits.Attributes = append(traits.Attributes, lineup.Attribute{Value: strings.ToLower(w.attribute(name)), CrossPlay: crossPlay})
	}
	if rules.Roles == nil {
		return traits, nil
	}
	for _, name := range w.Roles {
		role := slices.IndexFunc(rules.Roles.Roles, func(role lineup.Role) bool { return strings.EqualFold(role.Name, name) })
		if role < 0 {
			return nil, api.ErrBadRequest.Errorf("queue %s has no role %q; it has %s", q.Name, name, listed(roleNames(rules.Roles))).In("roles")
		}
		if !slices.Contains(traits.Roles, role) {
			traits.Roles = append(traits.Roles, role)
		}
	}
	return traits, nil
}

func (w *Wishes) attribute(name string) string {
	for _, a := range w.Attributes {
		if strings.EqualFold(a.Name, name) {
			return a.Value
		}
	}
	return ""
}

// strayAttribute returns one that is not among the known, and so may be misspelt.
func (w *Wishes) strayAttribute(known []string) string {
	for _, a := range w.Attributes {
		if !slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, a.Name) }) {
			return a.Name
		}
	}
	return ""
}

func roleNames(rule *lineup.RoleRule) []string {
	names := make([]string, len(rule.Roles))
	for i, role := range rule.Roles {
		names[i] = role.Name
	}
	return names
}
