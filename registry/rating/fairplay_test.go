package rating_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/caucus/caucus/registry/rating"
)

var settled = rating.Rating{Skill: 1500, Deviation: 80, Matches: 100}

// team has n players of one rating, of whom the last few left.
func team(r rating.Rating, n, left, size, place int) rating.Team {
	t := rating.Team{Players: slices.Repeat([]rating.Player{{Rating: r}}, n), Size: size, Place: place}
	for i := range left {
		t.Players[n-1-i].Left = true
	}
	return t
}

// moves rates a match, and returns how far each player's rating moved.
func moves(teams ...rating.Team) (moved [][]float64) {
	after := slices.Clone(teams)
	for t := range after {
		after[t].Players = slices.Clone(teams[t].Players)
	}
	rating.Rate(after)
	for t, team := range after {
		moved = append(moved, nil)
		for i, p := range team.Players {
			moved[t] = append(moved[t], p.Skill-teams[t].Players[i].Skill)
		}
	}
	return moved
}

func TestWhatALossCosts(t *testing.T) {
	five, withBot := team(settled, 5, 0, 5, 1), team(settled, 4, 0, 5, 2)
	withBot.Bots = []float64{1500}
	for name, c := range map[string]struct {
		winners, losers   rating.Team
		gain, first, last float64 // of a winner, and of the first and last loser
	}{
		"5v5":                      {five, team(settled, 5, 0, 5, 2), 8, -8, -8},
		"5v4":                      {five, team(settled, 4, 0, 5, 2), 4, -4, -4},
		"5v1":                      {five, team(settled, 1, 0, 5, 2), 0, 0, 0},
		"5v4 of unknown sizes":     {team(settled, 5, 0, 0, 1), team(settled, 4, 0, 0, 2), 4, -4, -4},
		"a bot fills the seat":     {five, withBot, 8, -8, -8},
		"a loser left":             {five, team(settled, 5, 1, 5, 2), 8, -4, -8},
		"every loser left":         {five, team(settled, 5, 5, 5, 2), 8, -8, -8},
		"one left each team":       {team(settled, 5, 1, 5, 1), team(settled, 5, 1, 5, 2), 8, -8, -8},
		"a leaver was replaced":    {team(settled, 6, 1, 5, 1), team(settled, 5, 0, 5, 2), 7, -8, -8},
		"4v4 in a queue of 5v5":    {team(settled, 4, 0, 5, 1), team(settled, 4, 0, 5, 2), 9, -9, -9},
		"4v1 by design":            {team(settled, 4, 0, 4, 1), team(settled, 1, 0, 1, 2), 6, -23, -23},
		"3v1 where 4v1 is by rule": {team(settled, 1, 0, 1, 1), team(settled, 3, 0, 4, 2), 15, -4, -4},
	} {
		moved := moves(c.winners, c.losers)
		got := []float64{math.Round(moved[0][0]), math.Round(moved[1][0]), math.Round(moved[1][len(moved[1])-1])}
		if want := []float64{c.gain, c.first, c.last}; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestBeingShortNeverCostsMoreAndLeavingNeverPays(t *testing.T) {
	const slack = 1e-9
	rng := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		size, teams := 1+rng.IntN(8), make([]rating.Team, 2+rng.IntN(3))
		for i := range teams {
			teams[i] = team(rating.Rating{Skill: 3000 * rng.Float64(), Deviation: 1000 * rng.Float64()}, size, 0, size, 1+rng.IntN(len(teams)))
		}
		us, full := teams[0], moves(teams...)
		with := func(n, left int) [][]float64 {
			return moves(append([]rating.Team{team(us.Players[0].Rating, n, left, size, us.Place)}, teams[1:]...)...)
		}
		if short := with(1+rng.IntN(size), 0); short[0][0] < full[0][0]-slack {
			t.Fatalf("%+v: short-handed moved %v, and full %v", teams, short[0][0], full[0][0])
		}

		left := with(size, 1+rng.IntN(size))
		won := !slices.ContainsFunc(teams, func(other rating.Team) bool { return other.Place < us.Place })
		switch mate, leaver := left[0][0], left[0][size-1]; {
		case !(leaver <= min(0, full[0][0], mate)+slack):
			t.Fatalf("%+v: leaving moved %v, and staying %v", teams, leaver, full[0][0])
		case won && mate > full[0][0]+slack:
			t.Fatalf("%+v: a leaver raised a win from %v to %v", teams, full[0][0], mate)
		case !slices.Equal(left[1], full[1]):
			t.Fatalf("%+v: a leaver changed their rivals' ratings from %v to %v", teams, full[1], left[1])
		}
	}
}

func TestPointsFollowTheResultAndTheLag(t *testing.T) {
	ranks := rating.Ranks{Win: 20}
	win, loss, draw := rating.Outcome{Score: 1, Expected: 0.5}, rating.Outcome{Expected: 0.5}, rating.Outcome{Score: 0.5, Expected: 0.5}
	for name, c := range map[string]struct {
		points        int
		outcome       rating.Outcome
		placing, left bool
		want          int
	}{
		"a win":                {points: 1500, outcome: win, want: 20},
		"a loss":               {points: 1500, outcome: loss, want: -20},
		"a draw":               {points: 1500, outcome: draw, want: 0},
		"a win, 200 behind":    {points: 1300, outcome: win, want: 30},
		"a loss, 200 behind":   {points: 1300, outcome: loss, want: -10},
		"a win, far ahead":     {points: 1e6, outcome: win, want: 1},
		"a loss, far behind":   {points: 0, outcome: loss, want: -1},
		"an upset":             {points: 1500, outcome: rating.Outcome{Score: 1, Expected: 0.25}, want: 30},
		"a certain win":        {points: 1500, outcome: rating.Outcome{Score: 1, Expected: 1}, want: 1},
		"an impossible win":    {points: 1500, outcome: rating.Outcome{Score: 1}, want: 40},
		"a placement":          {points: 1500, outcome: win, placing: true, want: 60},
		"a leaver, far behind": {points: 0, outcome: loss, left: true, want: -40},
	} {
		if got := ranks.Award(c.points, !c.placing, rating.Player{Rating: settled, Left: c.left, Outcome: c.outcome}); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
