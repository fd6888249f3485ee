package lineup

import (
	"slices"
	"time"
)

// A Party is the players of one ticket. It is never split.
type Party struct {
	Arrived time.Duration
	Players []Player

	Sides Sides // that it will play; none means any
	// EmptySeats is how many seats it keeps for nobody. It is zero, or else all that
	// its team has left, and the party then counts as a whole team.
	EmptySeats int32
}

// Sides has one bit for each of Rules.TeamSizes.
type Sides uint32

// Seats returns how many seats of a match the party takes.
func (p *Party) Seats() int { return len(p.Players) + int(p.EmptySeats) }

// sidesFor returns the teams that p will play on and fits on, as a set of the kind
// that a roleSeating matches.
func (r *Rules) sidesFor(p *Party) (sides roleSet) {
	for n, size := range r.TeamSizes {
		if (p.Sides == 0 || p.Sides&(1<<n) != 0) && p.Seats() <= size {
			sides |= 1 << n
		}
	}
	return sides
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
	League     int         // from 0 to MaxLeague; higher is stronger

	// AnyOf is nil, or has a list for each of Rules.Attributes. A list that is not
	// empty holds every value that the player accepts, the Attribute's among them.
	AnyOf [][]string
}

// An Attribute is a player's value, such as "pc" for platform. Two players with
// different values meet only if both opted in to cross-play.
type Attribute struct {
	Value     string
	CrossPlay bool
}

// Skill returns the mean skill of the party's players.
func (p *Party) Skill() float64 {
	return p.totalSkill() / float64(len(p.Players))
}

// SkillOf returns the skill at which p is matched: its mean, weighed toward its best.
func (r *Rules) SkillOf(p *Party) float64 {
	mean := p.Skill()
	if len(p.Players) == 1 || r.Skill == nil || r.Skill.BestWeight == 0 {
		return mean
	}
	return mean + r.Skill.BestWeight*(p.skills().hi-mean)
}

// skills returns the party's worst and best.
func (p *Party) skills() band {
	b := band{p.Players[0].Skill, p.Players[0].Skill}
	for i := range p.Players {
		b = band{min(b.lo, p.Players[i].Skill), max(b.hi, p.Players[i].Skill)}
	}
	return b
}

func (p *Party) totalSkill() float64 {
	total := 0.0
	for i := range p.Players {
		total += p.Players[i].Skill
	}
	return total
}

// League returns the highest league in the party, so that a strong player
// cannot reach weak opponents by bringing a weak friend.
func (p *Party) League() int {
	league := 0
	for i := range p.Players {
		league = max(league, p.Players[i].traits().League)
	}
	return league
}

// Compatible reports whether attributes and avoid lists let a and b share a match.
func (r *Rules) Compatible(a, b *Party) bool {
	return r.agree(a, b) && !a.avoids(b) && !b.avoids(a)
}

func (p *Party) avoids(other *Party) bool {
	for i := range p.Players {
		if avoid := p.Players[i].traits().Avoid; len(avoid) > 0 {
			for j := range other.Players {
				if slices.Contains(avoid, other.Players[j].ID) {
					return true
				}
			}
		}
	}
	return false
}

var noTraits Traits

func (p *Player) traits() *Traits {
	if p.Traits == nil {
		return &noTraits
	}
	return p.Traits
}
