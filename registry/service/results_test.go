package service_test

import (
	"errors"
	"testing"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

const ratedQueues = `
datacenter = [{name = "west"}]
queue = [
  {name = "casual", team_size = 2},
  {name = "ranked", team_size = 1, ratings = true, cooldown = "1m", skill = {max_range = 200}},
]`

func TestALeaverGetsOneCooldownHoweverOftenTheyAreReported(t *testing.T) {
	c := registrytest.Client(t, registrytest.Start(t, ratedQueues).URL)
	result := api.Result{Match: "m", Teams: [][]string{{"ada"}, {"bo"}}, Places: []int{1, 2}, Leavers: []string{"bo"}}
	for range 2 {
		registrytest.Eventually(t, "the result is stored", func() bool {
			_, err := c.Report(t.Context(), "ranked", result)
			return err == nil
		})
	}
	_, err := c.Register(t.Context(), "ranked", api.Registration{Player: "bo", Version: "1", Pings: map[string]float64{"west": 20}})
	if refusal, _ := errors.AsType[*api.Error](err); !errors.Is(err, api.ErrCooldown) || refusal.RetryAfter > 60 {
		t.Errorf("the leaver was told %v", err)
	}
}

func TestEachOfATicketsQueuesUsesItsOwnRatings(t *testing.T) {
	c := registrytest.Client(t, registrytest.Start(t, ratedQueues).URL)
	registrytest.Eventually(t, "the ratings are stored", func() bool {
		_, err := c.ImportRatings(t.Context(), "ranked", []api.ImportedRating{{Player: "ada", Rating: new(2500.0)}, {Player: "cy", Rating: new(2450.0)}})
		return err == nil
	})
	var last api.Ticket
	for _, player := range []string{"ada", "bo", "cy"} {
		r := api.Registration{Player: player, Version: "1", Pings: map[string]float64{"west": 20}, Skill: new(1.0), Also: []string{"ranked"}}
		if player == "cy" {
			r.Wait = 10
		}
		var err error
		if last, err = c.Register(t.Context(), "casual", r); err != nil {
			t.Fatal(err)
		}
	}
	if m := last.Match; m == nil || m.Queue != "ranked" || m.Teams[0][0] == "bo" || m.Teams[1][0] == "bo" {
		t.Errorf("the two strong players got %+v", m)
	}
}
