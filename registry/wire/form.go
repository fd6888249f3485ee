package wire

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
)

// mostWhole is where a float64 begins to skip whole numbers.
const mostWhole = 1<<53 - 1

// A Form is what a type and its tags allow of a JSON value.
type Form struct {
	Min, Max float64
	Choices  int // for attributes
	spelling spelling
	Entry    *Form   // of a list
	Fields   []*Form // of an object; of two with one name, the first is used
	Required []*Form // those of its fields that may not be left out

	// These are set if the value is a field.
	Name  string
	index []int
}

// A spelling says what becomes of a text, or of each in a list.
type spelling int

const (
	exact  spelling = iota // an id, a key or a secret, which is opaque
	normal                 // a value that people type, which gets its [text.Normal] form
	// An id in such a list counts both as it is and trimmed. Either may be a
	// player's, and to name one who does not exist does no harm.
	alsoTrimmed
)

// spellings goes by a field's name, which means one thing in every message.
var spellings = map[string]spelling{
	"version": normal, "queue": normal, "also": normal, "datacenter": normal, "host": normal, "kind": normal,
	"role": normal, "roles": normal, "cross_play": normal, "accept": normal,
	"avoid": alsoTrimmed, "friends": alsoTrimmed, "banned": alsoTrimmed,
}

var forms sync.Map // by reflect.Type

// FormOf returns the form of a message's type.
func FormOf(t reflect.Type) *Form {
	form, ok := forms.Load(t)
	if !ok {
		form, _ = forms.LoadOrStore(t, newForm(t, ""))
	}
	return form.(*Form)
}

func newForm(t reflect.Type, tag reflect.StructTag) *Form {
	form := &Form{Min: -mostWhole, Max: mostWhole}
	switch t.Kind() {
	case reflect.Pointer:
		return newForm(t.Elem(), tag)
	case reflect.String:
		form.Max = api.MaxText
	case reflect.Slice:
		form.Max, form.Entry = api.MaxList, newForm(t.Elem(), "")
	case reflect.Struct:
		for field := range t.Fields() {
			inner := newForm(field.Type, field.Tag)
			inner.Name, _, _ = strings.Cut(cmp.Or(field.Tag.Get("json"), strings.ToLower(field.Name)), ",")
			cmp.Or(inner.Entry, inner).spelling = spellings[inner.Name]
			fields := []*Form{inner}
			if field.Anonymous {
				fields = inner.Fields
			}
			for _, f := range fields {
				f.index = slices.Concat(field.Index, f.index)
			}
			form.Fields = append(form.Fields, fields...)
			if field.Tag.Get("required") != "" {
				form.Required = append(form.Required, inner)
			}
		}
	}
	form.Choices, _ = strconv.Atoi(tag.Get("choices"))
	for key, limit := range map[string]*float64{"min": &form.Min, "max": &form.Max} {
		if n, err := strconv.ParseFloat(tag.Get(key), 64); err == nil {
			*limit = n
		}
	}
	return form
}

// Field returns the form of an object's field, or nil.
func (form *Form) Field(key string) *Form {
	for _, f := range form.Fields {
		if len(f.Name) == len(key) && (f.Name == key || strings.EqualFold(f.Name, key)) {
			return f
		}
	}
	if len(key) <= api.MaxText && text.Normal(key) != key {
		return form.Field(text.Normal(key))
	}
	return nil
}
