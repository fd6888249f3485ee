package registry_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/wire"
)

// West is 50 ms farther than east, and its server is fuller.
func TestClassicTakesTheHighestWeightedSum(t *testing.T) {
	for settings, want := range map[string]string{
		"policy = 'classic'":                              "score: fuller 1.5, nearer 1.1",
		"policy = 'classic'\nservers.weights.latency = 4": "score: nearer 3.5, fuller 3.3",
		"policy = 'runoff'":                               "cost: nearer 1.1, fuller 1.5",
	} {
		a := newServerRig(t, twoSites+dropInQueue+"team_size = 10\n"+settings)
		a.run("west", "fuller", 9)
		a.run("east", "nearer", 3)
		ranking, err := a.Rank(a.request("ada", ""), a.now)
		if err != nil {
			t.Fatal(err)
		}
		first, second := ranking.Servers[0], ranking.Servers[1]
		expectSame(t, fmt.Sprintf("%s: %s %v, %s %v", ranking.By, first.Server, first.Score, second.Server, second.Score), want)
		a.register("ada")
		a.expectOn(first.Server, "ada")
	}
}

func TestARegistrationGoesToTheServerThatRankListsFirst(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(24) {
		rng := rand.New(rand.NewPCG(seed, 0))
		oneOf := func(choices ...string) string { return choices[rng.IntN(len(choices))] + "\n" }
		mode := []string{"mode = 'drop-in'", "mode = 'backfill'\nteams = 1", "mode = 'open-world'\nworld = {max = [400, 100], zone_size = 100, settle = '1h'}"}[seed%3]
		a := newServerRig(t, twoSites+oneOf("", "penalty = 40")+"[[queue]]\nname = 'q'\nteam_size = 4\n"+mode+"\n"+
			oneOf("", "", "policy = 'classic'")+
			"servers.hold = '4s'\n"+oneOf("", "", "servers.weights = {latency = 0}", "servers.weights = {latency = 5, occupancy = 2}"))
		var known []string // players who have or had a seat
		for i := range 5 {
			r := a.run([]string{"west", "east"}[i%2], fmt.Sprint("s", i, "-"), 1+rng.IntN(3))
			for _, seat := range r.Players {
				if known = append(known, seat.Player); seed%3 == 2 {
					r.Positions = append(r.Positions, api.Position{Player: seat.Player, X: new(api.Coordinate(400 * rng.Float64())), Y: new(api.Coordinate(50))})
				}
			}
		}
		for i := range 90 {
			a.wait(time.Duration(rng.IntN(6)) * 100 * time.Millisecond)
			player, recent := fmt.Sprint("p", i), known[len(known)-1-rng.IntN(3)]
			if rng.IntN(3) == 0 {
				player = []string{recent, known[rng.IntN(len(known))]}[rng.IntN(2)]
			}
			body := fmt.Sprintf(`{"player": %q, "version": "1", "wait": 30, "pings": {"west": %d, "east": %d}%s}`, player, 10+rng.IntN(170), 10+rng.IntN(170),
				oneOf("", "", fmt.Sprintf(`, "friends": [%q]`, recent), fmt.Sprintf(`, "position": {"x": %d, "y": 50}`, rng.IntN(400)), fmt.Sprintf(`, "join": {"server": "s%d-"}`, rng.IntN(5))))
			if by, ok := a.rankAndRegister(player, body); ok {
				seen[by]++
			} else {
				t.Fatalf("seed %d: %s", seed, strings.TrimSpace(body))
			}
			known = append(known, player)
		}
	}
	for _, by := range []string{"cost", "score", "own_seat", "position", "join", "new server"} {
		if seen[by] < 10 {
			t.Errorf("only %d went by %s", seen[by], by)
		}
	}
}

// rankAndRegister reports whether the two agreed, and on what grounds.
func (a *serverRig) rankAndRegister(player, body string) (by string, ok bool) {
	request, err := wire.Registration(a.config, a.config.Queues[0], []byte(body))
	if err != nil {
		a.t.Fatal(err)
	}
	ranking, err := a.Rank(request, a.now)
	if err != nil {
		a.t.Fatal(err)
	}
	delete(a.tickets, player)
	if err := a.submit("q", player, []byte(body)); err != nil {
		a.t.Fatal(err)
	}
	var went string
	if m := a.tickets[player].Match; m != nil {
		went = m.ID
	} else {
		_, _ = a.Cancel(a.config.Queues[0], api.Cancellation{Player: player}, a.now) // so that they can come again
	}
	switch place := slices.IndexFunc(ranking.Servers, func(s api.RankedServer) bool { return s.Server == went }); {
	case ranking.By != "":
		by, ok = ranking.By, place == 0
	case len(ranking.Servers) > 0:
		by, ok = "new server", place < 0 && ranking.NewServer.Chosen
	default:
		ok = went == "" || !a.Explain(api.Inquiry{ID: player}, a.now)[0].Match.Joined
	}
	if !ok {
		a.t.Logf("%s went to %q, after %+v", player, went, ranking)
	}
	return by, ok
}
