package lineup_test

import (
	"testing"
	"time"

	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

func BenchmarkBuild(b *testing.B) {
	impossible := rules.Fixed(0)
	for _, c := range []struct {
		name    string
		rules   lineup.Rules
		parties int
		solo    bool
	}{
		{"plain 6v6", lineup.Rules{Teams: 2, TeamSize: 6}, 12, true},
		{"parties 6v6", lineup.Rules{Teams: 2, TeamSize: 6}, 12, false},
		{"skill 6v6", lineup.Rules{Teams: 2, TeamSize: 6, Set: widening(), TeamGap: rules.Fixed(50)}, 14, true},
		{"skill, parties and roles 5v5", lineup.Rules{Teams: 2, TeamSize: 5, Set: widening(), TeamGap: rules.Fixed(50), Roles: trinity(), LikePartiesFor: time.Minute}, 14, false},
		{"skill and parties 100v100", lineup.Rules{Teams: 2, TeamSize: 100, Set: widening(), TeamGap: rules.Fixed(50)}, 250, false},
		{"hopeless 5v5", lineup.Rules{Teams: 2, TeamSize: 5, Set: widening(), TeamGap: impossible}, 128, true},
		{"hopeless 100v100", lineup.Rules{Teams: 2, TeamSize: 100, Set: widening(), TeamGap: impossible}, 600, true},
	} {
		b.Run(c.name, func(b *testing.B) {
			r, d, now := &c.rules, newDice(1), epoch+time.Minute
			pools := make([][]*rules.Party, 32)
			for i := range pools {
				pools[i] = d.pool(r, c.parties)
				for _, p := range pools[i] {
					if c.solo {
						p.Players = p.Players[:1]
					}
					for j := range p.Players {
						p.Players[j].Traits.Avoid = nil
					}
				}
			}
			builder, found := lineup.NewBuilder(r), 0
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				pool := pools[i%len(pools)]
				if _, blocker := builder.Build(now, r.Window(now, pool[0], nil), pool); blocker == lineup.None {
					builder.Lineup()
					found++
				}
			}
			b.ReportMetric(float64(found)/float64(b.N), "found/op")
		})
	}
}
