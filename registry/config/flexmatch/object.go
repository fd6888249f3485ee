package flexmatch

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/caucus/caucus/internal/text"
)

// An object is one of a rule set's JSON objects. It knows which of its members have been taken.
type object struct {
	set     *ruleSet
	part    string
	members []*member
	byKey   map[string]*member // folded
	lost    bool               // a note has named the whole of it
}

type member struct {
	key             string
	value           hujson.Value
	taken, repeated bool
}

// parse allows comments, which the rule sets in AWS's own guide have.
func parse(data []byte) (hujson.Value, error) {
	value, err := hujson.Parse(append(data[:len(data):len(data)], '\n'))
	if err != nil {
		return value, fmt.Errorf("it is not JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return value, nil
}

func (s *ruleSet) object(part string, value hujson.Value) *object {
	o := &object{set: s, part: part, byKey: map[string]*member{}}
	source, ok := value.Value.(*hujson.Object)
	if !ok {
		o.refuse("", "must be an object, in braces")
		return o
	}
	for _, m := range source.Members {
		key := m.Name.Value.(hujson.Literal).String()
		if first := o.byKey[text.Fold(key)]; first != nil {
			first.value, first.repeated = m.Value, true
			continue
		}
		o.members = append(o.members, &member{key: key, value: m.Value})
		o.byKey[text.Fold(key)] = o.members[len(o.members)-1]
	}
	o.take("description")
	s.objects = append(s.objects, o)
	return o
}

func (o *object) partOf(key string) string { return strings.Trim(o.part+"."+key, ".") }

func (o *object) refuse(key, format string, args ...any) {
	const most = 20
	if len(o.set.faults) < most {
		o.set.faults = append(o.set.faults, fmt.Errorf("%s", strings.TrimSpace(o.partOf(key)+" "+fmt.Sprintf(format, args...))))
	}
}

func (o *object) lose(format string, args ...any) {
	o.lost = true
	o.set.note(Lost, o.part, format, args...)
}

func (o *object) has(key string) bool { return o.byKey[text.Fold(key)] != nil }

// take returns nil for a member that is missing or null.
func (o *object) take(key string) hujson.ValueTrimmed {
	m := o.byKey[text.Fold(key)]
	if m == nil {
		return nil
	}
	if m.taken = true; m.value.Value.Kind() == 'n' {
		return nil
	}
	return m.value.Value
}

// text takes a string or a number, which may be alone in a list. It is "" if there is none.
func (o *object) text(key string) string {
	value := o.take(key)
	if list, ok := value.(*hujson.Array); ok && len(list.Elements) == 1 {
		value = list.Elements[0].Value
	}
	literal, ok := value.(hujson.Literal)
	if !ok && value != nil || len(literal) > maxText {
		o.refuse(key, "must be one number, or one string of up to %d bytes", maxText)
		return ""
	}
	return text.Normal(literal.String())
}

// word is text for FlexMatch's own vocabulary, in lower case.
func (o *object) word(key string) string { return strings.ToLower(o.text(key)) }

func (o *object) number(key string) (n float64, given bool) {
	written := o.text(key)
	if written == "" {
		return 0, false
	}
	n, err := strconv.ParseFloat(written, 64)
	if err != nil || !(math.Abs(n) <= 1e9) {
		o.refuse(key, "must be a number within a billion of 0, and is %q", written)
		return 0, false
	}
	return n, true
}

// count returns otherwise if the key is missing, unless that is negative: then the key is required.
func (o *object) count(key string, otherwise int) int {
	n, given := o.number(key)
	if !given {
		n = float64(otherwise)
	}
	if n < 0 || n > maxListed || n != math.Trunc(n) {
		o.refuse(key, "needs a whole number from 0 to %d", maxListed)
		return 1
	}
	return int(n)
}

// list takes a list of objects. Each is known by its name if it has one, and else by its place.
func (o *object) list(key string) (objects []*object) {
	value := o.take(key)
	list, ok := value.(*hujson.Array)
	if !ok || len(list.Elements) > maxListed {
		if value != nil {
			o.refuse(key, "must be a list of at most %d, in brackets", maxListed)
		}
		return nil
	}
	for i, element := range list.Elements {
		entry := o.set.object(fmt.Sprintf("%s[%d]", o.partOf(key), i), element)
		if name := entry.text("name"); name != "" {
			entry.part = fmt.Sprintf("%s[%s]", o.partOf(key), name)
		}
		objects = append(objects, entry)
	}
	return objects
}
