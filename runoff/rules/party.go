package rules

import (
	"time"

	"github.com/caucus/caucus/datacenter"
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

// Sides has one bit for each team of a match.
type Sides uint32

// Seats returns how many seats of a match the party takes.
func (p *Party) Seats() int { return len(p.Players) + int(p.EmptySeats) }

// Skill returns the mean skill of the party's players.
func (p *Party) Skill() float64 { return p.TotalSkill() / float64(len(p.Players)) }

// TotalSkill returns the sum of their skills.
func (p *Party) TotalSkill() (total float64) {
	for i := range p.Players {
		total += p.Players[i].Skill
	}
	return total
}

// A Player is one member of a party.
type Player struct {
	ID     string
	Skill  float64
	Traits *Traits // nil for most players, who then pay nothing for it
}

// Traits are what a player has stated, compiled once into the terms of one queue's rules.
type Traits struct {
	Roles   []int            // the queue's, most wanted first; none means any
	League  int              // from 0 to MaxLeague; higher is stronger
	Numbers []float64        // from FirstOwn on; NaN for a seated player's that is unknown
	Choices []Choice         // one for each of Set.Share; none means all empty
	Avoid   []string         // players never to be matched with
	Met     []string         // their last opponents
	Pings   datacenter.Pings // nil unless the set has a MaxPingGap
}

var noTraits Traits

// Stated returns the player's traits, which are never nil and must not be changed.
func (p *Player) Stated() *Traits {
	if p.Traits == nil {
		return &noTraits
	}
	return p.Traits
}
