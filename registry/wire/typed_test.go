package wire_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/wire"
)

var game = func() *model.Config {
	c, err := config.Parse("caucus.toml", []byte(`
datacenter = [{name = "ams"}, {name = "sgp"}]
queue = [{name = "duel", team_size = 1}, {name = "town", mode = "open-world", teams = 1, team_size = 9, world = {max = [9, 9], zone_size = 3}}]`))
	if err != nil {
		panic(err)
	}
	return c
}()

// routes decodes a registration alone, in a batch, and as the gate rewrites it.
func routes(t *testing.T, fields string) model.Request {
	t.Helper()
	data := []byte(`{"ticket": "t", ` + fields + `}`)
	alone, err := wire.Registration(game, game.Queues[0], data)
	if err != nil {
		t.Fatalf("%s: %v", fields, err)
	}
	named, _ := wire.Decoded[api.Registration](data)
	rewritten, _ := json.Marshal(named)
	batch, _ := wire.Batch(game, game.Queues[0], fmt.Appendf(nil, `{"registrations": [%s, %s]}`, data, rewritten))
	if len(batch) != 2 || show(batch[0].Request) != show(alone) || show(batch[1].Request) != show(alone) {
		t.Fatalf("%s is %s, and by other routes %+v", fields, show(alone), batch)
	}
	return alone
}

func show(r model.Request) string {
	shown := fmt.Appendf(nil, "%q %q %q %v", r.Version, r.Accept, r.Ignored, r.Also)
	for _, m := range r.Members {
		details, _ := json.Marshal(m.Details)
		shown = fmt.Appendf(shown, " %q %v %s", m.ID, m.Pings, details)
	}
	return string(shown)
}

// untidy returns a text in several spellings, each with something invisible for every ~.
func untidy(text string) (spellings []string) {
	for _, stray := range []string{" ", `\n`, `\r\n`, `\t`, "\u00a0", `\u200b`, "\uFEFF", "\u3000 "} {
		spellings = append(spellings, strings.ReplaceAll(text, "~", stray))
	}
	return spellings
}

func TestStraySpacesChangeNoRegistration(t *testing.T) {
	for _, fields := range []string{
		`"player": "a", "version~": "~1~", "pings": {"ams~": 9, "~mars": 1}, "roles": ["tank~"], "cross_play": ["~map"], "also": ["town~"], "accept": "m~"`,
		`"version": "1", "party": [{"player": "a", "pings": {"~sgp": 9}, "attributes": {"map~": ["~dust", "nuke~"], "mode": "ctf~", "mode~": "ctf"}}]`,
		`"player": "a", "version": "1", "pings": {"ams": 9}, "join": {"code": "~ab~"}`,
	} {
		want := show(routes(t, strings.ReplaceAll(fields, "~", "")))
		for _, spelling := range untidy(fields) {
			if got := show(routes(t, spelling)); got != want {
				t.Errorf("%s\ngot  %s\nwant %s", spelling, got, want)
			}
		}
	}
}

func TestStraySpacesChangeNoOtherMessage(t *testing.T) {
	for message, decode := range map[string]func([]byte) (any, *api.Error){
		`{"datacenter": "ams~", "host": "~rack", "kind": "big~", "inbox": "_INBOX.a", "versions": [{"version": "1~", "ready": 2}]}`: func(data []byte) (any, *api.Error) {
			return wire.Capacity(data)
		},
		`{"version": "1~", "queue": "~duel", "datacenter": "ams~", "host": "ams/rack~"}`: func(data []byte) (any, *api.Error) {
			return wire.Decoded[api.DrainRequest](data)
		},
		`{"server": "s", "address": "a", "version": "1~", "code": "ab~", "attributes": {"Map~": "~Dust"}, "players": [{"player": "a", "pings": {"ams~": 9}}]}`: func(data []byte) (any, *api.Error) {
			return wire.Report(game, game.Queues[1], "ams", data)
		},
	} {
		want, _ := decode([]byte(strings.ReplaceAll(message, "~", "")))
		for _, spelling := range untidy(message) {
			if got, err := decode([]byte(spelling)); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s gives %+v, %v", spelling, got, err)
			}
		}
	}
	c, _ := wire.Capacity([]byte(`{"versions": [{"version": "1", "ready": 2}, {"version": "2"}, {"version": "1 ", "ready": 3, "busy": 1}]}`))
	if want := []api.Servers{{Version: "1", Ready: 5, Busy: 1}, {Version: "2"}}; !slices.Equal(c.Versions, want) {
		t.Errorf("a version in two spellings gives %+v", c.Versions)
	}
	if m, _ := wire.Report(game, game.Queues[1], "ams", []byte(`{"server": "s", "address": "a", "version": "1", "code": " "}`)); !m.Report.Private {
		t.Error("a blank code made a server public")
	}
}

func TestIDsStayExact(t *testing.T) {
	r := routes(t, `"player": "ａda ", "ticket": " t", "version": "1A", "pings": {"ams": 9}, "avoid": ["bo\n", "cy"], "friends": ["di ", "di"]`)
	m := r.Members[0]
	if got, want := fmt.Sprintf("%q", []any{m.ID, r.Ticket, r.Version, m.Details.Avoid, m.Details.Friends}), `["ａda " " t" "1A" ["bo\n" "cy" "bo"] ["di " "di"]]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWhatIsAmbiguousIsRefused(t *testing.T) {
	const ada = `"player": "ada", "pings": {"ams": 9}`
	var avoid []string
	for i := range 51 {
		avoid = append(avoid, fmt.Sprintf(`"%d "`, i))
	}
	for fields, want := range map[string]string{
		ada + `, "version": " \n"`:                                         "version: is required",
		ada + `, "version": "` + strings.Repeat("ﷺ", 4) + `"`:              "version: is 132 bytes long",
		ada + `, "join": {"code": "ﷺﷺ"}`:                                   "join: its code is 66 bytes long",
		ada + `, "attributes": {"map": "dust", "map ": "nuke"}`:            "is given twice",
		ada + `, "avoid": [` + strings.Join(avoid, ",") + `]`:              "avoid: has more than 100 entries, since",
		`"player": "ada", "pings": {"ams": 9, "ams ": 10}`:                 "is given twice",
		`"party": [{` + ada + `}, {"player": "ada ", "pings": {"ams":1}}]`: `"ada " is in the party twice`,
	} {
		if _, err := wire.Registration(game, game.Queues[0], []byte(`{"version": "1", `+fields+`}`)); err == nil || !strings.Contains(err.Message, want) {
			t.Errorf("%.80s gives %v, not %q", fields, err, want)
		}
	}
}

func TestAPingOfZeroIsUnmeasuredUnlessAllAre(t *testing.T) {
	const none = datacenter.Unreachable
	for pings, want := range map[string]struct {
		pings   datacenter.Pings
		ignored string
	}{
		`{"ams": 0, "sgp": 59}`:         {datacenter.Pings{none, 590}, "ams"},
		`{"sgp": 59, "AMS": -0.0}`:      {datacenter.Pings{none, 590}, "ams"},
		`{"ams": 0, "mars": 59}`:        {datacenter.Pings{none, none}, "ams mars"},
		`{"ams": 0, "sgp": 0}`:          {datacenter.Pings{0, 0}, ""},
		`{"ams": 0, "sgp": null}`:       {datacenter.Pings{0, none}, ""},
		`{"ams": 1e-9, "sgp": 0.04}`:    {datacenter.Pings{1, 1}, ""},
		`{"ams": 0.00000001, "sgp": 0}`: {datacenter.Pings{1, none}, "sgp"},
	} {
		for _, players := range []string{`"player": "a", "pings": %s`, `"party": [{"player": "a", "pings": %s}, {"player": "b", "pings": {"ams": 5}}]`} {
			r := routes(t, `"version": "1", `+fmt.Sprintf(players, pings))
			if !slices.Equal(r.Members[0].Pings, want.pings) || strings.Join(r.Ignored, " ") != want.ignored {
				t.Errorf("%s gives %v, ignoring %q", pings, r.Members[0].Pings, r.Ignored)
			}
		}
		m, err := wire.Update(game, game.Queues[1], "ams", []byte(`{"server": "s", "joined": [{"player": "a", "pings": `+pings+`}]}`))
		if err != nil || !slices.Equal(m.Update.Joined[0].Pings, want.pings) {
			t.Errorf("in a seat, %s gives %+v, %v", pings, m.Update.Joined, err)
		}
	}
}

func TestAFilesRequestsMayBeLaidOutInAnyWay(t *testing.T) {
	for file, want := range map[string]string{
		"{\"a\":1}\r\n\r\n \u00a0\r\n\uFEFF{\"b\":2}": `1{"a":1} 4{"b":2}`,
		"{\"a\":1\r[2]\r":       `1{"a":1 2[2]`,
		`[{"a":"]"},{"b":[2]}]`: `1{"a":"]"} 1{"b":[2]}`,
		"\n[\n  {\n\"a\":1},\n  {\"b\":2}\n]\n[{\"c\":3}]": `3{"a":1} 5{"b":2} 7{"c":3}`,
		"{\n\"a\":1\n}\n{\n\"b\":2\n}":                     `1{"a":1} 4{"b":2}`,
		"[{\"a\":1},\n{\"b\":2}":                           `1{"a":1} 2{"b":2} 2fault`,
		"[]":                                               ``,
	} {
		var got []string
		for line := range wire.Lines(iotest.OneByteReader(strings.NewReader(file))) {
			if line.Fault != nil {
				line.Text = []byte("fault")
			}
			got = append(got, fmt.Sprint(line.Number, strings.ReplaceAll(string(line.Text), "\n", "")))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gives %q, not %s", file, got, want)
		}
	}
}
