package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/api"
)

// registrationFrom returns what a command line would send, or why it is refused.
func registrationFrom(flags, stdin string) string {
	var sent []byte
	var warnings strings.Builder
	app := &cli.App{Flags: registrationFlags(), Reader: strings.NewReader(stdin), ErrWriter: &warnings, ExitErrHandler: func(*cli.Context, error) {}}
	app.Action = func(c *cli.Context) (err error) {
		var r api.Registration
		if r, err = readRegistration(c); err == nil {
			sent, err = json.Marshal(r)
		}
		return err
	}
	if err := app.Run(strings.Fields("caucus --version 1 " + flags)); err != nil {
		return err.Error()
	}
	return warnings.String() + string(sent)
}

func TestFlagsDescribeAPlayer(t *testing.T) {
	for flags, want := range map[string]string{
		"--avoid mal,moe --avoid max":                   `"avoid":["mal","moe","max"]`,
		"--attribute platform=pc --cross-play platform": `"attributes":{"platform":"pc"},"cross_play":["platform"]`,
		"--friend bo --role tank,damage":                `"roles":["tank","damage"],"friends":["bo"]`,
		"--ping west=NaN":                               "--ping takes DATACENTER=MS",
		"--skill Inf":                                   "--skill takes a number",
	} {
		if got := registrationFrom("--player ada "+flags, ""); !strings.Contains(got, want) {
			t.Errorf("%s gives %s; want %s", flags, got, want)
		}
	}
	if got := registrationFrom("--file - --avoid mal", `{"party": [{"player": "ada"}]}`); !strings.Contains(got, "--avoid is for a lone player") {
		t.Errorf("a player's flag beside a party gives %s", got)
	}
}

func TestARegistrationFileIsReadAsTheRegistryWould(t *testing.T) {
	for file, want := range map[string]string{
		`{"player": "ada", "pings": {"west": 0, "east": null}}`:  `"pings":{"west":0}`,
		`{"party": [{}, {"pings": {"west": null, "east": 40}}]}`: `"pings":{"east":40}`,
		`{"party": [{}, {"pings": {"west": "31"}}]}`:             "-: party[1].pings.west: must be a number",
		`{"party": [{"player": "ada", "mmr": 1500}]}`:            "were ignored: mmr",
		`{"roles": "tank"}`:                        "-: roles: must be a list",
		"{\n\"player\": \"ada\",\n}\n":             "malformed JSON on line 3",
		"{\"player\": \"zo\xeb\"}":                 "-: player: is not valid UTF-8",
		strings.Repeat(" ", api.MaxRequest) + "{}": "limit of 128 KiB",
	} {
		if got := registrationFrom("--file -", file); !strings.Contains(got, want) {
			t.Errorf("%.60q gives %s; want %s", file, got, want)
		}
	}
}
