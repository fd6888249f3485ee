package model

import (
	"slices"

	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff/rules"
)

// AnyValue stands for all of an attribute's [Values].
const AnyValue = "*"

// Values are the only ones that an attribute may have in a queue.
type Values struct {
	Attribute string   // as the config spells it
	Spelled   []string // likewise
	Folded    []string
}

// ValuesOf returns nil for an attribute that may have any value.
func (q *Queue) ValuesOf(attribute string) *Values {
	for i := range q.Values {
		if text.Same(q.Values[i].Attribute, attribute) {
			return &q.Values[i]
		}
	}
	return nil
}

// Plays reports whether the queue has an attribute, and a player may give it the value.
func (q *Queue) Plays(attribute, value string) bool {
	if v := q.ValuesOf(attribute); v != nil {
		return value == "" || value == AnyValue || slices.Contains(v.Folded, text.Fold(value))
	}
	return q.ShareIndex(attribute) >= 0
}

// Refuse names a value that is not allowed.
func (v *Values) Refuse(q *Queue, value string) *api.Error {
	return api.ErrBadRequest.Errorf("queue %s has no %s %.64q; it has %s", q.Name, v.Attribute, value, Listed(v.Spelled)).In("attributes." + v.Attribute)
}

// confine leaves a player only those of their choices that the queue has, and all that it has if they gave none.
func (q *Queue) confine(traits *rules.Traits) *api.Error {
	for i := range q.Values {
		v := &q.Values[i]
		c := &traits.Choices[q.ShareIndex(v.Attribute)]
		first := c.Values[0]
		if first == "" || slices.Contains(c.Values, AnyValue) {
			c.Values = slices.Clone(v.Folded)
		}
		if c.Values = slices.DeleteFunc(c.Values, func(value string) bool { return !slices.Contains(v.Folded, value) }); len(c.Values) == 0 {
			return v.Refuse(q, first)
		}
	}
	return nil
}

// Chosen gives a new server one of each attribute's [Values]: that which is played, or else the first.
// None of it is a player's text, so it is safe in a command.
func (q *Queue) Chosen(played []Attribute) (chosen []Attribute) {
	for _, v := range q.Values {
		i := 0
		if p := slices.IndexFunc(played, func(a Attribute) bool { return a.Name == v.Attribute }); p >= 0 {
			i = max(0, slices.Index(v.Folded, played[p].Value))
		}
		chosen = append(chosen, Attribute{v.Attribute, v.Spelled[i]})
	}
	return chosen
}
