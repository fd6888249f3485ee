package api_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff/lineup"
)

var update = flag.Bool("update", false, "rewrite the schemas")

const schemas = "../../schemas"

// messages names the schema of each type that is sent whole.
var messages = map[string]any{
	"registration": api.Registration{}, "cancellation": api.Cancellation{}, "ticket": api.Ticket{}, "refusal": api.Refusal{},
	"allocation": api.Allocation{}, "capacity": api.Capacity{}, "confirmation": api.Confirmation{}, "verdict": api.Verdict{}, "scale": api.Scale{},
	"status": api.Status{}, "datacenters": api.Datacenters{}, "announcement": api.Announcement{},
	"drain-request": api.DrainRequest{}, "drains": api.Drains{}, "inquiry": api.Inquiry{}, "explanations": api.Explanations{},
	"report": api.Report{}, "update": api.Update{}, "orders": api.Orders{}, "ranking": api.Ranking{},
	"result": api.Result{}, "receipt": api.Receipt{}, "rating-query": api.RatingQuery{}, "rating-cursor": api.RatingCursor{},
	"ratings": api.Ratings{}, "import": api.Import{},
}

func TestTheSchemasAreUpToDate(t *testing.T) {
	r := &jsonschema.Reflector{Anonymous: true, ExpandedStruct: true, AllowAdditionalProperties: true, Mapper: customForm}
	if err := r.AddGoComments(reflect.TypeFor[api.Ticket]().PkgPath(), ".", jsonschema.WithFullComment()); err != nil {
		t.Fatal(err)
	}
	link := regexp.MustCompile(`\[(\w[\w.]*[a-z])\]`)
	for name, comment := range r.CommentMap {
		r.CommentMap[name] = link.ReplaceAllString(strings.Join(strings.Fields(comment), " "), "$1")
	}
	for _, name := range slices.Sorted(maps.Keys(messages)) {
		schema := r.Reflect(messages[name])
		schema.Title = reflect.TypeOf(messages[name]).Name()
		constrain(schema.Title, schema)
		for kind, part := range schema.Definitions {
			constrain(kind, part)
		}
		want, err := json.MarshalIndent(schema, "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		path, want := filepath.Join(schemas, name+".json"), append(want, '\n')
		if *update {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		} else if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Errorf("%s is out of date; run: go test ./registry/api -run UpToDate -update", path)
		}
	}
}

// customForm is for the types whose JSON is not what their Go type suggests.
func customForm(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[api.Attributes]():
		return &jsonschema.Schema{Type: "object", AdditionalProperties: anyType("string", "number", "boolean")}
	case reflect.TypeFor[api.Coordinate]():
		return anyType("number", "null")
	case reflect.TypeFor[api.State]():
		return &jsonschema.Schema{Enum: []any{api.Queued, api.Matched, api.Cancelled, api.Expired, api.Failed}}
	}
	return nil
}

// constrain adds what the registry asks of a request beyond its types.
func constrain(kind string, s *jsonschema.Schema) {
	switch kind {
	case "Registration":
		s.Required, s.AnyOf = nil, anyFields("pings", "party") // a pass can give the player and the version
	case "Confirmation":
		s.AnyOf = anyFields("address", "refused")
	case "DrainRequest":
		s.OneOf = anyFields("datacenter", "queue", "version")
	case "Capacity":
		s.Required = []string{"versions"} // the subject names the datacenter
	case "Member", "Cancellation":
	default:
		return
	}
	for name, field := range s.Properties.FromOldest() {
		switch {
		case name == "pings":
			field.AdditionalProperties = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{between(&jsonschema.Schema{Type: "number"}, 0, api.MaxPing), {Type: "null"}}}
		case name == "skill":
			between(field, -api.MaxSkill, api.MaxSkill)
		case name == "wait":
			between(field, 0, api.MaxWait.Seconds())
		case slices.Contains([]string{"player", "version", "ticket", "accept"}, name):
			field.MaxLength = new(uint64(api.MaxText))
		case name == "party":
			field.MaxItems = new(uint64(api.MaxPlayers))
		case name == "avoid":
			field.MaxItems, field.Items.MaxLength = new(uint64(lineup.MaxAvoid)), new(uint64(api.MaxText))
		case field.Type == "array" && field.Items.Type == "string":
			field.MaxItems, field.Items.MaxLength = new(uint64(api.MaxList)), new(uint64(api.MaxText))
		}
	}
}

func between(s *jsonschema.Schema, least, most float64) *jsonschema.Schema {
	s.Minimum, s.Maximum = json.Number(strconv.FormatFloat(least, 'f', -1, 64)), json.Number(strconv.FormatFloat(most, 'f', -1, 64))
	return s
}

func anyType(types ...string) *jsonschema.Schema {
	s := new(jsonschema.Schema)
	for _, name := range types {
		s.AnyOf = append(s.AnyOf, &jsonschema.Schema{Type: name})
	}
	return s
}

func anyFields(names ...string) (choices []*jsonschema.Schema) {
	for _, name := range names {
		choices = append(choices, &jsonschema.Schema{Required: []string{name}})
	}
	return choices
}
