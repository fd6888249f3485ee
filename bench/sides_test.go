package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/caucus/caucus/registry/api"
)

// The measures of a team, from its players.
var teamMeasures = map[string]func(team []arrival) float64{
	"head count": func(team []arrival) float64 { return float64(len(team)) },
	"skill":      greatest(func(a arrival) float64 { return a.skill }),
	"age":        greatest(func(a arrival) float64 { return -a.at }),
	"party size": greatest(func(a arrival) float64 { return float64(a.party) }),
	"total skill": func(team []arrival) (total float64) {
		for _, a := range team {
			total += a.skill
		}
		return total
	},
}

func greatest(of func(arrival) float64) func([]arrival) float64 {
	return func(team []arrival) float64 {
		most := math.Inf(-1)
		for _, a := range team {
			most = max(most, of(a))
		}
		return most
	}
}

// A tossUp counts how often each of two teams had more of something.
type tossUp struct{ first, second int }

func (c tossUp) plus(first, second float64) tossUp {
	if first > second {
		c.first++
	} else if second > first {
		c.second++
	}
	return c
}

// fair fails a true coin about once in 150,000 times.
func (c tossUp) fair() bool {
	return math.Abs(float64(c.first-c.second)) <= 4.5*math.Sqrt(float64(c.first+c.second))
}

func TestNoMeasureOfATeamPredictsItsPlace(t *testing.T) {
	const short = "min_players = 3\nfill_time = '2s'\n"
	for name, c := range map[string]struct {
		queue   string
		tickets int
		alike   []int
		private bool
	}{
		"duels":            {"team_size = 1\nskill = {}", 400, []int{0, 1}, false},
		"classic":          {"team_size = 2\nskill = {}\npolicy = 'classic'", 600, []int{0, 1}, false},
		"no rules":         {"team_size = 3", 600, []int{0, 1}, false},
		"too big to solve": {"team_size = 9", 1200, []int{0, 1}, false},
		"short":            {short + "team_size = 4", 500, []int{0, 1}, false},
		"bots":             {"teams = 3\nteam_size = 2\nbots = true\nfill_time = '1s'", 400, []int{0, 1, 2}, false},
		"free-for-all":     {"teams = 4\nteam_size = 1\nskill = {}", 500, []int{0, 1, 2, 3}, false},
		"battle royale":    {"teams = 10\nteam_size = 2\nskill = {range = 2000, max_team_gap = 400}", 1200, []int{0, 1, 5, 9}, false},
		"some alike":       {"team_sizes = [2, 1, 2]", 800, []int{0, 2}, false},
		"short with sides": {short + "team_sizes = [4, 4]", 800, []int{0, 1}, false},
		"roles by team":    {"team_sizes = [1, 1, 1]\nrole = [{name = 'a', teams = [0]}, {name = 'b', teams = [1, 2]}]", 800, []int{1, 2}, false},
		"drop-in":          {"mode = 'drop-in'\nteams = 3\nteam_size = 2", 500, []int{0, 1, 2}, false},
		"backfill":         {short + "mode = 'backfill'\nteam_size = 6", 500, []int{0, 1}, false},
		"private servers":  {"mode = 'backfill'\nteam_sizes = [2, 2, 1]", 100, []int{0, 1}, true},
	} {
		t.Run(name, func(t *testing.T) {
			config := parse(t, "[[datacenter]]\nname = 'a'\n[[queue]]\nname = 'q'\n"+c.queue)
			crowd := newTraffic(config, rand.New(rand.NewPCG(1, 1)))
			for i := range c.tickets {
				line := crowd.ticket(float64(i), config.Queues[0]) // round times are the hardest on a lot
				if c.private {
					line.Join = &api.Join{Code: fmt.Sprint("code", i), Create: true}
				}
			}
			counts, seated := map[string]tossUp{}, map[string][]int{}
			for _, e := range crowd.replay(t) {
				if e.Event != "match" {
					continue
				}
				teams, before := crowd.arrivalsOn(e.Teams, config.Queues[0]), slices.Clone(seated[e.ID])
				for i, a := range c.alike {
					for _, b := range c.alike[i+1:] {
						if e.Joined && before[a] != before[b] {
							continue // the emptier has the better claim
						}
						for measure, of := range teamMeasures {
							key := fmt.Sprintf("%s of teams %d and %d (joined: %v)", measure, a, b, e.Joined)
							counts[key] = counts[key].plus(of(teams[a]), of(teams[b]))
						}
					}
				}
				seated[e.ID] = append(before, make([]int, len(teams)-len(before))...)
				for n, team := range teams {
					seated[e.ID][n] += len(team)
				}
			}
			most := 0
			for key, count := range counts {
				if most = max(most, count.first+count.second); !count.fair() {
					t.Errorf("%s: %+v", key, count)
				}
			}
			if most < 50 {
				t.Errorf("only %d matches had teams that differ", most)
			}
		})
	}
}
