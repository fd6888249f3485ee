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
	// Zero means that every match is full. A short match has as few teams as
	// will hold it, but at least two, and their sizes differ by at most one.
	MinPlayers int
	FillTime   time.Duration

	// LikePartiesFor is how long a party holds out for an opposing party of like
	// size: its own size for the first half, and within one for the second.
	LikePartiesFor time.Duration

	// Attributes name the values on which players must agree, such as platform.
	Attributes []string

	Skill   *SkillRule
	Roles   *RoleRule
	Leagues *LeagueRule
}

// Size returns the number of seats in a full match.
func (r *Rules) Size() int { return r.Teams * r.TeamSize }

// Plain reports whether any Size solo players without traits make a match.
func (r *Rules) Plain() bool {
	return r.Skill == nil && r.Roles == nil && r.Leagues == nil && len(r.Attributes) == 0
}

// A SkillRule keeps a match near the skill of its oldest ticket.
type SkillRule struct {
	Range      float64 // on arrival
	MaxRange   float64 // after WidenOver
	WidenOver  time.Duration
	MaxTeamGap float64 // between the teams' mean skills; +Inf for no limit

	// Adaptive starts the range wider where the ladder is thinly populated.
	Adaptive bool

	// MsPerSkill is the ping that a player would trade for a match whose mean is one
	// point nearer their own skill. If it is set, whoever chooses among lineups
	// weighs skill by it, and the range is the widest from the start.
	MsPerSkill float64
}

// A RoleRule is the composition of every team.
type RoleRule struct {
	Roles []Role // at most MaxRoles, whose seats add up to TeamSize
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

	// StretchAfter is the wait that adds a league to the reach when few are
	// online. It takes four times as long when many are. Zero means 30 seconds.
	StretchAfter time.Duration
}
