package registry_test

import (
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
)

const valuedDuel = plainDuel + "attributes = ['Map']\nvalues = { map = ['OA_DM1', 'nuke', 'dust 2'] }\n"

func TestAServerIsGivenOnlyTheConfigsOwnValue(t *testing.T) {
	for _, c := range []struct{ ada, bo, want string }{
		{`"oa_dm1 "`, `"*"`, "OA_DM1"},
		{`["nuke", "DUST  2"]`, `["dust 2", "oa_dm1"]`, "dust 2"},
		{`null`, `"nuke"`, "nuke"},
		{`["nuke", "*"]`, `"dust 2"`, "dust 2"},
		{`"nuke"`, `"dust 2"`, ""},
	} {
		a := newServerRig(t, twoSites+valuedDuel)
		a.streamDown = true
		a.registerWith("ada", `, "attributes": {"map": `+c.ada+`}`)
		a.registerWith("bo", `, "attributes": {"map": `+c.bo+`}`)
		a.advance(time.Second)
		a.failOverFromCheckpoint() // which sends it again
		if c.want == "" {
			a.expectAllocations(0)
			continue
		}
		a.expectAllocations(2)
		for _, sent := range a.allocations {
			if sent.Values["Map"] != c.want || sent.Attributes["Map"] != strings.ToLower(c.want) || sent.Players["bo"].Attributes["map"] == "*" {
				t.Errorf("%+v gives %s", c, asJSON(sent))
			}
		}
	}
}

func TestPlayersWhoSayNothingOrCrossPlayStillGetAValue(t *testing.T) {
	for _, fields := range [][2]string{{}, {`, "attributes": {"map": "nuke"}, "cross_play": ["map"]`, `, "attributes": {"map": "dust 2"}, "cross_play": ["map"]`}} {
		a := newServerRig(t, twoSites+valuedDuel)
		a.registerWith("ada", fields[0])
		a.registerWith("bo", fields[1])
		a.advance(time.Second)
		if a.expectAllocations(1); a.allocations[0].Values["Map"] == "" {
			t.Errorf("got %s", asJSON(a.allocations[0]))
		}
	}
}

func TestAValueThatNoneOfATicketsQueuesHasIsRefused(t *testing.T) {
	const others = `
		[[queue]]
		name = "other"
		attributes = ["map"]
		values = { map = ["train"] }
		[[queue]]
		name = "open"
		attributes = ["map"]
		[[queue]]
		name = "mapless"`
	for fields, refused := range map[string]bool{
		`"attributes": {"map": "; quit"}`:                                true,
		`"attributes": {"map": ["nuke", "train"]}`:                       true,
		`"attributes": {"map": ["nuke", "train"]}, "also": ["other"]`:    false,
		`"attributes": {"map": "train"}, "also": ["other"]`:              false,
		`"attributes": {"map": ["nuke", "mine"]}, "also": ["open"]`:      false,
		`"attributes": {"map": ["nuke", "mine"]}, "also": ["mapless"]`:   true,
		`"attributes": {"map": ["train", "made up"]}, "also": ["other"]`: true,
	} {
		for _, renewal := range []bool{false, true} {
			a := newServerRig(t, twoSites+valuedDuel+others)
			if renewal {
				a.register("ada")
			}
			err := a.Register(a.request("ada", ", "+fields), "ada", nil, a.now)
			if (err != nil) != refused || refused && (err.Code != api.ErrBadRequest || err.Field != "attributes.Map" || !strings.Contains(err.Message, "OA_DM1")) {
				t.Errorf("%s gives %v", fields, err)
			}
		}
	}
}
