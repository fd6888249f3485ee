package wire

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/caucus/caucus/registry/api"
)

// A Form is what a type and its tags allow of a JSON value.
type Form struct {
	Min, Max float64
	Choices  int     // for attributes
	Entry    *Form   // of a list
	Fields   []*Form // of an object; of two with one name, the first is used
	Required []*Form // those of its fields that may not be left out

	// These are set if the value is a field.
	Name  string
	index []int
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
	const exact = 1<<53 - 1 // past this, a float64 skips whole numbers
	form := &Form{Min: -exact, Max: exact}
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
	return nil
}
