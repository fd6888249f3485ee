package bench

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/rating"
	"github.com/caucus/caucus/runoff"
)

const (
	// warmUp fills the queues, and the engine's history, before anyone is counted.
	warmUp = 30 * time.Minute
	// looksAnHour is how often the datacenters that stand are noted.
	looksAnHour = 12
	// meanSkill is a newcomer's rating.
	meanSkill = 1500
)

// A day is the players of one case of a study. Every policy meets the same ones.
type day struct {
	*Study
	Scenario
	regions []string
}

// A player queues alone, takes any role, and never gives up.
type player struct {
	arrived time.Duration
	region  int
	skill   float64
	league  int
	pings   datacenter.Pings
	// best may be to a closed datacenter, so that closing one never flatters the cost.
	best datacenter.Ping
}

// begins skips a day, to leave room for the warm-up.
func (d *day) begins() time.Duration { return time.Duration(24+d.From) * time.Hour }

// span is all the time in which players arrive. They go on arriving after the
// last that is counted, who would otherwise have nobody to meet.
func (d *day) span() (from, until time.Duration) {
	return d.begins() - warmUp, d.begins() + time.Duration(d.Hours)*time.Hour + d.Queue.Rules.Timeout
}

func (d *day) hourOf(at time.Duration) (hour int, counted bool) {
	hour = int((at - d.begins()) / time.Hour)
	return hour, at >= d.begins() && hour < d.Hours
}

// players leaves out those who could not play even with every datacenter open.
func (d *day) players(yield func(*player) bool) {
	rng := rand.New(rand.NewPCG(d.Seed, 0))
	var leagues rating.Leagues
	if d.Queue.Rules.Lineup.Leagues != nil {
		leagues = leaguesOf(d.Queue)
	}
	var last time.Duration
	from, until := d.span()
	for at, city := range d.World.Arrivals(rng, d.Rate, from, until) {
		last = max(at, last+1)
		p := &player{arrived: last, skill: meanSkill + d.SkillDeviation*rng.NormFloat64(), pings: make(datacenter.Pings, len(city.Pings))}
		if leagues != nil {
			p.league = leagues.Of(p.skill)
		}
		p.region, _ = slices.BinarySearch(d.regions, city.Region)
		for id, ms := range city.Player(rng) {
			p.pings[id] = datacenter.PingOf(ms)
		}
		_, p.best = p.pings.Best()
		for _, id := range d.Closed {
			p.pings[id] = datacenter.Unreachable
		}
		if p.best <= d.Queue.Rules.MaxPing && !yield(p) {
			return
		}
	}
}

// playWindow runs the day under a baseline.
func (d *day) playWindow(w Window, players iter.Seq[*player]) *tally {
	t := newTally(d)
	w.play(&d.Queue.Rules, len(d.World.Datacenters), players, t.add)
	return t
}

// playEngine runs the day through the real registry.
func (d *day) playEngine(rules runoff.Rules, players iter.Seq[*player]) (*tally, []Use) {
	config, t, uses := d.config(rules), newTally(d), d.blankUses()
	waiting := map[string]*player{}
	s := newSimulator(config, func(e *registry.Ended) {
		for _, ticket := range e.Tickets {
			o := outcome{player: waiting[ticket.ID], matched: e.Match != nil, wait: e.At - ticket.Arrived}
			delete(waiting, ticket.ID)
			if o.matched {
				o.host, _ = config.Directory.Find(e.Match.Datacenter)
			}
			if hour, counted := d.hourOf(o.arrived); counted && o.matched {
				uses[o.host].Players[hour]++
			}
			t.add(o)
		}
	})

	const lookEvery = time.Hour / looksAnHour
	look, serial := d.begins()+lookEvery/2, 0
	for p := range players {
		for ; look <= p.arrived; look += lookEvery {
			s.advance(look)
			d.noteStanding(uses, look, s.shards[0].Status(look))
		}
		s.advance(p.arrived)
		serial++
		id := strconv.Itoa(serial)
		waiting[id] = p
		members := []registry.Member{{ID: id, Skill: p.skill, Pings: p.pings}}
		if s.register(registry.Request{Queue: s.config.Queues[0], Version: "1", Ticket: id, Members: members}) != nil {
			delete(waiting, id)
			t.add(outcome{player: p})
		}
	}
	s.finish()
	return t, uses
}

func (d *day) config(rules runoff.Rules) *registry.Config {
	config := &registry.Config{
		Directory: datacenter.NewDirectory(d.World.Datacenters...),
		Queues:    []*registry.Queue{{Name: d.Queue.Name, Rules: rules, Leagues: d.Queue.Leagues}},
		Limits:    registry.Limits{Tickets: maxWaiting, Versions: 1},
	}
	for _, name := range d.World.Datacenters {
		config.Datacenters = append(config.Datacenters, registry.Datacenter{Datacenter: api.Datacenter{Name: name}})
	}
	return config
}

func (d *day) blankUses() []Use {
	var uses []Use
	for id, name := range d.World.Datacenters {
		open := !slices.Contains(d.Closed, datacenter.ID(id))
		uses = append(uses, Use{Name: name, Open: open, Players: make([]int, d.Hours), Standing: make([]float64, d.Hours)})
	}
	return uses
}

func (d *day) noteStanding(uses []Use, at time.Duration, status api.Status) {
	hour, counted := d.hourOf(at)
	for id, use := range uses {
		if site := status.Datacenters[id]; counted && use.Open && site.Standing && !site.Undecided {
			use.Standing[hour] = (math.Round(use.Standing[hour]*looksAnHour) + 1) / looksAnHour
		}
	}
}
