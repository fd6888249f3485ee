package lineup

// A Lineup is the players of one match, team by team.
type Lineup struct {
	Teams [][]Seat // under Rules.Bots or DropIn it has every team, even an empty one
	Bots  []Bot
}

// A Seat is one player's place on a team.
type Seat struct {
	Player *Player
	Role   int // an index into RoleRule.Roles; zero in a queue without roles
}

// A Blocker names the rule that stands between a party and a match.
type Blocker uint8

// The blockers, in the order in which a search meets them. It meets Side with PartySizes.
const (
	None        Blocker = iota
	TooFew              // even with no rules, the candidates could not make the teams
	Attributes          // too few agree on an attribute
	League              // too few are in neighbouring leagues
	SkillRange          // too few are within the skill range
	Avoid               // too few remain once avoid lists are honoured
	PartySizes          // the parties do not pack into teams
	Roles               // a role has too few takers
	LikeParties         // a party still holds out for opponents of its size
	TeamGap             // no split into teams is even enough
	Side                // too few will play on a side
	Lead                // in a Game, a team would have too many more players than the others
)

var blockerText = [...]string{
	None:        "nothing blocks a match",
	TooFew:      "too few players for the teams that a match must have",
	Attributes:  "too few players with matching attributes",
	League:      "too few players in neighbouring leagues",
	SkillRange:  "too few players within the skill range",
	Avoid:       "avoid lists keep the players apart",
	PartySizes:  "the parties do not fit into teams",
	Roles:       "too few players for a role",
	LikeParties: "waiting for opponents with a party of like size",
	TeamGap:     "the teams would be too uneven",
	Side:        "too few players for a side",
	Lead:        "a team would have too many more players",
}

// further returns the blocker that a search meets later.
func further(a, b Blocker) Blocker {
	if a == Side && b > PartySizes || b == Side && a > PartySizes {
		return min(a, b)
	}
	return max(a, b)
}

func (b Blocker) String() string { return blockerText[b] }
