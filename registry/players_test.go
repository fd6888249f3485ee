package registry_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/journal"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/wire"
)

const (
	mapDuel     = "[[queue]]\nname = 'q'\nteam_size = 1\nattributes = ['map']\n"
	adasFields  = `, "ticket": "a", "skill": 7, "attributes": {"map": ["dust", "nuke"], "language": "fr"}, "data": { "loadout": [3, "secret"] }`
	adasProfile = `"skill":7,"attributes":{"language":"fr","map":"nuke"},"data":{"loadout":[3,"secret"]}}`
	bosFields   = `, "ticket": "b", "attributes": {"map": "nuke"}, "data": null`
)

func asJSON(value any) string { return string(must(json.Marshal(value))) }

func TestOnlyTheFleetIsToldOfPlayersData(t *testing.T) {
	for name, sites := range map[string]string{"unmanaged": twoSites, "managed": managedSite} {
		t.Run(name, func(t *testing.T) {
			a := newServerRig(t, sites+mapDuel)
			a.fleetHas(1)
			a.registerWith("ada", adasFields)
			a.failOver()
			a.wait(2 * time.Second)
			a.registerWith("bo", bosFields)
			a.wait(time.Second)
			a.expectAllocations(1)
			a.Confirm("west", api.Confirmation{Match: a.allocations[0].ID, Address: "s:1"}, a.now)
			a.store()

			got := a.allocations[0]
			if ada := got.Players["ada"]; got.Attributes["map"] != "nuke" || ada.Ticket != "a" || ada.Waited < 2 || !strings.HasSuffix(asJSON(ada), adasProfile) || got.Players["bo"].Data != nil {
				t.Errorf("the fleet is told %s", asJSON(got))
			}
			if told := asJSON(a.tickets); a.tickets["bo"].Match == nil || strings.Contains(told, "secret") {
				t.Errorf("the players are told %s", told)
			}
			for record := range a.Checkpoint() {
				if e, ok := record.(*ledger.Ended); ok && e.Profiles != nil {
					t.Errorf("an outcome still has %v", e.Profiles)
				}
			}
		})
	}
}

func TestAnAllocationThatIsSentAgainHasItsPlayersData(t *testing.T) {
	a := newServerRig(t, twoSites+mapDuel)
	a.registerWith("ada", adasFields)
	var first string
	a.hear = func(page *journal.Page) {
		if len(page.Allocations) > 0 {
			first = asJSON(page.Allocations[0])
		}
		page.Allocations = nil // it never reaches the stream
	}
	a.registerWith("bo", bosFields)
	a.wait(time.Second)
	a.failOver()
	a.hear = a.note
	a.failOverFromCheckpoint()
	if a.expectAllocations(1); asJSON(a.allocations[0]) != first || !strings.Contains(first, adasProfile) {
		t.Errorf("first %s, and then %s", first, asJSON(a.allocations[0]))
	}
}

func TestOrdersSayWhoIsComingAndForWhat(t *testing.T) {
	a := newServerRig(t, twoSites+dropInQueue+"attributes = ['map']\n")
	a.run("east", "s", 0)
	a.registerWith("bo", bosFields)
	a.registerWith("ada", adasFields)
	a.failOver()
	a.wait(2 * time.Second)
	if orders := a.orders["s"]; orders.Attributes["map"] != "nuke" || orders.Players["bo"].Ticket != "b" || !strings.HasSuffix(asJSON(orders.Players["ada"]), adasProfile) {
		t.Errorf("the orders are %s", asJSON(orders))
	}
}

func TestTheLargestRosterFitsInAnAnnotation(t *testing.T) {
	a := newServerRig(t, twoSites+"[[queue]]\nname = 'q'\nteam_size = 100\n")
	attributes := api.Attributes{}
	for i := range 5 {
		attributes[fmt.Sprint("a", i)] = strings.Repeat("v", api.MaxRosterAttributes/api.MaxPlayers/5-len(`"a0":["",],`))
	}
	for party := range 100 {
		r := api.Registration{Version: "1", Ticket: fmt.Sprintf("%064d", party)}
		for i := range 2 {
			r.Party = append(r.Party, api.Member{
				Player: fmt.Sprintf("%064d", 2*party+i), Pings: map[string]float64{"west": 123.4}, Skill: new(-123456.7890123),
				Attributes: attributes, Data: []byte(`"` + strings.Repeat("x", api.MaxData-2) + `"`),
			})
		}
		if err := a.submit("q", "", []byte(asJSON(r))); err != nil {
			t.Fatal(err)
		}
	}
	a.wait(5 * time.Second)
	a.expectAllocations(1)
	got := a.allocations[0]
	roster := asJSON(join.Roster{Match: got.Match, Pings: got.Pings, Players: got.Players})
	if len(got.Players) != api.MaxPlayers || len(roster) > 250<<10 || !strings.Contains(roster, `"a4"`) || got.Players[fmt.Sprintf("%064d", 1)].Party == "" {
		t.Errorf("%d players take %d bytes", len(got.Players), len(roster))
	}
}

func TestDataIsMeasuredAsItWillBeSent(t *testing.T) {
	a := newServerRig(t, twoSites+mapDuel)
	for data, want := range map[string]string{
		"[" + strings.Repeat(" ", 2*api.MaxData) + "]": "",
		`"` + strings.Repeat("x", api.MaxData-1) + `"`: "data: is 513 bytes",
		`"` + strings.Repeat("<", 100) + `"`:           "data: is 602 bytes",
		"\"\xff\"":                                     "data: is not valid UTF-8",
		`{"a": }`:                                      "body: malformed JSON",
	} {
		err := a.submit("q", "", []byte(`{"player": "p", "version": "1", "pings": {"west": 1}, "data": `+data+`}`))
		if (err == nil) != (want == "") || err != nil && !strings.HasPrefix(err.Message, want) {
			t.Errorf("%.20q gives %v, want %q", data, err, want)
		}
	}
}

func TestAQueueWhoseRatingsAreAwayClosesNoOther(t *testing.T) {
	a := newServerRig(t, twoSites+"[[queue]]\nname = 'q'\n[[queue]]\nname = 'ranked'\nratings = true\n")
	ask := func(queue int, also string) (api.Ticket, *api.Error) {
		request, _ := wire.Registration(a.config, a.config.Queues[queue], fmt.Appendf(nil, `{"player": %q, "version": "1", "pings": {"west": 9}, "also": [%[1]q]}`, also))
		request.Closed = map[string]*api.Error{"ranked": api.ErrBusy.Errorf("the ratings cannot be read")}
		if err := a.Register(request, "inbox", nil, a.now); err != nil {
			return api.Ticket{}, err
		}
		return a.Effects().Replies[0].Ticket, nil
	}
	for range 2 { // the second is a renewal
		if ticket, err := ask(0, "ranked"); err != nil || ticket.IgnoredQueues["ranked"] != "the ratings cannot be read" {
			t.Errorf("got %+v, %v", ticket, err)
		}
	}
	if _, err := ask(1, "q"); err == nil || err.Message != "the ratings cannot be read" {
		t.Errorf("a ticket for the queue itself gets %v", err)
	}
}
