package rating_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/caucus/caucus/registry/rating"
)

func ExampleRate() {
	veteran := rating.Rating{Skill: 1700, Deviation: 60, Matches: 200}
	teams := []rating.Team{
		{Place: 1, Size: 1, Players: []rating.Player{{Rating: rating.Newcomer()}}},
		{Place: 2, Size: 1, Players: []rating.Player{{Rating: veteran}}},
	}
	rating.Rate(teams)
	for _, team := range teams {
		fmt.Printf("%.0f ± %.0f\n", team.Players[0].Skill, team.Players[0].Deviation)
	}
	// Output:
	// 1812 ± 277
	// 1691 ± 60
}

func TestADrawBetweenEqualsMovesNobody(t *testing.T) {
	teams := [][]rating.Rating{{rating.Newcomer(), rating.Newcomer()}, {rating.Newcomer()}}
	update(teams, []int{1, 1})
	for _, r := range slices.Concat(teams...) {
		if r.Skill != 1500 || r.Deviation >= 350 || r.Matches != 1 {
			t.Errorf("got %+v", r)
		}
	}
}

func TestExtremesStayFinite(t *testing.T) {
	teams := [][]rating.Rating{{{Skill: -1e6, Deviation: 1000}}, {{Skill: 1e6, Deviation: 1e-9}}}
	update(teams, []int{1, 2})
	if low, high := teams[0][0], teams[1][0]; !(low.Skill > -1e6 && low.Skill < 0 && low.Deviation > 0 && high.Skill < 1e6 && high.Deviation > 0) {
		t.Errorf("got %+v", teams)
	}
}

// TestRecoversHiddenSkills has 1,000 players of hidden skill 1500 ± 300 play
// others of about their rating. Run it with -v for the figures in the docs.
func TestRecoversHiddenSkills(t *testing.T) {
	for _, c := range []struct{ teams, size, within int }{{2, 1, 30}, {2, 5, 160}, {8, 1, 12}, {25, 4, 45}} {
		rng := rand.New(rand.NewPCG(1, 2))
		hidden, ratings := make([]float64, 1000), slices.Repeat([]rating.Rating{rating.Newcomer()}, 1000)
		for i := range hidden {
			hidden[i] = 1500 + 300*rng.NormFloat64()
		}
		reached := map[float64]int{}
		for round := 1; round <= c.within && reached[0.95] == 0; round++ {
			playRound(rng, hidden, ratings, c.teams, c.size)
			rho := spearman(hidden, func(i int) float64 { return ratings[i].Skill })
			for _, goal := range []float64{0.8, 0.9, 0.95} {
				if rho >= goal && reached[goal] == 0 {
					reached[goal] = round
				}
			}
		}
		covered := 0
		for i, r := range ratings {
			if math.Abs(r.Skill-hidden[i]) <= 2*r.Deviation {
				covered++
			}
		}
		t.Logf("%d teams of %d: matches each, by rank correlation: %v; %d%% within two deviations", c.teams, c.size, reached, covered/10)
		if reached[0.95] == 0 || covered < 850 {
			t.Error("the ratings are too slow, or too sure of themselves")
		}
	}
}

// playRound gives every player one match.
func playRound(rng *rand.Rand, hidden []float64, ratings []rating.Rating, teams, size int) {
	queue := order(len(hidden), func(i int) float64 { return ratings[i].Skill + 100*rng.NormFloat64() })
	for match := range slices.Chunk(queue, teams*size) {
		sides, performance := make([][]rating.Rating, teams), make([]float64, teams)
		for seat, p := range match {
			sides[seat%teams] = append(sides[seat%teams], ratings[p])
			performance[seat%teams] += hidden[p] + 200*rng.NormFloat64()
		}
		update(sides, ranks(teams, func(t int) float64 { return -performance[t] }))
		for seat, p := range match {
			ratings[p] = sides[seat%teams][seat/teams]
		}
	}
}

func order(n int, key func(int) float64) []int {
	indexes, keys := make([]int, n), make([]float64, n)
	for i := range n {
		indexes[i], keys[i] = i, key(i)
	}
	slices.SortFunc(indexes, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
	return indexes
}

func ranks(n int, key func(int) float64) []int {
	rank := make([]int, n)
	for r, i := range order(n, key) {
		rank[i] = r
	}
	return rank
}

func spearman(xs []float64, y func(int) float64) float64 {
	n, squares := len(xs), 0
	a, b := ranks(n, func(i int) float64 { return xs[i] }), ranks(n, y)
	for i := range n {
		squares += (a[i] - b[i]) * (a[i] - b[i])
	}
	return 1 - 6*float64(squares)/float64(n*(n*n-1))
}

func TestLeaguesShareMatchesAndNotPlayers(t *testing.T) {
	// Of the players from 1000 to 1999, the top hundred play half of all matches.
	rng := rand.New(rand.NewPCG(1, 2))
	var seats rating.Seats
	for range 20_000 {
		seats = seats.Add(3000) // long gone
	}
	for range 10_000 {
		seats = seats.Add(1000 + 900*rng.Float64()).Add(1900 + 100*rng.Float64())
	}
	leagues := seats.Leagues(4)
	for i, want := range []float64{1450, 1900, 1950} {
		if math.Abs(leagues[i]-want) > 20 {
			t.Errorf("leagues begin at %v", leagues)
		}
	}
	if got := []int{leagues.Of(0), leagues.Of(leagues[0]), leagues.Of(9999)}; !slices.Equal(got, []int{1, 2, 4}) {
		t.Errorf("got leagues %v", got)
	}
}

func TestNewcomersStartInTheMiddleLeague(t *testing.T) {
	if got := rating.Seats(nil).Leagues(9).Of(rating.Newcomer().Skill); got != 5 {
		t.Errorf("league %d of 9", got)
	}
}

// update is [rating.Rate] for teams that are all as large as they were meant to be.
func update(teams [][]rating.Rating, places []int) {
	match := make([]rating.Team, len(teams))
	for t, team := range teams {
		match[t] = rating.Team{Place: places[t], Size: len(team)}
		for _, r := range team {
			match[t].Players = append(match[t].Players, rating.Player{Rating: r})
		}
	}
	rating.Rate(match)
	for t, team := range teams {
		for i := range team {
			team[i] = match[t].Players[i].Rating
		}
	}
}
