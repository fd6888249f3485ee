package lineup

import "time"

// A Party is the players of one ticket. It is never split.
type Party struct {
	Arrived time.Duration
	Players []Player
}

// A Player is one member of a party.
type Player struct {
	ID     string
	Skill  float64
	Traits *Traits // nil for most players, who then pay nothing for it
}

// Traits are what the less common rules need to know of a player.
type Traits struct {
	Roles      []int       // indexes into RoleRule.Roles, most wanted first; none means any
	Attributes []Attribute // one for each of Rules.Attributes; none means all empty
	Avoid      []string    // players not to be matched with
	League     int
}

// An Attribute is a player's value, such as "pc" for platform. Two players with
// different values meet only if both opted in to cross-play.
type Attribute struct {
	Value     string
	CrossPlay bool
}
