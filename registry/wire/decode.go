// Package wire decodes and checks requests. Each has one decoder, so that it
// means the same by every route: from a backend, through the gate, in a trace
// or in a file. The package holds no state.
//
// A request's fields and limits are those of its type in package api. Beside
// its json tag, a field may have these, from which the schemas are made too:
//
//	min, max  a number's range; max also bounds a text's bytes or a list's entries
//	choices   the most values that an attribute may have in a list; without it, no list
//	required  the text may not be left out or empty
//
// Without a max, [api.MaxText] and [api.MaxList] apply. Keys may be in any letter
// case, a null counts as left out, and unknown fields are ignored, so that a newer
// client can use an older registry. Values that people type, such as versions, come
// out in their [text.Normal] form. Ids come out exact.
//
// A byte order mark is skipped, and text must be UTF-8. An entry of a list cannot be null. A ping or an attribute
// that is given twice, with different values, is refused. A limit in bytes binds a text's normal form too. A party
// that has two ids which differ only in that form is refused, and in avoid, friends and banned such an id names both
// players, and counts as two entries.
package wire

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// Decode reads a request into message, a pointer to one of package api's types,
// and calls its Check method if it has one. A field that is left out keeps its value.
func Decode[T any](data []byte, message *T) *api.Error {
	return new(decoder).decode(data, api.MaxRequest, reflect.ValueOf(message))
}

// A decoder fills in a Go value from a scanner, by the value's [Form].
type decoder struct {
	scanner
	datacenters *datacenter.Directory // to number pings by
	ignored     []string              // sorted: datacenters that are not among those, or were not measured
	file        *File                 // nil unless the request is in one
}

func (d *decoder) decode(data []byte, limit int, message reflect.Value) *api.Error {
	if err := checkSize(data, limit); err != nil {
		return err
	}
	d.scanner = newScanner(data)
	d.object(message.Elem(), FormOf(message.Type()))
	err := d.finish()
	if checked, ok := message.Interface().(interface{ Check() *api.Error }); ok && err == nil {
		return checked.Check()
	}
	return err
}

func checkSize(data []byte, limit int) *api.Error {
	if len(data) > limit {
		return api.ErrBadRequest.Errorf("the request is %d bytes; the limit is %d", len(data), limit).In("body")
	}
	return nil
}

func (d *decoder) object(v reflect.Value, form *Form) {
	for key := range d.fields() {
		switch f := form.Field(key); {
		case f == nil:
			d.file.ignore(key)
			d.skip()
		case d.file != nil && d.file.Exported:
			d.exported(v.FieldByIndex(f.index), f)
		default:
			d.value(v.FieldByIndex(f.index), f)
		}
	}
	for _, f := range form.Required {
		if d.fault == "" && v.FieldByIndex(f.index).IsZero() {
			d.failf("is required")
			d.path = "." + f.Name
		}
	}
}

func (d *decoder) value(v reflect.Value, form *Form) {
	if v.Kind() == reflect.String {
		if form.spelling == normal {
			v.SetString(d.keepNormal(d.quoted(), int(form.Max)))
		} else {
			v.SetString(d.keep(d.quoted(), int(form.Max)))
		}
		return
	}
	switch p := v.Addr().Interface().(type) {
	case *bool:
		*p = d.boolean()
	case *float64:
		*p = d.number(form.Min, form.Max)
	case *int, *int64:
		n := d.number(form.Min, form.Max)
		v.SetInt(int64(n))
		if n != math.Trunc(n) {
			d.failf("must be a whole number, not %v", n)
		}
	case *uint64:
		*p = d.counter()
	case *json.RawMessage:
		*p = d.data()
	case *api.Coordinate:
		*p = api.Coordinate(d.coordinate())
	case *datacenter.Pings:
		*p = d.numberedPings()
	case *map[string]float64:
		*p = d.namedPings()
	case *[]member: // whose room is reused
		*p = (*p)[:0]
		for i := range d.items(int(form.Max)) {
			*p = append(*p, member{})
			d.object(v.Index(i), form.Entry)
		}
	case *[]model.Attribute:
		*p = d.attributes(form.Choices)
	case *api.Attributes:
		*p = api.Attributes{}
		for _, a := range d.attributes(form.Choices) {
			(*p)[a.Name] = a.Value
		}
	default:
		d.container(v, form)
	}
}

func (d *decoder) container(v reflect.Value, form *Form) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(v.Elem(), form)
	case reflect.Slice:
		v.SetZero()
		for i := range d.items(int(form.Max)) {
			v.Grow(1)
			v.SetLen(i + 1)
			d.value(v.Index(i), form.Entry)
		}
		if v.IsNil() { // an empty list is not one that is left out
			v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		}
		if form.Entry.spelling == alsoTrimmed {
			d.addTrimmed(v.Addr().Interface().(*[]string), int(form.Max))
		}
	default:
		d.object(v, form)
	}
}

func (d *decoder) addTrimmed(ids *[]string, limit int) {
	for _, id := range *ids {
		if trimmed := text.Trim(id); trimmed != id && !slices.Contains(*ids, trimmed) {
			*ids = append(*ids, trimmed)
		}
	}
	if len(*ids) > limit {
		d.failf("has more than %d entries, since an id with spaces around it counts both with them and without", limit)
	}
}
