package main

import (
	"errors"
	"testing"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

func TestMatchesAreListedStoppedAndExplainedAcrossShardsAndAFailover(t *testing.T) {
	t.Parallel()
	dir := workspace(t, `datacenter = [{name = "west"}]
		queue = [
			{name = "duel", team_size = 1, max_length = "1h", rejoin_for = "1h"},
			{name = "ranked", team_size = 1, shard = "other", ratings = true, ranks = {tier = [{name = "Bronze", from = 0}]}},
		]`)
	url := registrytest.NATS(t)
	leader := start(t, dir, "serve", "--nats", url, "--http", "")
	leader.url()
	expect, c := commandsAt(t, dir, url), registrytest.Client(t, url)
	play := func(queue, first, second string) *api.Match {
		r := api.Registration{Player: first, Version: "1", Pings: map[string]float64{"west": 20}}
		go c.Find(t.Context(), queue, r) //nolint:errcheck // the other's match shows that it worked
		r.Player = second
		return &must(c.Find(t.Context(), queue, r)).Match
	}

	expect(0, `^no match`, "matches")
	duel, ranked := play("duel", "ada", "bo"), play("ranked", "cy", "di")
	leader.kill()
	start(t, dir, "serve", "--nats", url, "--http", "").url()
	expect(0, `(?s)\n`+duel.ID+` +duel +1 +west +- +2 .*\n`+ranked.ID, "matches")
	expect(0, `(?s)`+duel.ID+`.*and 1 newer`, "matches", "--limit", "1")
	expect(0, `"live":1`, "matches", "--queue", "Ranked", "--json")
	expect(exitFailure, `no datacenter is named "east"`, "matches", "--datacenter", "east")

	expect(exitFailure, `no match with the id "m0"`, "stop", "m0")
	expect(0, `stopped after .* \(hung\\x1b\)`, "stop", duel.ID, "--reason", "hung\x1b")
	expect(0, `Since: +stopped after`, "explain", "ada")
	if _, err := c.Rejoin(t.Context(), "ada"); !errors.Is(err, api.ErrUnknownTicket) {
		t.Errorf("rejoining a stopped match gives %v", err)
	}

	must(c.BeginSeason(t.Context(), "ranked", api.NewSeason{Season: 2}))
	receipt := must(c.Report(t.Context(), "ranked", api.Result{Match: ranked.ID, Teams: ranked.Teams, Places: []int{1, 2}}))
	if r := receipt.Ratings[0]; r.Matches != 1 || r.Rank.Matches != 0 {
		t.Errorf("a match from the season before gives %+v", r)
	}
	expect(0, `LIVE +FINISHED +CRASHED +ABANDONED +OVERRAN +STOPPED\nduel +0 +0 +0 +0 +0 +1\nranked +0 +1 +0`, "status")
}
