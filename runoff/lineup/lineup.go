package lineup

import "github.com/caucus/caucus/runoff/rules"

// A Lineup is the players of one match, team by team.
type Lineup struct {
	Teams [][]Seat // under Rules.Bots or DropIn it has every team, even an empty one
	Bots  []Bot
}

// A Seat is one player's place on a team.
type Seat struct {
	Player *rules.Player
	Role   int // an index into RoleRule.Roles; zero in a queue without roles
}

// A Blocker names the rule that stands between a party and a match.
type Blocker uint8

// The blockers, in the order in which a search meets them. When more than one would keep a party out, the first takes the blame.
const (
	None   Blocker = 0
	TooFew Blocker = 1 // even with no rules, the candidates could not make the teams

	// Each rule between players has one.
	Share   = TooFew + Blocker(rules.FirstShare) // too few agree under the first such rule; the others follow it
	Near    = TooFew + Blocker(rules.FirstNear)  // too few are within its range; likewise
	PingGap = TooFew + Blocker(rules.PingGap)    // too few have a like ping
	Avoid   = TooFew + Blocker(rules.Avoid)      // too few remain once avoid lists are honoured
)

// These concern the teams.
const (
	PartySizes  = Avoid + 1 + iota // the parties do not pack into teams
	Side                           // too few will play on a side
	Roles                          // a role has too few takers
	LikeParties                    // a party still holds out for opponents of its size
	TeamGap                        // no split into teams is even enough
	Lead                           // in a Game, a team would have too many more players than the others
)

// BlockerOf returns that of a rule between players, or None for none.
func BlockerOf(rule rules.ID) Blocker {
	if rule == rules.None {
		return None
	}
	return TooFew + Blocker(rule)
}

// Rule undoes BlockerOf. It returns none for a blocker of another kind.
func (b Blocker) Rule() rules.ID {
	if b < Share || b > Avoid {
		return rules.None
	}
	return rules.ID(b - TooFew)
}

var blockerText = [...]string{
	None:        "nothing blocks a match",
	TooFew:      "too few players for the teams that a match must have",
	PingGap:     "too few players within max_ping_gap of one another",
	Avoid:       "avoid lists keep the players apart",
	PartySizes:  "the parties do not fit into teams",
	Side:        "too few players for a side",
	Roles:       "too few players for a role",
	LikeParties: "waiting for opponents with a party of like size",
	TeamGap:     "the teams would be too uneven",
	Lead:        "a team would have too many more players",
}

// Describe returns a blocker in words fit for a player.
func (r *Rules) Describe(b Blocker) string {
	switch {
	case b == Avoid && r.Apart.RematchAfter > 0:
		return "avoid lists, or having just met, keep the players apart"
	case b < Share || b >= PingGap:
		return blockerText[b]
	case b < Near:
		return "too few players with the same " + r.Name(b.Rule())
	case r.Near[b-Near].Number == rules.League:
		return "too few players in neighbouring leagues"
	}
	return "too few players within the " + r.Name(b.Rule()) + " range"
}
