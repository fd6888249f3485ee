package registry_test

import (
	"fmt"
	"testing"

	"github.com/caucus/caucus/registry/api"
)

func TestAnOfferShowsNothingThatTwoPlayersShare(t *testing.T) {
	a := newServerRig(t, twoSites+"[[queue]]\nname = 'q'\nteam_size = 2\nlease = '0s'\nready_check = '10s'")
	players := []string{"ada", "bo", "cy", "di"}
	ask := func(player, accept string) api.ReadyCheck {
		a.registerWith(player, fmt.Sprintf(`, "wait": 0, "accept": %q`, accept))
		return *a.tickets[player].ReadyCheck
	}
	for _, player := range players {
		a.register(player)
	}
	offers := map[string]bool{}
	for _, player := range players {
		offers[ask(player, "").Match] = true
	}
	if len(offers) != len(players) {
		t.Fatalf("the offers are %v", offers)
	}

	adas, bos := ask("ada", "").Match, ask("bo", "").Match
	if got := ask("ada", adas); !got.Accepted || got.Ready != 1 {
		t.Errorf("having accepted, ada sees %+v", got)
	}
	const match = "mA5" // which is easy to guess
	for _, restart := range a.restarts() {
		restart()
		for _, guess := range []string{adas, match} {
			if got := ask("bo", guess); got.Accepted || got.Ready != 0 || got.Players != 4 || got.Match != bos {
				t.Errorf("bo tries %q, and sees %+v", guess, got)
			}
		}
	}
	for _, player := range players[1:] {
		a.registerWith(player, fmt.Sprintf(`, "wait": 0, "accept": %q`, ask(player, "").Match))
	}
	if m := a.tickets["di"].Match; m == nil || m.ID != match {
		t.Errorf("with all ready, the match is %+v", m)
	}
}
