package flexmatch_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/caucus/caucus/bench"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/config/flexmatch"
)

var options = flexmatch.Options{Queue: "q", Datacenters: []string{"west"}}

const (
	attributes = `"playerAttributes": [
		{"name": "mmr", "type": "number", "default": 1000}, {"name": "league", "type": "number"},
		{"name": "arena", "type": "string"}, {"name": "tracks", "type": "string_list"}],`
	duel    = attributes + `"teams": [{"name": "solo", "minPlayers": 1, "maxPlayers": 1, "quantity": 2}],`
	doubles = attributes + `"teams": [{"name": "home", "minPlayers": 2, "maxPlayers": 2}, {"name": "away", "minPlayers": 2, "maxPlayers": 2}],`
	oldest  = `"algorithm": {"strategy": "exhaustiveSearch", "expansionAgeSelection": "oldest"},`

	sameArena = `{"name": "Arena", "type": "comparison", "operation": "=", "measurements": ["flatten(teams[*].players.attributes[arena])"]}`
	closeMMR  = `{"name": "Close", "type": "distance", "maxDistance": 50,
		"measurements": "max(flatten(teams[*].players.attributes[mmr]))", "referenceValue": "min(flatten(teams[*].players.attributes[mmr]))"}`
	evenTeams = `{"name": "Even", "type": "distance", "maxDistance": 20,
		"measurements": ["avg(teams[*].players.attributes[mmr])"], "referenceValue": "avg(flatten(teams[*].players.attributes[mmr]))"}`
)

// Each ticket is "SECONDS PLAYER FIELDS", and each match "SECONDS PLAYERS".
var cases = []struct {
	name, ruleSet                 string
	differences, tickets, matches []string
}{
	{
		name:    "teams within a distance of the mean, which grows",
		ruleSet: doubles + oldest + `"rules": [` + evenTeams + `], "expansions": [{"target": "rules[Even].maxDistance", "steps": [{"waitTimeSeconds": 30, "value": 50}, {"waitTimeSeconds": 8, "value": 30}]}]`,
		tickets: []string{`0 a`, `0 b`, `0 c`, `0 d "skill": 1080`, `50 e`, `50 f`, `50 g`, `50 h "skill": 1120`, `100 i`, `100 j`, `100 k`, `100 l "skill": 1200`},
		matches: []string{"0 a b c d", "58 e f g h", "130 i j k l"},
	},
	{
		name: "two numbers, one of which widens by the newest ticket",
		ruleSet: duel + `"rules": [
			{"name": "MMR", "type": "batchDistance", "batchAttribute": "mmr", "maxDistance": "50"},
			{"name": "League", "type": "batchDistance", "batchAttribute": "league", "maxDistance": 1}],
			"expansions": [{"target": "rules[MMR].maxDistance", "steps": [{"waitTimeSeconds": 10, "value": 200}]}]`,
		tickets: []string{`0 a "attributes": {"league_value": 3}`, `1 b "attributes": {"league_value": 5}`, `20 c "attributes": {"league_value": 2, "mmr": 1150}`},
		matches: []string{"30 a c"},
	},
	{
		name: "a shared track, until that is dropped",
		ruleSet: duel + oldest + `"rules": [{"name": "Track", "type": "collection", "operation": "intersection", "minCount": 1, "measurements": ["flatten(teams[*].players.attributes[tracks])"]}],
			"expansions": [{"target": "rules[Track].minCount", "steps": [{"waitTimeSeconds": 400, "value": 0}]}]`,
		tickets: []string{`0 a "attributes": {"tracks": ["x", "y"]}`, `1 b "attributes": {"tracks": ["z"]}`, `2 c "attributes": {"tracks": ["y"]}`, `3 d "attributes": {"tracks": ["x"]}`},
		matches: []string{"2 a c", "401 b d"},
	},
	{
		name: "equal teams that may start short",
		ruleSet: oldest + `"teams": [{"name": "crew", "minPlayers": 3, "maxPlayers": 3, "quantity": 2}],
			"rules": [{"name": "Equal", "type": "comparison", "operation": "=", "measurements": ["count(teams[crew_1].players)"], "referenceValue": "count(teams[crew_2].players)"}],
			"expansions": [{"target": "teams[*].minPlayers", "steps": [{"waitTimeSeconds": 20, "value": 2}]}]`,
		tickets: []string{"0 a", "1 b", "2 c", "3 d", "4 e"},
		matches: []string{"20 a b c d"},
	},
	{
		name: "unlike teams keep their minimums",
		ruleSet: `"teams": [{"name": "guards", "minPlayers": 2, "maxPlayers": 2}, {"name": "thieves", "minPlayers": 1, "maxPlayers": 6}],
			"playerAttributes": [{"name": "guard", "type": "number"}],
			"rules": [{"name": "Guards", "type": "comparison", "operation": "=", "measurements": ["teams[guards].players.attributes[guard]"], "referenceValue": 1}]`,
		tickets: []string{`0 a "sides": [0]`, `1 b "sides": [1]`, `2 c "sides": [1]`, `3 d "sides": [0]`},
		matches: []string{"3 a b c d"},
	},
	{
		name: "a role on each team",
		ruleSet: doubles + `"rules": [{"name": "Keeper", "type": "collection", "operation": "contains", "referenceValue": "keeper", "minCount": 1, "maxCount": 1,
			"measurements": ["teams[*].players.attributes[tracks]"]}]`,
		tickets: []string{`0 a "roles": ["keeper"]`, `0 b "roles": ["other"]`, `1 c "roles": ["other"]`, `2 d "roles": ["other"]`, `3 e "roles": ["keeper"]`},
		matches: []string{"3 a b c e"},
	},
	{
		name: "a block list",
		ruleSet: duel + `"rules": [{"name": "Blocks", "type": "collection", "operation": "reference_intersection_count", "maxCount": 0,
			"measurements": "flatten(teams[*].players.attributes[tracks])", "referenceValue": "flatten(teams[*].players[playerId])"}]`,
		tickets: []string{`0 a "avoid": ["b"]`, `1 b`, `2 c "avoid": ["b"]`},
		matches: []string{"2 a c"},
	},
	{
		name:    "no latency rule is no limit",
		ruleSet: duel + `"rules": []`,
		tickets: []string{`0 a "pings": {"west": 900}`, `1 b`},
		matches: []string{"1 a b"},
	},
	{
		name:        "latency",
		ruleSet:     duel + `"rules": [{"name": "Lag", "type": "latency", "maxLatency": 60, "maxDistance": 30, "distanceReference": "min"}], "expansions": [{"target": "rules[Lag].maxLatency", "steps": [{"waitTimeSeconds": 5, "value": 90}]}]`,
		differences: []string{"changed rules[Lag].maxLatency"},
		tickets:     []string{`0 a "pings": {"west": 95}`, `1 b "pings": {"west": 85}`, `2 c`, `3 d "pings": {"west": 60}`},
		matches:     []string{"3 b d"},
	},
	{
		name:    "either of two rules",
		ruleSet: duel + `"rules": [` + sameArena + `,` + closeMMR + `, {"name": "Either", "type": "compound", "statement": "or(Arena, Close)"}]`,
		tickets: []string{
			`0 a "queue": "q-1", "also": ["q-2"], "attributes": {"arena": "x", "mmr": 100}`, `1 b "queue": "q-1", "also": ["q-2"], "attributes": {"arena": "y", "mmr": 900}`,
			`2 c "queue": "q-1", "also": ["q-2"], "attributes": {"arena": "x", "mmr": 500}`, `3 d "queue": "q-1", "also": ["q-2"], "attributes": {"arena": "z", "mmr": 920}`,
		},
		matches: []string{"2 a c", "3 b d"},
	},
	{
		name:        "a negation takes its rules with it",
		ruleSet:     duel + `"rules": [` + sameArena + `,` + closeMMR + `, {"name": "Never", "type": "compound", "statement": "and(Close, not(Arena))"}]`,
		differences: []string{"not carried over rules[Never]", "not carried over rules[Arena]", "not carried over rules[Close]"},
	},
	{
		name: "what has no likeness is named",
		ruleSet: duel + `"colour": "red", "rules": [
			{"name": "Differ", "type": "comparison", "operation": "!=", "measurements": ["flatten(teams[*].players.attributes[arena])"]},
			{"name": "Sort", "type": "absoluteSort", "sortAttribute": "mmr", "sortDirection": "descending"},
			{"name": "Band", "type": "batchDistance", "batchAttribute": "mmr", "maxDistance": 9, "minDistance": 1, "maxDistance": 50, "partyAggregation": "min"}],
			"expansions": [{"target": "rules[Band].maxDistance", "steps": [{"waitTimeSeconds": 5, "value": 10}]}, {"target": "teams[solo].maxPlayers", "steps": []}]`,
		differences: []string{
			"not carried over rules[Differ]", "not carried over rules[Sort]", "not carried over rules[Band].maxDistance", "not carried over teams[solo].maxPlayers",
			"not carried over colour", "not carried over rules[Band].maxDistance", "not carried over rules[Band].minDistance", "changed rules[Band].partyAggregation",
		},
	},
	{
		name:        "steps by another ticket's wait",
		ruleSet:     doubles + `"rules": [` + evenTeams + `], "expansions": [{"target": "rules[Even].maxDistance", "steps": [{"waitTimeSeconds": 8, "value": 30}]}]`,
		differences: []string{"changed rules[Even].maxDistance"},
	},
}

func TestImportedRuleSetsPlayAsTheySay(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			text, notes, err := flexmatch.Import([]byte("{"+c.ruleSet+"}"), options)
			if err != nil {
				t.Fatal(err)
			}
			var differences []string
			for _, note := range notes {
				if note.Kind != flexmatch.Send {
					differences = append(differences, fmt.Sprint(note.Kind, " ", note.Part))
				}
				if !bytes.Contains(text, []byte("# "+note.String()+"\n")) {
					t.Errorf("the config lacks the note %v", note)
				}
			}
			if !slices.Equal(differences, c.differences) {
				t.Errorf("the differences are %q, want %q", differences, c.differences)
			}
			if matches := play(t, text, c.tickets); !slices.Equal(matches, c.matches) {
				t.Errorf("the matches are %q, want %q, under\n%s", matches, c.matches, text)
			}
		})
	}
}

func play(t *testing.T, text []byte, tickets []string) (matches []string) {
	loaded, err := config.Parse("imported.toml", text)
	if err != nil {
		t.Fatal(err)
	}
	var trace, out bytes.Buffer
	for _, ticket := range tickets {
		words := append(strings.SplitN(ticket, " ", 3), "")
		fields := map[string]json.RawMessage{}
		for _, part := range []string{fmt.Sprintf(`"at": %s, "player": %q, "queue": "q", "version": "1", "pings": {"west": 20}`, words[0], words[1]), words[2]} {
			if err := json.Unmarshal([]byte("{"+part+"}"), &fields); err != nil {
				t.Fatal(err)
			}
		}
		_ = json.NewEncoder(&trace).Encode(fields)
	}
	if _, err := bench.Replay(loaded, bench.ReplayOptions{}, &out, bench.Trace{Reader: &trace}); err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(out.Bytes()) {
		var outcome struct {
			At    float64
			Teams [][]string
		}
		if err := json.Unmarshal(line, &outcome); err != nil {
			t.Fatal(err)
		} else if outcome.Teams != nil {
			matches = append(matches, fmt.Sprintf("%.0f %s", outcome.At, strings.Join(slices.Sorted(slices.Values(slices.Concat(outcome.Teams...))), " ")))
		}
	}
	return matches
}

func TestARuleSetAsPeopleKeepIt(t *testing.T) {
	clean := "{" + duel + `"rules": [` + closeMMR + `]}`
	want, _, err := flexmatch.Import([]byte(clean), options)
	if err != nil {
		t.Fatal(err)
	}
	body, _ := json.Marshal(clean)
	for name, variant := range map[string]string{
		"comments and trailing commas": "// ours\n" + strings.TrimSuffix(clean, "]}") + ", /* more to come */ ],}" + " // the end",
		"letter case":                  strings.NewReplacer("maxDistance", "MaxDistance", `"distance"`, `"Distance"`, "attributes[mmr]", "attributes[MMR]").Replace(clean),
		"stray spaces":                 strings.NewReplacer("(", "( ", ")", " )", "[mmr]", "[ mmr ]", `"Close"`, `" Close "`).Replace(clean),
		"the AWS command's list":       fmt.Sprintf(`{"RuleSets": [{"RuleSetName": "q", "RuleSetBody": %s, "CreationTime": 1}], "NextToken": null}`, body),
	} {
		if got, _, err := flexmatch.Import([]byte(variant), options); err != nil || !bytes.Equal(got, want) {
			t.Errorf("with %s: %v\n%s", name, err, got)
		}
	}
}

func TestRefusalsNameTheCauseAndThePlace(t *testing.T) {
	for ruleSet, want := range map[string]string{
		"{\n\"teams\" []}":  "line 2, column 9",
		`[]`:                "must be an object",
		`{"name": "x"}`:     "no FlexMatch rule set",
		`{"RuleSets": []}`:  "RuleSets is empty",
		`{"teams": "four"}`: "teams must be a list",
		`{"teams": [{"name": "a", "minPlayers": 3, "maxPlayers": 2}]}`:                                                "teams[a] needs",
		`{"teams": [{"name": "a", "minPlayers": 1, "maxPlayers": 101, "quantity": 2}]}`:                               "over 200 players",
		`{` + duel + `"rules": [{"name": "R", "type": "latency", "maxLatency": "low"}]}`:                              `rules[R].maxLatency must be a number`,
		`{` + duel + `"rules": [{"name": "R", "type": "batchDistance", "batchAttribute": "age"}]}`:                    `rules[R] names the attribute "age"`,
		`{` + duel + `"rules": [{"name": "R", "type": "compound", "statement": "or(A, B)"}]}`:                         `names "A", which is no earlier rule`,
		`{` + duel + `"rules": [` + sameArena + `, {"name": "R", "type": "compound", "statement": "or(Arena"}]}`:      `rules[R].statement must be like`,
		`{` + duel + `"expansions": [{"target": "rules[Gone].maxDistance", "steps": []}]}`:                            "do not exist: Gone",
		`{` + duel + `"rules": [{"name": "R", "type": "batchDistance", "batchAttribute": "mmr", "maxDistance": -1}]}`: "range = -1: ",
	} {
		if _, _, err := flexmatch.Import([]byte(ruleSet), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", ruleSet, err, want)
		}
	}
}

// FuzzImport checks that no text of a rule set's can add to the config.
func FuzzImport(f *testing.F) {
	for _, c := range cases {
		f.Add("{" + c.ruleSet + "}")
	}
	f.Add(`{"name": "a\n[limits]", "x\n[[datacenter]]\nname='b'#": 1, "teams": [{"name": "\n[limits]", "minPlayers": 1, "maxPlayers": 1}]}`)
	f.Fuzz(func(t *testing.T, ruleSet string) {
		text, _, err := flexmatch.Import([]byte(ruleSet), options)
		if err != nil {
			return
		}
		loaded, err := config.Parse("imported.toml", text)
		if err != nil || len(loaded.Datacenters) != 1 || loaded.Limits != config.Builtin().Limits {
			t.Errorf("%v:\n%s", err, text)
		}
	})
}
