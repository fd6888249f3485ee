package lineup_test

import (
	"fmt"
	"time"

	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

func ExampleBuilder() {
	skill := rules.Near{Name: "skill", Range: rules.Limit{Start: 100, End: 400, Over: time.Minute}}
	r := &lineup.Rules{Teams: 2, TeamSize: 2, Set: rules.Set{Near: []rules.Near{skill}}, TeamGap: rules.Fixed(50)}
	waiting := []*rules.Party{
		{Players: []rules.Player{{ID: "ada", Skill: 1550}, {ID: "bo", Skill: 1450}}},
		{Players: []rules.Player{{ID: "cy", Skill: 1300}}},
		{Players: []rules.Player{{ID: "di", Skill: 1720}}},
	}

	builder := lineup.NewBuilder(r)
	for _, now := range []time.Duration{0, 30 * time.Second} {
		if _, blocker := builder.Build(now, r.Window(now, waiting[0], nil), waiting); blocker != lineup.None {
			fmt.Println(now, r.Describe(blocker))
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
