package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// traffic is a random trace whose tickets use whatever rules their queues have.
type traffic struct {
	*rand.Rand
	config   *model.Config
	lines    []*goldenLine
	arrivals map[string]arrival // by player
}

type arrival struct {
	at, skill float64
	party     int // its size
}

func newTraffic(config *model.Config, rng *rand.Rand) *traffic {
	return &traffic{Rand: rng, config: config, arrivals: map[string]arrival{}}
}

func (c *traffic) oneIn(n int) bool { return c.IntN(n) == 0 }

// ticket adds a line, which the caller may add to.
func (c *traffic) ticket(at float64, q *model.Queue) *goldenLine {
	rules, line, size := &q.Rules.Lineup, &goldenLine{At: at, Queue: q.Name}, 1
	if c.oneIn(4) {
		size = 1 + c.IntN(min(3, rules.LargestTeam()))
	}
	if len(rules.TeamSizes) > 0 && c.oneIn(3) {
		line.Sides = []int{c.IntN(len(rules.TeamSizes))}
	}
	home := c.IntN(len(c.config.Datacenters))
	for range size {
		m := api.Member{Player: fmt.Sprint("p", len(c.arrivals)), Pings: map[string]float64{}, Skill: new(math.Round(1500 + 200*c.NormFloat64()))}
		for i, dc := range c.config.Datacenters {
			m.Pings[dc.Name] = float64(10 + 70*max(i-home, home-i) + c.IntN(30))
		}
		if rules.Roles != nil && !c.oneIn(3) {
			m.Roles = []string{rules.Roles.Roles[c.IntN(len(rules.Roles.Roles))].Name}
		}
		c.arrivals[m.Player] = arrival{at, *m.Skill, size}
		line.Version, line.Party = "1", append(line.Party, m)
	}
	c.lines = append(c.lines, line)
	return line
}

// replay keeps players on their servers for hours.
func (c *traffic) replay(t *testing.T) []event {
	t.Helper()
	var trace, out bytes.Buffer
	for _, line := range c.lines {
		_ = json.NewEncoder(&trace).Encode(line) // every value has a JSON form
	}
	options := ReplayOptions{Stays: Stays{Stay: maxStay, MatchLength: maxStay}}
	if _, err := Replay(c.config, options, &out, Trace{"traffic", &trace}); err != nil {
		t.Fatal(err)
	}
	return eventsIn(t, out.String())
}

// arrivalsOn returns a match's players, with every team that its queue has.
func (c *traffic) arrivalsOn(teams [][]string, q *model.Queue) [][]arrival {
	all := make([][]arrival, q.Rules.Lineup.TeamCount())
	for n, team := range teams {
		for _, player := range team {
			all[n] = append(all[n], c.arrivals[player])
		}
	}
	return all
}
