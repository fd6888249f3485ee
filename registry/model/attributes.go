package model

import "github.com/caucus/caucus/registry/api"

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
