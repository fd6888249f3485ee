package model

import (
	"github.com/caucus/caucus/internal/codec"
	"github.com/caucus/caucus/registry/api"
)

// An Attribute is something that a player states, such as their platform. Its
// value may be a list, as [api.AnyOf] makes.
type Attribute struct{ Name, Value string }

// CodeAttribute is how one is stored.
func CodeAttribute(c *codec.Codec, a *Attribute) {
	codec.Text(c, &a.Name)
	codec.Text(c, &a.Value)
}

// ByName puts attributes in the form of the wire. It returns nil for none.
func ByName(attributes []Attribute) api.Attributes {
	if len(attributes) == 0 {
		return nil
	}
	named := make(api.Attributes, len(attributes))
	for _, a := range attributes {
		named[a.Name] = a.Value
	}
	return named
}
