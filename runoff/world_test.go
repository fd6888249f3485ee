package runoff

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

// epoch is a live clock's reading, so that tests meet its large numbers.
const epoch = 1_800_000_000 * time.Second

func casual(teams, teamSize int) *Rules {
	return &Rules{
		MaxPing: 180 * datacenter.Millisecond, Timeout: 5 * time.Minute, MsPerSecond: 1,
		Lineup: lineup.Rules{Teams: teams, TeamSize: teamSize},
	}
}

func bySkill(r *lineup.Rules) {
	r.Near = []rules.Near{{Name: "skill", Range: rules.Limit{Start: 150, End: 600, Over: 2 * time.Minute}}}
	r.TeamGap = rules.Fixed(50)
}

const tank, healer, damage = 0, 1, 2

func byRole(damagers int) *lineup.RoleRule {
	return &lineup.RoleRule{Roles: []lineup.Role{{Name: "tank", Seats: 1}, {Name: "healer", Seats: 1}, {Name: "damage", Seats: damagers}}}
}

// A world is a flat map, measured in milliseconds, with datacenters at random.
type world struct {
	*rand.Rand
	width       float64
	datacenters [][2]float64
	serial      int
}

func newWorld(seed uint64, datacenters int, width float64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), width: width}
	for range datacenters {
		w.datacenters = append(w.datacenters, w.place())
	}
	return w
}

func (w *world) place() [2]float64 {
	return [2]float64{w.Float64() * w.width, w.Float64() * w.width / 3}
}

func (w *world) pings() datacenter.Pings {
	at, pings := w.place(), make(datacenter.Pings, len(w.datacenters))
	for id, d := range w.datacenters {
		pings[id] = datacenter.PingOf(5 + math.Hypot(at[0]-d[0], at[1]-d[1]) + 4*w.Float64())
	}
	return pings
}

func (w *world) penalties() (penalties []datacenter.Ping) {
	for range w.datacenters {
		penalties = append(penalties, datacenter.Ping(w.IntN(3))*15*datacenter.Millisecond)
	}
	return penalties
}

// someOf returns one of some values, and each of the others with a chance of 0.4.
func (w *world) someOf(values ...string) (some []string) {
	favourite := w.IntN(len(values))
	for i, value := range values {
		if i == favourite || w.Float64() < 0.4 {
			some = append(some, value)
		}
	}
	return some
}

// entriesOf returns t and its copies, linked.
func entriesOf(t *Ticket, n int) []*Ticket {
	entries := []*Ticket{t}
	for range n - 1 {
		entries = append(entries, &Ticket{ID: t.ID, Party: t.Party, Pings: t.Pings})
	}
	if n > 1 {
		Link(entries...)
	}
	return entries
}

// ticket returns a party of so many players of like skill.
func (w *world) ticket(now time.Duration, players int, pings datacenter.Pings) *Ticket {
	w.serial++
	t := &Ticket{ID: strconv.Itoa(w.serial), Pings: pings}
	t.Arrived, t.Players = now, make([]rules.Player, players)
	skill := math.Round(1500 + 300*w.NormFloat64())
	for i := range t.Players {
		t.Players[i] = rules.Player{ID: t.ID, Skill: skill + float64(10*i)}
		if i > 0 {
			t.Players[i].ID += "+" + strconv.Itoa(i)
		}
	}
	return t
}

var roleTraits = [...]*rules.Traits{{Roles: []int{tank}}, {Roles: []int{healer}}, {Roles: []int{damage}}}

// drain returns every match that the pool has at one instant.
func drain(p *Pool, now time.Duration) (matches []Match) {
	for {
		if m, ok := p.Next(now); ok {
			matches = append(matches, m)
		} else if p.Wake() > now {
			return matches
		}
	}
}

func loadsOf(p *Pool) (loads []Load) {
	for id := range datacenter.ID(p.datacenters) {
		loads = append(loads, p.LoadOn(id))
	}
	return loads
}
