package main

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

func TestExplainFromWaitingToAFailover(t *testing.T) {
	t.Parallel()
	dir := workspace(t, "datacenter = [{name = 'west'}, {name = 'central'}, {name = 'east'}]\nqueue = [{name = 'duel', team_size = 1, max_ping = 80, lease = '0s'}]")
	url := registrytest.NATS(t)
	leader := start(t, dir, "serve", "--nats", url, "--http", "127.0.0.1:0")
	if leader.url(); leader.get("/") != http.StatusOK {
		t.Error("serve has no web page")
	}
	expect := commandsAt(t, dir, url)
	arrive := func(player string, west, east float64) {
		t.Helper()
		r := api.Registration{Player: player, Version: "1", Pings: map[string]float64{"west": west, "central": 45, "east": east}}
		if _, err := registrytest.Client(t, url).Register(t.Context(), "duel", r); err != nil {
			t.Fatal(err)
		}
	}

	expect(exitUsage, `give either one player`, "explain")
	expect(exitFailure, `no player, ticket, match or server with the id "ada"`, "explain", "ada")
	arrive("ada\u202e", 20.5, 90)
	expect(0, `(?s)for ada\\u202e, in queue duel, version 1\nWaiting for .*: too few players: 1 of 2.*Home: +west.*Limit: +80 ms.*west +20.5 ms +standing +0 +yes.*has not begun`,
		"explain", "--queue", "duel")

	arrive("bo", 90, 20)
	var reply api.Explanations
	if err := json.Unmarshal([]byte(expect(0, `"state":"matched"`, "explain", "bo", "--json")), &reply); err != nil {
		t.Fatal(err)
	}
	match := reply.Explanations[0].Match.ID
	expect(0, `(?s)in central.*45 ms +\+24.5 ms.*1\. east is out with 1 vote: 1 to central\n  2\. west is out.*central won with 2 votes`, "explain", match)

	leader.kill()
	start(t, dir, "serve", "--nats", url, "--http", "").url()
	expect(0, `(?s)in central.*45 ms +\+24.5 ms.*An earlier leader made this match`, "explain", match)
}
