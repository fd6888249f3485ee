package config

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/runoff/rules"
)

func TestEveryKeyCompilesToOneOfThreeShapes(t *testing.T) {
	config, err := load(t, least+`attributes = ["map"]
values = { language = ["en", "fr"] }
fresh_opponents_for = "20s"
skill = { range = 100, team_gap = 10, step = [{ after = "5s", team_gap = 50 }, { after = "15s", range = 300, team_gap = 100 }] }
rule = [
  { same = "language", ms = 40, drop_after = "1m" },
  { near = "level", range = 5, max_range = 20, mutual = true, default = 1 },
  { same = "platform" },
  { near = "age", ms_per_unit = 2, best_weight = 1 },
]`)
	if err != nil {
		t.Fatal(err)
	}
	q, want := config.Queues[0], rules.Set{
		Near: []rules.Near{
			{Name: "skill", Range: rules.Stepped(100, rules.Step{After: 15 * time.Second, To: 300})},
			{Name: "level", Number: rules.FirstOwn, Range: rules.Limit{Start: 5, End: 20, Over: 2 * time.Minute}, Mutual: true},
			{Name: "age", Number: rules.FirstOwn + 1, Range: rules.Fixed(math.Inf(1)), Ms: 2, BestWeight: 1},
		},
		Share: []rules.Share{{Name: "map"}, {Name: "platform"}, {Name: "language", Ms: 40, DropAfter: rules.Drop(time.Minute)}},
		Apart: rules.Apart{RematchAfter: 20 * time.Second},
	}
	if got := q.Rules.Lineup.Set; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	for waited, gap := range map[time.Duration]float64{5*time.Second - 1: 10, 5 * time.Second: 50, time.Hour: 100} {
		if got := q.Rules.Lineup.TeamGap.After(waited); got != gap {
			t.Errorf("the gap after %v is %v, want %v", waited, got, gap)
		}
	}
	if d := q.DefaultNumbers; d[0] != 1 || !math.IsNaN(d[1]) || q.ValuesOf("language") == nil {
		t.Errorf("the defaults are %v, and the values %v", d, q.Values)
	}
}

func TestContradictoryRulesAreRefusedWithTheirLines(t *testing.T) {
	const rule, level = "[[queue.rule]]\n", "[[queue.rule]]\nnear = 'level'\nrange = 5\n"
	for settings, want := range map[string]string{
		"good_ping = 200":                                  "6: queue[0].good_ping: must not be over max_ping",
		"bad_ping = 180":                                   "6: queue[0].bad_ping: must be under max_ping",
		"good_ping = 50\nbad_ping = 40":                    "7: queue[0].bad_ping: must not be under good_ping",
		"policy = 'classic'\nbad_ping = 40":                "7: queue[0].bad_ping: needs policy",
		rule + "ms = 4":                                    "6: queue[0].rule[0]: must have either same or near",
		level + "same = 'a'":                               "6: queue[0].rule[0]: must have either same or near",
		rule + "same = 'a'\nrange = 4":                     "8: queue[0].rule[0].range: is for a rule with near",
		rule + "same = 'a'\nms = 0":                        "8: queue[0].rule[0].ms: must be above 0",
		rule + "same = 'a'\ndrop_after = '5m'":             "8: queue[0].rule[0].drop_after: must be shorter than the timeout",
		rule + "near = 'a'":                                "6: queue[0].rule[0].range: is required",
		rule + "near = 'Skill'\nrange = 1":                 "7: queue[0].rule[0].near: cannot be",
		level + "ms = 4":                                   "9: queue[0].rule[0].ms: is for a rule with same",
		level + "max_range = 4":                            "9: queue[0].rule[0].max_range: must not be under range",
		level + "widen_over = '1m'":                        "9: queue[0].rule[0].widen_over: needs max_range",
		level + rule + "same = 'LEVEL'":                    "10: queue[0].rule[1].same: \"LEVEL\" already has a rule",
		"attributes = ['level']\n" + level:                 "8: queue[0].rule[0].near: \"level\" already has a rule",
		strings.Repeat(level, 5):                           "19: queue[0].rule[4].near: is one more than the 4 allowed",
		strings.Repeat(rule+"same = 'a'\n", 17):            "39: queue[0].rule[16].same: is one more than the 16 allowed",
		"values = { level = ['1'] }\n" + level:             "6: queue[0].values.level: is not one of",
		"policy = 'classic'\n" + level + "ms_per_unit = 1": "10: queue[0].rule[0].ms_per_unit: needs policy",
		"mode = 'open-world'\nworld = { max = [9, 9], zone_size = 3 }\n" + level: "6: queue[0].mode: an open world",

		level + "step = [{ after = '9s', range = 4 }]":                               "9: queue[0].rule[0].step[0].range: must not be under 5",
		level + "step = [{ after = '9s' }]":                                          "9: queue[0].rule[0].step[0].range: is required",
		level + "step = [{ after = '9s', range = 6 },\n{ after = '9s', range = 7 }]": "10: queue[0].rule[0].step[1].after: must be later",
		level + "step = [{ after = '9m', range = 6 }]":                               "9: queue[0].rule[0].step[0].after: must be shorter",
		level + "step = [{ after = '9s', range = 6 }]\nmax_range = 9":                "10: queue[0].rule[0].max_range: cannot be given with steps",
		level + "step = [{ after = '9s', range = 6 }]\ndrop_after = '9s'":            "10: queue[0].rule[0].drop_after: must be later than the last step",
		"[queue.skill]\nstep = [{ after = '9s' }]":                                   "7: queue[0].skill.step[0]: needs range or team_gap",
		"[queue.skill]\nstep = [{ after = '9s', team_gap = 9 }]":                     "6: queue[0].skill.team_gap: is required",
		"[queue.skill]\nstep = [{ after = '9s', range = 200 }]\nms_per_skill = 1":    "8: queue[0].skill.ms_per_skill: cannot be given with steps",
	} {
		if _, err := load(t, least+settings); err == nil || !strings.Contains(err.Error(), "caucus.toml:"+want) {
			t.Errorf("%q gives %v, want %q", settings, err, want)
		}
	}
}
