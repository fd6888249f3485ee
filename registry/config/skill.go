package config

import (
	"math"
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff"
	"github.com/caucus/caucus/runoff/lineup"
)

func readSkill(queue place, q *model.Queue) {
	const widest = 2 * api.MaxSkill
	t := queue.table("skill", "fair-matches.md#skill", "Even an empty one turns on matching by skill")
	var rule lineup.SkillRule

	first := read(t, "range", 150, number{0, widest}, "How far from the oldest ticket's skill the others may be")
	last := read(t, "max_range", max(600, first.value), number{0, widest}, "The range grows to this as that ticket waits. Neither default crosses the other key")
	rule.Range, rule.MaxRange = min(first.value, last.value), last.value
	last.refuseIf(first.given && last.value < first.value, "must not be under range (%v)", first.value)
	rule.WidenOver = read(t, "widen_over", 2*time.Minute, duration{0, day}, "How long it takes to grow, in 60 even steps").value

	gap := read(t, "max_team_gap", math.Inf(1), number{0, widest}, "The most that any two teams' mean skills may differ").defaultIs("no limit")
	rule.TeamGap = read(t, "team_gap", 0, limit{widest}, "That limit on arrival. It grows to `max_team_gap` as the range does").defaultIs("`max_team_gap`").value
	rule.MaxTeamGap = gap.value
	gap.refuseIf(rule.MaxTeamGap < rule.TeamGap, "must not be under team_gap (%v)", rule.TeamGap)

	rule.Mutual = read(t, "mutual", false, boolean{}, "Every two tickets of a new match must be within the range of each").value
	rule.Adaptive = read(t, "adaptive", false, boolean{}, "Starts the range wider where the ladder is thinly populated").value
	rule.BestWeight = read(t, "best_weight", 0, number{0, 1}, "Moves a party's skill from its mean, at 0, to its best player's, at 1").value
	rule.MaxPartySpread = read(t, "max_party_spread", 0, limit{widest}, "A party whose best and worst are further apart is refused").defaultIs("no limit").value
	price := read(t, "ms_per_skill", 0, number{0, 10}, "The extra ping that a player would trade for being one point of skill nearer the match's mean")
	rule.MsPerSkill = price.value
	price.refuseIf(price.value > 0 && q.Rules.Policy == runoff.Classic, `needs policy = "runoff": the classic one trades nothing`)
	skill := read(t, "default", 0, number{-api.MaxSkill, api.MaxSkill}, "The skill of a player who gives none, who is otherwise refused").defaultIs("none")
	q.Rules.Lineup.Skill, q.DefaultSkill = ifGiven(t, rule), ifGiven(skill.place, skill.value)
}
