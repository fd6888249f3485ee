package bench

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnExpiredTicketIsToldItsTrueReason(t *testing.T) {
	line := func(at float64, player, fields string) string {
		return fmt.Sprintf(`{"at": %v, "queue": "q", "player": %q, "version": "1", "pings": {"a": %d}%s}`+"\n", at, player, 20+int(at)%9, fields)
	}
	many := func(n int, fields string) (lines string) {
		for i := range n {
			lines += line(float64(i)/100, fmt.Sprint("p", i), fields)
		}
		return lines
	}
	const weak, strong = `, "skill": 1000`, `, "skill": 3000`
	for name, c := range map[string]struct{ queues, trace, want string }{
		"those who could have filled it expire first": {
			"team_size = 2\nskill = {}", line(0, "ada", strong) + line(1, "bo", weak) + line(2, "cy", weak) + line(3, "di", weak),
			"too few players within the skill range",
		},
		"too few all along": {"team_size = 2", many(3, ""), "too few players: 3 of 4 in this queue and version"},
		"classic":           {"team_size = 1\nskill = {}\npolicy = 'classic'", line(0, "ada", strong) + line(1, "bo", weak), "too few players within the skill range"},
		"alike in skill, on other maps": {
			"team_size = 1\nskill = {}\nattributes = ['map']", line(0, "ada", weak+`, "attributes": {"map": "dust"}`) + line(1, "bo", weak+`, "attributes": {"map": "nuke"}`),
			"too few players with the same map",
		},
		"new pings at the last moment": {
			"team_size = 1\nskill = {}", line(0, "ada", strong) + line(5, "bo", weak) + line(301, "bo", weak), "too few players within the skill range",
		},
		"a backlog that expires at once": {
			"team_size = 2\nrole = [{name = 'tank'}, {name = 'healer'}]", many(100, `, "roles": ["tank"]`), "too few players for a role",
		},
		"equal teams": {
			"team_size = 3\nmin_players = 3\nequal_teams = true", many(3, ""), "too few players for the teams that a match must have",
		},
		"several queues, with other timeouts": {
			"team_size = 2\n[[queue]]\nname = 'duel'\nteam_size = 1\nskill = {}\ntimeout = '24h'\n[[queue]]\nname = 'brief'\nteam_size = 2\ntimeout = '1s'",
			line(0, "ada", strong+`, "also": ["duel", "brief"]`) + line(1, "bo", weak+`, "also": ["duel", "brief"]`),
			"too few players: 2 of 4 in this queue and version (q, brief); too few players within the skill range (duel)",
		},
	} {
		var out strings.Builder
		config := parse(t, "[[datacenter]]\nname = 'a'\n[[queue]]\nname = 'q'\n"+c.queues)
		if _, err := Replay(config, ReplayOptions{}, &out, Trace{name, strings.NewReader(c.trace)}); err != nil || out.Len() == 0 {
			t.Fatalf("%s: %v", name, err)
		}
		for _, e := range eventsIn(t, out.String()) {
			if e.Reason != "no match within 5m0s: "+c.want {
				t.Errorf("%s: %v was told %q", name, e.Players, e.Reason)
			}
		}
	}
}
