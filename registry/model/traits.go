package model

import (
	"cmp"
	"slices"

	"github.com/caucus/caucus/fleet/running/seats"
	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff/lineup"
)

// Traits translates details into the terms of a queue's rules, and drops
// those that it has no rule for.
func Traits(q *Queue, w *Details) (*lineup.Traits, *api.Error) {
	if w == nil && q.Values == nil {
		return nil, nil
	}
	traits, err := statedTraits(q, cmp.Or(w, new(Details)))
	if err == nil && q.Values != nil {
		err = q.confine(traits)
	}
	return traits, err
}

func statedTraits(q *Queue, w *Details) (*lineup.Traits, *api.Error) {
	rules := &q.Rules.Lineup
	traits := &lineup.Traits{Avoid: w.Avoid, League: w.League}
	for i, name := range rules.Attributes {
		if w.attribute(name) == "" && q.Running == nil {
			if stray := w.strayAttribute(rules.Attributes); stray != "" {
				return nil, api.ErrBadRequest.Errorf("has %q, which queue %s does not use, and lacks %q, which it does", stray, q.Name, name).In("attributes")
			}
		}
		crossPlay := slices.ContainsFunc(w.CrossPlay, func(other string) bool { return text.Same(other, name) })
		choices := api.Choices(w.attribute(name))
		for j := range choices {
			choices[j] = text.Fold(choices[j])
		}
		traits.Attributes = append(traits.Attributes, lineup.Attribute{Value: choices[0], CrossPlay: crossPlay})
		if len(choices) > 1 {
			if traits.AnyOf == nil {
				traits.AnyOf = make([][]string, len(rules.Attributes))
			}
			traits.AnyOf[i] = choices
		}
	}
	if rules.Roles == nil {
		return traits, nil
	}
	for _, name := range w.Roles {
		role := q.RoleIndex(name)
		if role == seats.NoRole {
			return nil, api.ErrBadRequest.Errorf("queue %s has no role %q; it has %s", q.Name, name, RoleNames(rules.Roles)).In("roles")
		}
		if !slices.Contains(traits.Roles, role) {
			traits.Roles = append(traits.Roles, role)
		}
	}
	return traits, nil
}

func (w *Details) attribute(name string) string {
	for _, a := range w.Attributes {
		if text.Same(a.Name, name) {
			return a.Value
		}
	}
	return ""
}

// strayAttribute returns one that is not among the known, and so may be misspelt.
func (w *Details) strayAttribute(known []string) string {
	for _, a := range w.Attributes {
		if !slices.ContainsFunc(known, func(name string) bool { return text.Same(name, a.Name) }) {
			return a.Name
		}
	}
	return ""
}
