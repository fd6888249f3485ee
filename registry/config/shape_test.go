package config

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/runoff/lineup"
)

func TestTeamsMayDifferInSizeAndRoles(t *testing.T) {
	config, err := load(t, least+`team_sizes = [4, 2]
bots = true
role = [{name = "medic", teams = [0], min = 1}, {name = "Medic", teams = [1]}, {name = "scout"}]`)
	if err != nil {
		t.Fatal(err)
	}
	want := lineup.Rules{
		Teams: 2, TeamSize: 4, TeamSizes: []int{4, 2}, Bots: true, MinPlayers: 1, FillTime: 30 * time.Second,
		Roles: &lineup.RoleRule{
			Roles:  []lineup.Role{{Name: "medic", Seats: 4}, {Name: "scout", Seats: 1}},
			Quotas: [][]lineup.Quota{{{Least: 1, Most: 4}, {Most: 1}}, {{Most: 1}, {Most: 1}}},
		},
	}
	if got := config.Queues[0].Rules.Lineup; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %+v", got, got.Roles)
	}
}

func TestContradictoryShapesAreRefusedWithTheirLines(t *testing.T) {
	for settings, want := range map[string]string{
		"teams = 2\nteam_sizes = [4, 1]":          "7: queue[0].team_sizes: takes the place",
		"team_sizes = []":                         "6: queue[0].team_sizes: must list 1 to 32",
		"team_sizes = [4, 0]":                     "6: queue[0].team_sizes: must be a whole number",
		"team_sizes = [200, 1]":                   "6: queue[0].team_sizes: add up to 201",
		"team_sizes = 4":                          "6: queue.team_sizes: must be a list",
		"max_party = 7":                           "6: queue[0].max_party: must be a whole number from 1 to 6",
		"min_players = 1":                         "6: queue[0].min_players: of 1 leaves a player with no opponent",
		"min_teams = 2":                           "6: queue[0].min_teams: is for short matches",
		"min_players = 4\nmin_teams = 3":          "7: queue[0].min_teams: must be a whole number from 1 to 2",
		"bots = true\nequal_teams = true":         "7: queue[0].equal_teams: is for matches that stay short",
		"bots = true\nmode = 'drop-in'":           "6: queue[0].bots: is not for",
		"bots = true\ntimeout = '10s'":            "4: queue[0].fill_time: must be shorter",
		"min_players = 4\nsame_roles = false":     "7: queue[0].same_roles: needs",
		"bots = true\nsame_roles = 'always'":      "7: queue[0].same_roles: cannot always hold",
		"allow_no_fill = true\nmode = 'backfill'": "6: queue[0].allow_no_fill: is not for",

		"team_sizes = [4, 1]\nallow_no_fill = true":                "7: queue[0].allow_no_fill: needs teams of one size",
		"team_sizes = [4, 1]\nmin_players = 3\nequal_teams = true": "8: queue[0].equal_teams: contradicts",
		"team_sizes = [4, 1]\nmin_players = 3\nmin_teams = 2":      "8: queue[0].min_teams: is not for team_sizes",

		"team_sizes = [4, 1]\nrole = [{name = 'a', seats = 4}]":                  "6: queue[0].team_sizes: gives team 1 a size of 1, but its roles have 4 seats",
		"team_sizes = [1, 1]\nrole = [{name = 'a'},\n{name = 'b', teams = [2]}]": "8: queue[0].role[1].teams: must be a whole number from 0 to 1",
		"role = [{name = 'a', seats = 6, teams = [0]}]":                          "6: queue[0].role[0].teams: needs team_sizes",
		"role = [{name = 'a', seats = 6, max = 6}]":                              "6: queue[0].role[0].max: takes the place of seats",
		"role = [{name = 'a', min = 7, max = 6}]":                                "6: queue[0].role[0].min: must be a whole number from 0 to 6",
		"team_size = 5\nrole = [{name = 'a', max = 4}]":                          "6: queue[0].team_size: is 5, but the roles allow at most 4",
		"team_size = 5\nrole = [{name = 'a', min = 3}, {name = 'b', min = 3}]":   "6: queue[0].team_size: is 5, but the roles need at least 6",

		"[queue.skill]\nteam_gap = 60\nmax_team_gap = 50": "8: queue[0].skill.max_team_gap: must not be under team_gap",
		"[queue.skill]\nmax_party_spread = 0":             "7: queue[0].skill.max_party_spread: must be above 0",
		"[queue.skill]\nbest_weight = 50":                 "7: queue[0].skill.best_weight: must be a number from 0 to 1",
	} {
		if _, err := load(t, least+settings); err == nil || !strings.Contains(err.Error(), "caucus.toml:"+want) {
			t.Errorf("%q gives %v, want %q", settings, err, want)
		}
	}
}
