// Package lineup decides who may play together and on which team: parties,
// skill, roles, attributes, avoid lists and leagues.
//
// It is pure, and knows nothing of datacenters or NATS. Times are durations
// since an epoch of the caller's choosing.
package lineup

import "time"

// Rules say what a legal lineup is. Only Teams and TeamSize are required.
type Rules struct {
	Teams    int
	TeamSize int

	// MinPlayers may start a match once its oldest ticket has waited FillTime.
	// Zero means that every match is full.
	MinPlayers int
	FillTime   time.Duration

	// LikePartiesFor is how long a party holds out for opponents of its own size.
	LikePartiesFor time.Duration

	// Attributes name the values on which players must agree, such as platform.
	Attributes []string

	Skill   *SkillRule
	Roles   *RoleRule
	Leagues *LeagueRule
}

// Size returns the number of seats in a full match.
func (r *Rules) Size() int { return r.Teams * r.TeamSize }

// A SkillRule keeps a match near the skill of its oldest ticket.
type SkillRule struct {
	Range      float64 // on arrival
	MaxRange   float64 // after WidenOver
	WidenOver  time.Duration
	MaxTeamGap float64 // between the teams' mean skills; +Inf for no limit

	// Adaptive starts the range wider where the ladder is thinly populated.
	Adaptive bool
}

// A RoleRule is the composition of every team.
type RoleRule struct {
	Roles []Role
	// FillAfter is the wait after which a player takes any role. Zero means never.
	FillAfter time.Duration
}

// A Role is a kind of seat, and how many of them a team has.
type Role struct {
	Name  string
	Seats int
}

// A LeagueRule keeps a match within neighbouring leagues.
type LeagueRule struct {
	Reach    int // leagues on either side of the oldest ticket's
	MaxReach int // when few are online
}
