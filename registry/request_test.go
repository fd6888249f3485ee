package registry_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/caucus/caucus/datacenter"
	typed "github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/wire"
)

var builtin = config.Builtin()

func parse(text string) (model.Request, *api.Error) {
	return wire.Registration(builtin, builtin.Queues[0], []byte(text))
}

const cleanRegistration = `{"player":"ada","version":"1","skill":1500,"pings":{"oregon":31,"salt-lake":18.5}}`

var untidyRegistrations = []string{
	"\uFEFF" + cleanRegistration,
	"\r\n" + strings.ReplaceAll(cleanRegistration, ",", " ,\r\n\t") + "\r\n\r\n",
	`{"Player":"ada","VERSION":"1","Skill":1.5e3,"Pings":{"Oregon":31.0,"SALT-LAKE":18.50}}`,
	`{"pings":{"salt-lake":18.5,"tokyo":null,"oregon":31},"skill":1500,"version":"1","player":"\u0061da","ticket":null,"party":null}`,
	`{"player":"ada","version":"1","skill":1500,"pings":{"oregon":31,"salt-lake":18.5,"sydney":9999},"from":{"the":["future"]},"party":[]}`,
	`{"version":"1","party":[{"player":"ada","skill":1500,"pings":{"oregon":31,"salt-lake":18.5}}]}`,
}

func TestARegistrationMeansTheSameHoweverItIsWritten(t *testing.T) {
	want, _ := parse(cleanRegistration)
	if pings := want.Members[0].Pings; pings[0] != 310 || pings[2] != 185 || pings[1] != datacenter.Unreachable {
		t.Fatalf("the pings are %v", pings)
	}
	for _, text := range untidyRegistrations {
		if got, err := parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
}

var badRegistrations = []struct{ text, field, says string }{
	{``, "body", "malformed JSON"},
	{`{"player":"ada",`, "body", "malformed JSON at byte 16"},
	{`{"player":"ada",}`, "body", "malformed JSON"},
	{`{'player':'ada'}`, "body", "malformed JSON at byte 2"},
	{cleanRegistration + `x`, "body", "malformed JSON"},
	{`{"player":"ada","version":"1","pings":{"oregon":031}}`, "body", "malformed JSON"},
	{`{"player":"ada","version":"1","pings":{"oregon":NaN}}`, "body", "malformed JSON"},
	{"{\"player\":\"a\nda\",\"version\":\"1\",\"pings\":{\"oregon\":1}}", "body", "malformed JSON"},
	{"{\"player\":\"ada\",\"version\":\"1\",\"pings\":{\"oregon\n\":1}}", "body", "malformed JSON"},
	{`[]`, "body", "must be a JSON object"},
	{`null`, "body", "must be a JSON object"},
	{`{"player":7}`, "player", "must be a string"},
	{`{"player":"ada","version":1.4}`, "version", "must be a string"},
	{`{"player":"ada","pings":[31]}`, "pings", "must be a JSON object"},
	{`{"player":"ada","pings":{"oregon":"31"}}`, "pings.oregon", "must be a number"},
	{`{"player":"ada","pings":{"oregon":-0.5}}`, "pings.oregon", "from 0 to 10000, not -0.5"},
	{`{"player":"ada","pings":{"mars":1e999}}`, "pings.mars", "from 0 to 10000"},
	{`{"player":"ada","pings":{"oregon":31,"Oregon":200}}`, "pings.Oregon", "twice"},
	{`{"player":"ada","version":"1","pings":{}}`, "pings", "is required"},
	{`{"player":"ada","pings":{"oregon":31}}`, "version", "is required"},
	{`{"version":"1","pings":{"oregon":31}}`, "player", "is required"},
	{`{"wait":31}`, "wait", "from 0 to 30"},
	{`{"skill":1e10}`, "skill", "must be from"},
	{`{"roles":"tank"}`, "roles", "must be a list"},
	{`{"party":[{"player":"ada"},{"pings":{"oregon":true}}]}`, "party[1].pings.oregon", "must be a number"},
	{`{"party":[null]}`, "party[0]", "must be a JSON object"},
	{`{"player":"ada","party":[{"player":"bo"}]}`, "party", "not both"},
	{"{\"player\":\"\xff\"}", "player", "UTF-8"},
	{`{"player":"` + strings.Repeat("é", 65) + `"}`, "player", "130 bytes long; the limit is 128"},
	{`{"avoid":[` + strings.Repeat(`"a",`, 100) + `"a"]}`, "avoid", "more than 100"},
	{`{"friends":[` + strings.Repeat(`"a",`, api.MaxList) + `"a"]}`, "friends", "more than 200"},
	{`{"x":"` + strings.Repeat(" ", api.MaxRequest) + `"}`, "body", "the limit is 131072"},
}

func TestABadRegistrationIsRefusedWithItsField(t *testing.T) {
	for _, bad := range badRegistrations {
		if _, err := parse(bad.text); err == nil || err.Code != api.ErrBadRequest || err.Field != bad.field || !strings.Contains(err.Message, bad.says) {
			t.Errorf("%.80q gives %+v; want %q in %s", bad.text, err, bad.says, bad.field)
		}
	}
}

// FuzzParseRegistration holds the decoder to encoding/json: it takes nothing
// that is not JSON, and reads what it takes as encoding/json does.
func FuzzParseRegistration(f *testing.F) {
	for _, text := range untidyRegistrations {
		f.Add(text)
	}
	for _, bad := range badRegistrations[:len(badRegistrations)-2] {
		f.Add(bad.text)
	}
	f.Add(`{"version":"1","wait":2.5,"accept":"m","party":[{"player":"a","pings":{"mars":1,"tokyo":2},"roles":["x"],"attributes":{"k":"v"},"avoid":["b"]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		got, refusal := parse(text)
		data := bytes.TrimPrefix([]byte(text), []byte("\uFEFF"))
		if !json.Valid(data) {
			if refusal == nil {
				t.Fatal("it took what is not JSON")
			}
			return
		}
		if refusal != nil {
			if strings.Contains(refusal.Message, "malformed JSON at") && refusal.Field == "body" {
				t.Fatalf("it called JSON malformed: %v", refusal)
			}
			return
		}
		// Written again by encoding/json, it must mean the same. That has its own
		// ways with repeated keys and with nulls, so those are left out.
		var r api.Registration
		if !plainJSON(data) || json.Unmarshal(data, &r) != nil {
			return
		}
		want, refusal := parse(string(must(json.Marshal(r))))
		if refusal != nil || show(got) != show(want) || got.Version != typed.Normal(r.Version) || got.Ticket != r.Ticket {
			t.Fatalf("got  %s\nwant %s, %v", show(got), show(want), refusal)
		}
		if len(r.Party) == 0 {
			r.Party = []api.Member{{Player: r.Player, Pings: r.Pings, Skill: r.Skill}}
		}
		for i, m := range r.Party {
			for name, ms := range m.Pings {
				if id, known := builtin.Directory.Find(name); known && ms > 0 && got.Members[i].Pings[id] != datacenter.PingOf(ms) {
					t.Fatalf("the ping to %s is %v, not %v", name, got.Members[i].Pings[id].Milliseconds(), ms)
				}
			}
			if got.Members[i].ID != m.Player || m.Skill != nil && got.Members[i].Skill != *m.Skill || m.Skill == nil && !math.IsNaN(got.Members[i].Skill) {
				t.Fatalf("member %d is %+v, not %+v", i, got.Members[i], m)
			}
		}
	})
}

func FuzzParseCancellation(f *testing.F) {
	f.Add(`{"Player":"ada","ticket":"\u00e9","other":[1,{}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		got, refusal := wire.Cancellation([]byte(text))
		data := bytes.TrimPrefix([]byte(text), []byte("\uFEFF"))
		var want api.Cancellation
		if err := json.Unmarshal(data, &want); refusal == nil && (!json.Valid(data) || plainJSON(data) && (err != nil || got != want)) {
			t.Fatalf("got %+v; encoding/json gives %+v, %v", got, want, err)
		}
	})
}

// plainJSON reports whether a document has no nulls, and only keys that are normal, ASCII and distinct within their object.
func plainJSON(data []byte) bool {
	var value func(*json.Decoder) bool
	value = func(d *json.Decoder) bool {
		token, _ := d.Token()
		var keys []string
		for (token == json.Delim('{') || token == json.Delim('[')) && d.More() {
			if token == json.Delim('{') {
				key, _ := d.Token()
				name := key.(string)
				if slices.Contains(keys, strings.ToLower(name)) || len(name) != utf8.RuneCountInString(name) || name != typed.Normal(name) {
					return false
				}
				keys = append(keys, strings.ToLower(name))
			}
			if !value(d) {
				return false
			}
		}
		if _, opened := token.(json.Delim); opened {
			_, _ = d.Token()
		}
		return token != nil
	}
	return utf8.Valid(data) && value(json.NewDecoder(bytes.NewReader(data)))
}

func show(r model.Request) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%q %q %q %v %q", r.Version, r.Ticket, r.Accept, r.Wait, r.Ignored)
	for _, m := range r.Members {
		w := m.EditDetails()
		slices.SortFunc(w.Attributes, func(a, b model.Attribute) int { return strings.Compare(a.Name, b.Name) })
		fmt.Fprintf(&text, " {%q %v %v %+v}", m.ID, m.Skill, m.Pings, *w)
	}
	return text.String()
}

func BenchmarkParseRegistration(b *testing.B) {
	r := api.Registration{Player: "steam:76561198000000000", Version: "1.4.2", Pings: map[string]float64{}}
	for i, name := range builtin.Directory.Names() {
		r.Pings[name] = float64(20 + 13*i)
	}
	data := must(json.Marshal(r))
	b.Run("ours", func(b *testing.B) {
		for b.Loop() {
			if _, err := wire.Registration(builtin, builtin.Queues[0], data); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("encoding/json", func(b *testing.B) {
		for b.Loop() {
			if err := json.Unmarshal(data, new(api.Registration)); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func TestAListOfChoicesIsCheckedAndKeepsItsMeaning(t *testing.T) {
	with := func(value string) string {
		return `{"player":"ada","version":"1","pings":{"oregon":1},"attributes":{"map":` + value + `}}`
	}
	for value, want := range map[string][]string{`["dust"]`: {"dust"}, `["dust", 3.0, true]`: {"dust", "3", "true"}} {
		var sent api.Registration
		if err := json.Unmarshal([]byte(with(value)), &sent); err != nil {
			t.Fatal(err)
		}
		for _, body := range []string{with(value), string(must(json.Marshal(sent)))} {
			if got, err := parse(body); err != nil || !slices.Equal(api.Choices(got.Members[0].Details.Attributes[0].Value), want) {
				t.Errorf("%s gives %+v, %v", body, got, err)
			}
		}
	}
	for value, field := range map[string]string{
		`[]`: "attributes.map", `[["dust"]]`: "attributes.map[0]", `["dust", null]`: "attributes.map[1]",
		`[1` + strings.Repeat(",1", api.MaxChoices) + `]`: "attributes.map",
	} {
		if _, err := parse(with(value)); err == nil || err.Code != api.ErrBadRequest || err.Field != field {
			t.Errorf("%s gives %v", value, err)
		}
	}
}
