package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/caucus/caucus/internal/decimal"
	"github.com/caucus/caucus/internal/text"
)

// Attributes are a studio's own facts about a server or a player. In JSON a
// value is text, a number or a boolean. A player may instead give a list, made by [AnyOf].
type Attributes map[string]string

// HiddenPrefix begins the name of an attribute that a queue lists as hidden. Only a backend or a pass can state one.
const HiddenPrefix = "hidden."

// MaxHidden is the most hidden attributes in a pass.
const MaxHidden = 8

// With returns the attributes with others in place of any that have their names, however those are typed.
func (a Attributes) With(others Attributes) Attributes {
	if len(others) == 0 {
		return a
	}
	merged, taken := maps.Clone(others), make(map[string]bool, len(others))
	for name := range others {
		taken[text.Fold(name)] = true
	}
	for name, value := range a {
		if !taken[text.Fold(name)] {
			merged[name] = value
		}
	}
	return merged
}

// listSeparator is in no valid text.
const listSeparator = "\xff"

// AnyOf returns an attribute's value for a player who accepts any of several.
// In JSON it is a list.
func AnyOf(first string, others ...string) string {
	if len(others) == 0 {
		return first
	}
	return first + listSeparator + strings.Join(others, listSeparator)
}

// Choices undoes [AnyOf]. A plain value is its own only choice.
func Choices(value string) []string { return strings.Split(value, listSeparator) }

// MarshalJSON writes what [AnyOf] made as a list.
func (a Attributes) MarshalJSON() ([]byte, error) {
	if a == nil {
		return []byte("null"), nil
	}
	data := append(make([]byte, 0, 64), '{')
	for i, name := range slices.Sorted(maps.Keys(a)) {
		if i > 0 {
			data = append(data, ',')
		}
		data = append(appendText(data, name), ':')
		if value := a[name]; strings.Contains(value, listSeparator) {
			list, _ := json.Marshal(Choices(value)) // text always encodes
			data = append(data, list...)
		} else {
			data = appendText(data, value)
		}
	}
	return append(data, '}'), nil
}

func appendText(data []byte, value string) []byte {
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\<>&`, r) }) {
		escaped, _ := json.Marshal(value)
		return append(data, escaped...)
	}
	return append(append(append(data, '"'), value...), '"')
}

// UnmarshalJSON gives a number one spelling, so 3.0 is "3". A null counts as left out.
func (a *Attributes) UnmarshalJSON(data []byte) error {
	var values map[string]*attribute
	if err := json.Unmarshal(data, &values); err != nil {
		return err
	}
	*a = make(Attributes, len(values))
	for name, value := range values {
		if value != nil {
			(*a)[name] = string(*value)
		}
	}
	return nil
}

type attribute string

func (a *attribute) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '[':
		var list []attribute
		if err := json.Unmarshal(data, &list); err != nil || len(list) == 0 {
			return cmp.Or(err, errors.New("an attribute's list is empty"))
		}
		*a = list[0]
		for _, choice := range list[1:] {
			*a += listSeparator + choice
		}
	case '"', '{', 'n':
		return json.Unmarshal(data, (*string)(a))
	case 't', 'f':
		*a = attribute(data)
	default:
		*a = attribute(decimal.Plain(string(data)))
	}
	return nil
}
