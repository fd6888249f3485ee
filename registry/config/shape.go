package config

import (
	"time"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/runoff/lineup"
)

// readTeams reads how many teams a full match has, and their sizes.
func (t queueTable) readTeams(at place, rules *lineup.Rules) {
	rules.Teams = at.integer("teams", t.Teams, 2, 1, api.MaxPlayers)
	rules.TeamSize = at.integer("team_size", t.TeamSize, 6, 1, api.MaxPlayers)
	switch n := len(t.TeamSizes); {
	case t.TeamSizes == nil:
		if rules.Size() > api.MaxPlayers {
			at.faultf("team_size", "%d teams of %d are more than the %d players that a match may have", rules.Teams, rules.TeamSize, api.MaxPlayers)
		}
	case n == 0 || n > lineup.MaxSides:
		at.faultf("team_sizes", "must list 1 to %d teams, not %d; for more, use teams and team_size", lineup.MaxSides, n)
	default:
		if t.Teams.given || t.TeamSize.given {
			at.faultf("team_sizes", "takes the place of teams and team_size, so leave those out")
		}
		for _, size := range t.TeamSizes {
			rules.TeamSizes = append(rules.TeamSizes, at.integer("team_sizes", size, 1, 1, api.MaxPlayers))
		}
		rules.Teams, rules.TeamSize = n, rules.LargestTeam()
		if rules.Size() > api.MaxPlayers {
			at.faultf("team_sizes", "add up to %d, which is more than the %d players that a match may have", rules.Size(), api.MaxPlayers)
		}
	}
	rules.MaxParty = at.integer("max_party", t.MaxParty, 0, 1, rules.LargestTeam())
}

func sizesDiffer(rules *lineup.Rules) bool {
	return rules.TeamCount()*rules.LargestTeam() != rules.Size()
}

// readShortMatches reads when a match may start before it is full, and how it then looks.
func (t queueTable) readShortMatches(at place, mode string, rules *lineup.Rules) {
	rules.DropIn, rules.Bots = dropsIn(mode), at.flag("bots", t.Bots)
	if rules.Bots && rules.DropIn {
		at.faultf("bots", "is not for a queue whose mode is %q: its empty seats are for the players who come later", mode)
	}
	filled := rules.Bots || rules.DropIn
	if t.MinPlayers.given || filled {
		rules.MinPlayers = at.integer("min_players", t.MinPlayers.or("1"), 0, 1, rules.Size())
		rules.FillTime = at.duration("fill_time", t.FillTime, 30*time.Second, 0, day)
	} else if t.FillTime.given {
		at.faultf("fill_time", "needs min_players")
	}
	if rules.MinPlayers == 1 && !filled && rules.TeamCount() > 1 {
		at.faultf("min_players", "of 1 leaves a player with no opponent; raise it, or set bots = true")
	}

	rules.MinTeams = at.integer("min_teams", t.MinTeams, 0, 1, rules.TeamCount())
	rules.EqualTeams = at.flag("equal_teams", t.EqualTeams)
	for _, key := range []struct {
		name string
		set  bool
	}{{"min_teams", t.MinTeams.given}, {"equal_teams", rules.EqualTeams}, {"same_roles", t.SameRoles.given}} {
		if key.set && filled {
			at.faultf(key.name, "is for matches that stay short, and here bots or later players fill every team")
		} else if key.set && !t.MinPlayers.given {
			at.faultf(key.name, "is for short matches, so it needs min_players")
		}
	}
	if t.MinTeams.given && rules.TeamSizes != nil {
		at.faultf("min_teams", "is not for team_sizes, whose teams all play in every match")
	}
	if rules.EqualTeams && sizesDiffer(rules) {
		at.faultf("equal_teams", "contradicts team_sizes, which differ")
	}
}

// allowsNoFill reads whether a party may keep a team to itself.
func (t queueTable) allowsNoFill(at place, mode string, rules *lineup.Rules) bool {
	allowed := at.flag("allow_no_fill", t.AllowNoFill)
	if allowed && mode != matchMode {
		at.faultf("allow_no_fill", "is not for a queue whose mode is %q, which gives out empty seats", mode)
	} else if allowed && sizesDiffer(rules) {
		at.faultf("allow_no_fill", "needs teams of one size")
	}
	return allowed
}
