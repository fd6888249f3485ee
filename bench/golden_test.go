package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/caucus/caucus/registry/api"
)

var updateGolden = flag.Bool("update", false, "record the golden replays again, after a change that is meant to alter matches")

// A goldenCase is some traffic, whose every outcome is on file. Any change to what the engine decides shows there.
type goldenCase struct {
	queue   string
	rate    float64 // tickets a second
	tickets int
	parties bool
	leaving float64 // the share who give up
	regular int     // how many players there are, if they come back
	dress   func(rng *rand.Rand, r *api.Registration, m *api.Member)
}

func withSkill(rng *rand.Rand, _ *api.Registration, m *api.Member) {
	m.Skill = new(math.Round(1500 + 200*rng.NormFloat64()))
}

func withRoles(rng *rand.Rand, r *api.Registration, m *api.Member) {
	withSkill(rng, r, m)
	m.Roles = [][]string{{"tank"}, {"damage"}, {"damage"}, {"damage", "tank"}}[rng.IntN(4)]
}

func withChoices(rng *rand.Rand, r *api.Registration, m *api.Member) {
	maps := []string{"dust", "nuke", api.AnyOf("dust", "nuke"), api.AnyOf("dust", "train"), api.AnyOf("dust", "nuke", "train")}
	m.Attributes = api.Attributes{"map": maps[rng.IntN(len(maps))], "platform": []string{"pc", "pc", "console"}[rng.IntN(3)]}
	if rng.IntN(3) > 0 {
		m.CrossPlay = []string{"platform"}
	}
	if rng.IntN(2) > 0 {
		r.Also = []string{"big"}
	}
}

var goldenCases = map[string]goldenCase{
	"night":     {queue: "plain", rate: 0.3, tickets: 600},
	"peak":      {queue: "plain", rate: 30, tickets: 1200},
	"impatient": {queue: "plain", rate: 1, tickets: 600, parties: true, leaving: 0.3},
	"classic":   {queue: "classic", rate: 2, tickets: 360, parties: true},
	"duel":      {queue: "duel", rate: 0.1, tickets: 160, regular: 30},
	"choices":   {queue: "maps", rate: 1, tickets: 600, dress: withChoices},
	"ranked":    {queue: "ranked", rate: 1, tickets: 300, parties: true, dress: withRoles},
	"priced":    {queue: "priced", rate: 1, tickets: 320, dress: withSkill},
	"hunt":      {queue: "hunt", rate: 0.1, tickets: 160, parties: true},
	"drop-in":   {queue: "plaza", rate: 0.3, tickets: 100},
}

type goldenLine struct {
	At     float64 `json:"at"`
	Queue  string  `json:"queue"`
	Cancel string  `json:"cancel,omitempty"`
	api.Registration
}

// trace has players who live along a line, with ten datacenters on it. It depends on nothing that the product may change.
func (c goldenCase) trace() *bytes.Buffer {
	rng := rand.New(rand.NewPCG(uint64(c.tickets), 1))
	var lines []goldenLine
	for i, at := 0, 0.0; i < c.tickets; i++ {
		at += rng.ExpFloat64() / c.rate
		line, home, size := goldenLine{At: at, Queue: c.queue}, 9*rng.Float64()*rng.Float64(), 1
		if c.parties && rng.IntN(4) == 0 {
			size = 2
		}
		for j := range size {
			m := api.Member{Player: fmt.Sprint("p", i, strings.Repeat("+", j)), Pings: map[string]float64{}}
			if c.regular > 0 {
				m.Player = fmt.Sprint("p", rng.IntN(c.regular))
			}
			for place, name := range "abcdefghij" {
				m.Pings[string(name)] = math.Round(5 + 30*math.Abs(home-float64(place)) + 15*rng.Float64())
			}
			if c.dress != nil {
				c.dress(rng, &line.Registration, &m)
			}
			line.Version, line.Party = "1", append(line.Party, m)
		}
		lines = append(lines, line)
		if rng.Float64() < c.leaving {
			lines = append(lines, goldenLine{At: at + 15*rng.Float64(), Queue: c.queue, Cancel: line.Party[0].Player})
		}
	}
	slices.SortStableFunc(lines, func(a, b goldenLine) int { return cmp.Compare(a.At, b.At) })
	var trace bytes.Buffer
	for _, line := range lines {
		_ = json.NewEncoder(&trace).Encode(line) // every value has a JSON form
	}
	return &trace
}

func TestGoldenReplays(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("they were recorded on amd64, and other processors round some products differently")
	}
	toml, err := os.ReadFile("testdata/golden/caucus.toml")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range goldenCases {
		t.Run(name, func(t *testing.T) {
			var out bytes.Buffer
			if _, err := Replay(parse(t, string(toml)), ReplayOptions{}, &out, Trace{name, c.trace()}); err != nil {
				t.Fatal(err)
			}
			path := "testdata/golden/" + name + ".jsonl"
			if *updateGolden {
				if err := os.WriteFile(path, out.Bytes(), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			recorded, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			got, want := strings.Split(out.String(), "\n"), strings.Split(string(recorded), "\n")
			for i := range min(len(got), len(want)) {
				if got[i] != want[i] {
					t.Fatalf("%s:%d:\n got %s\nwant %s", path, i+1, got[i], want[i])
				}
			}
		})
	}
}
