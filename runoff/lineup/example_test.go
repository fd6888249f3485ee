package lineup_test

import (
	"fmt"
	"time"

	"github.com/caucus/caucus/runoff/lineup"
)

func ExampleBuilder() {
	rules := &lineup.Rules{Teams: 2, TeamSize: 2, Skill: &lineup.SkillRule{
		Range: 100, MaxRange: 400, WidenOver: time.Minute, MaxTeamGap: 50,
	}}
	waiting := []*lineup.Party{
		{Players: []lineup.Player{{ID: "ada", Skill: 1550}, {ID: "bo", Skill: 1450}}},
		{Players: []lineup.Player{{ID: "cy", Skill: 1300}}},
		{Players: []lineup.Player{{ID: "di", Skill: 1720}}},
	}

	builder := lineup.NewBuilder(rules)
	for _, now := range []time.Duration{0, 30 * time.Second} {
		if _, blocker := builder.Build(now, rules.Window(now, waiting[0], nil), waiting); blocker != lineup.None {
			fmt.Println(now, blocker)
			continue
		}
		for _, team := range builder.Lineup().Teams {
			fmt.Println(now, team[0].Player.ID, team[1].Player.ID)
		}
	}
	// Unordered output:
	// 0s too few players within the skill range
	// 30s cy di
	// 30s ada bo
}
