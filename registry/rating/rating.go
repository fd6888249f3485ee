// Package rating estimates skill from the results of matches, and sizes leagues.
//
// The scale is Elo's: newcomers start at 1500, and a lead of 200 points wins three
// duels in four. Each rating carries its own uncertainty, as in Glicko, so it
// moves quickly at first and then settles. The package is pure; package ledger
// stores its ratings.
package rating

import (
	"cmp"
	"math"
)

const (
	form  = 200.0 // the standard deviation of one player's performance in one match
	drift = 10.0  // how far true skill may wander between matches, so no rating freezes

	// probit scales the logistic curve to follow the normal one.
	probit = 1.702
)

// A Rating is what is known of one player's skill.
type Rating struct {
	Skill     float64
	Deviation float64 // the standard error of Skill
	Matches   int
}

// Newcomer returns the rating of a player who has no results.
func Newcomer() Rating { return Rating{Skill: 1500, Deviation: 350} }

func (r Rating) variance() float64 { return r.Deviation*r.Deviation + drift*drift }

// Update revises the ratings of a match's players in place. Each team has a
// place: lower is better, and equal is a draw. A team plays at the mean of its
// players, and is compared with every other team.
func Update(teams [][]Rating, places []int) {
	sides := make([]side, len(teams))
	for t, team := range teams {
		sides[t] = newSide(team)
	}
	// A team's comparisons all rest on its one performance. This is the weight
	// at which their sum says as much as its place does.
	weight := 3 / float64(len(teams)+1)

	for t, team := range teams {
		var surprise, information float64
		for other := range teams {
			if other == t {
				continue
			}
			slope := probit / math.Sqrt(sides[t].variance+sides[other].variance)
			expected := 1 / (1 + math.Exp(slope*(sides[other].skill-sides[t].skill)))
			score := float64(1+cmp.Compare(places[other], places[t])) / 2
			surprise += weight * slope * (score - expected)
			information += weight * slope * slope * expected * (1 - expected)
		}
		share := 1 / float64(len(team))
		for i, r := range team {
			prior := r.variance()
			// No result says more than watching the player's performance would.
			floor := prior * form * form / (prior + form*form)
			posterior := max(floor, prior*(1-prior*share*share*information))
			team[i] = Rating{r.Skill + prior*share*surprise, math.Sqrt(posterior), r.Matches + 1}
		}
	}
}

// A side is the distribution of a team's performance.
type side struct{ skill, variance float64 }

func newSide(team []Rating) side {
	var s side
	n := float64(len(team))
	for _, r := range team {
		s.skill += r.Skill / n
		s.variance += (r.variance() + form*form) / (n * n)
	}
	return s
}
