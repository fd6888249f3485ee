package rating

import (
	"cmp"
	"math"
)

// halving is the skill that a team loses by having half its players. It follows
// Lanchester's square law, by which half the force has a quarter of the odds.
const halving = 241.0

// A side is the distribution of a team's performance.
type side struct {
	skill, variance float64
	seats           float64 // among which its result is shared, the empty ones too
	atStart, atEnd  float64 // what its empty seats add to its skill: zero or less
}

// newSides measures each team against the fullest, so a short match of equal
// teams is rated as a full match of that size would be.
func newSides(teams []Team) []side {
	var fullest float64
	for _, team := range teams {
		began, ended := team.headCount()
		if team.Size > 0 { // a leaver and the one who took their seat count once
			began = min(began, max(float64(team.Size), ended))
		}
		fullest = max(fullest, began/team.size())
	}
	sides := make([]side, len(teams))
	for t, team := range teams {
		sides[t] = newSide(team, fullest*team.size())
	}
	return sides
}

func newSide(team Team, full float64) side {
	began, ended := team.headCount()
	allowance := func(heads float64) float64 { return halving * math.Log2(min(1, heads/full)) }
	s := side{seats: max(began, full), atStart: allowance(began), atEnd: allowance(ended)}
	add := func(skill, variance float64) {
		s.skill += skill / began
		s.variance += (variance + form*form) / (began * s.seats)
	}
	for _, p := range team.Players {
		add(p.Skill, p.variance())
	}
	for _, skill := range team.Bots {
		add(skill, 0)
	}
	return s
}

func (t Team) size() float64 { return float64(cmp.Or(t.Size, 1)) }

func (t Team) headCount() (began, ended float64) {
	began = float64(len(t.Players) + len(t.Bots))
	ended = began
	for _, p := range t.Players {
		if p.Left {
			ended--
		}
	}
	return began, ended
}
