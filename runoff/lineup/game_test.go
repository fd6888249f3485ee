package lineup

import (
	"fmt"
	"testing"

	"github.com/caucus/caucus/runoff/rules"
)

func TestAGameUnderWayKeepsTheRulesOfANewMatch(t *testing.T) {
	party := func(size int, skill float64) *rules.Party {
		p := new(rules.Party)
		for i := range size {
			p.Players = append(p.Players, rules.Player{ID: fmt.Sprint("new", i), Skill: skill})
		}
		return p
	}
	game := func(lead int, teams ...[]float64) *Game {
		g := &Game{MaxLead: lead}
		for team, skills := range teams {
			for i, skill := range skills {
				g.Seated = append(g.Seated, Seated{Player: rules.Player{ID: fmt.Sprint(team, "/", i), Skill: skill}, Team: team})
			}
		}
		return g
	}
	custom := func(g *Game) *Game { g.Custom = true; return g }
	ten := Rules{Teams: 2, TeamSize: 10}
	ranged := func(mutual bool) Rules {
		return Rules{Teams: 2, TeamSize: 10, Set: rules.Set{Near: []rules.Near{{Name: "skill", Range: rules.Fixed(200), Mutual: mutual}}}, TeamGap: rules.Fixed(1000)}
	}
	four := []float64{0, 0, 0, 0}
	for name, c := range map[string]struct {
		rules Rules
		party *rules.Party
		game  *Game
		want  Blocker
	}{
		"five on four against four":      {ten, party(5, 0), game(2, four, four), Lead},
		"two on four against four":       {ten, party(2, 0), game(2, four, four), None},
		"five beside a lone player":      {ten, party(5, 0), game(2, four[:1]), Lead},
		"five in an empty game":          {ten, party(5, 0), game(2), None},
		"five among friends":             {ten, party(5, 0), custom(game(2, four, four)), None},
		"five in a game of one team":     {Rules{Teams: 1, TeamSize: 12}, party(5, 0), game(2, four[:1]), None},
		"near the mean":                  {ranged(false), party(1, 1000), game(0, []float64{700}, []float64{1300}), None},
		"near the mean, far from anyone": {ranged(true), party(1, 1000), game(0, []float64{700}, []float64{1300}), Near},
		"far from the mean":              {ranged(false), party(1, 0), game(0, []float64{700}, []float64{1300}), Near},
		"far from the mean of friends":   {ranged(true), party(1, 0), custom(game(0, []float64{700}, []float64{1300})), None},
	} {
		if _, got := c.rules.Join(0, c.party, c.game, -1); got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}
