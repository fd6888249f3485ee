//go:build unix

package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/caucus/caucus/registry/api"
)

// A stallCase is a queue, and traffic for it, that is hard to match.
type stallCase struct {
	name        string
	datacenters int
	queue       string // its keys in the config
	tickets     int
	at          func(ticket int) time.Duration
	party       func(w *stallWorld, ticket int) []api.Member
	quiet       time.Duration // after the last arrival
	upsets      bool          // a reload and a handover follow, each with its own quiet
}

const tightGap = "skill = { max_team_gap = 50 }"

var stallCases = []stallCase{
	{
		name: "50-teams", datacenters: 16, queue: "teams = 50\nteam_size = 4\n" + tightGap,
		tickets: 12_000, at: steadily(300), party: (*stallWorld).squad, quiet: 3 * time.Second,
	},
	{
		name: "25-teams", datacenters: 16, queue: "teams = 25\nteam_size = 4\n" + tightGap,
		tickets: 2000, at: steadily(100), party: (*stallWorld).squad, quiet: 10 * time.Second,
	},
	{
		name: "60000-ranked", datacenters: 16, queue: `team_size = 5
attributes = ["platform"]
role = [{ name = "tank", seats = 1 }, { name = "healer", seats = 1 }, { name = "damage", seats = 3 }]
` + tightGap,
		tickets: 66_000, at: steadily(3000), party: (*stallWorld).fewHealers, quiet: 12 * time.Second, upsets: true,
	},
	{
		name: "1000-datacenters", datacenters: 1000,
		tickets: 1200, at: inBursts, party: (*stallWorld).anywhere, quiet: 3 * time.Second,
	},
	{
		name: "1000-classic", datacenters: 1000, queue: `policy = "classic"`,
		tickets: 1200, at: inBursts, party: (*stallWorld).anywhere, quiet: 3 * time.Second,
	},
	{
		name: "stuck-front", datacenters: 1, queue: "team_size = 5\nskill = { range = 200, max_team_gap = 50 }",
		tickets: 24, at: steadily(4), party: (*stallWorld).fourStuck, quiet: 2 * time.Second,
	},
}

func steadily(rate time.Duration) func(int) time.Duration {
	return func(ticket int) time.Duration { return time.Duration(ticket) * time.Second / rate }
}

func inBursts(ticket int) time.Duration { return time.Duration(ticket/400) * 3 * time.Second }

// config has the hard queue, and an easy one in the same shard.
func (c stallCase) config(timeout string) string {
	var toml strings.Builder
	for id := range c.datacenters {
		fmt.Fprintf(&toml, "[[datacenter]]\nname = \"d%d\"\n", id)
	}
	fmt.Fprintf(&toml, "[[queue]]\nname = \"easy\"\nteam_size = 1\n")
	fmt.Fprintf(&toml, "[[queue]]\nname = \"hard\"\nlease = \"0s\"\ntimeout = %q\n%s\n", timeout, c.queue)
	return toml.String()
}

// traffic returns the same registrations every time.
func (c stallCase) traffic() []api.Registration {
	w := &stallWorld{Rand: rand.New(rand.NewPCG(1, 0))}
	for range c.datacenters {
		w.datacenters = append(w.datacenters, w.place())
	}
	all := make([]api.Registration, c.tickets)
	for i := range all {
		all[i] = api.Registration{Version: "1", Party: c.party(w, i)}
	}
	return all
}

// A stallWorld is a flat map, measured in milliseconds.
type stallWorld struct {
	*rand.Rand
	datacenters [][2]float64
}

func (w *stallWorld) place() [2]float64 { return [2]float64{200 * w.Float64(), 70 * w.Float64()} }

// neighbours returns a party that shares a place, with skills of 1500 ± 300.
func (w *stallWorld) neighbours(ticket, players int) []api.Member {
	at, pings := w.place(), map[string]float64{}
	for id, d := range w.datacenters {
		pings[fmt.Sprint("d", id)] = math.Round(8 + math.Hypot(at[0]-d[0], at[1]-d[1]))
	}
	party := make([]api.Member, players)
	for i := range party {
		party[i] = api.Member{Player: fmt.Sprintf("p%d-%d", ticket, i), Pings: pings, Skill: new(math.Round(1500 + 300*w.NormFloat64()))}
	}
	return party
}

func (w *stallWorld) squad(ticket int) []api.Member { return w.neighbours(ticket, 1+w.IntN(4)) }

// fewHealers returns up to three players. One in fifty would heal, and one in five avoids others.
func (w *stallWorld) fewHealers(ticket int) []api.Member {
	party := w.neighbours(ticket, max(1, w.IntN(5)-1))
	platform, crossPlay := api.Attributes{"platform": fmt.Sprint(w.IntN(3))}, w.IntN(2) == 0
	taken := map[string]bool{}
	for i := range party {
		role := []string{"healer", "tank", "damage"}[min(2, (w.IntN(50)+8)/9)]
		if taken[role] {
			role = "damage"
		}
		m := &party[i]
		if m.Roles, m.Attributes, taken[role] = []string{role}, platform, true; crossPlay {
			m.CrossPlay = []string{"platform"}
		}
		if ticket > 0 && w.IntN(5) == 0 {
			for range 5 {
				m.Avoid = append(m.Avoid, fmt.Sprintf("p%d-0", w.IntN(ticket)))
			}
		}
	}
	return party
}

// anywhere returns a player with a random ping to every datacenter.
func (w *stallWorld) anywhere(ticket int) []api.Member {
	party := w.neighbours(ticket, 1)
	for id := range w.datacenters {
		party[0].Pings[fmt.Sprint("d", id)] = float64(10 + w.IntN(160))
	}
	return party
}

// fourStuck returns whole teams: four too far apart to play one another, and then ones that are alike.
func (w *stallWorld) fourStuck(ticket int) []api.Member {
	party, skill := w.neighbours(ticket, 5), 1400.0
	if ticket < 4 {
		skill += 60 * float64(ticket)
	}
	for i := range party {
		party[i].Skill, party[i].Pings = &skill, map[string]float64{"d0": 20}
	}
	return party
}
