package bench

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff"
)

const (
	// warmUp fills the queues, and the engine's history, before anyone is counted.
	// Running servers take staysToWarmUp times the median stay to fill, if that is longer.
	warmUp, staysToWarmUp = 30 * time.Minute, 4
	// looksAnHour is how often the datacenters that stand are noted.
	looksAnHour = 12
)

// A day is the players of one case of a study. Every policy meets the same ones.
type day struct {
	*Study
	Scenario
	regions []string
}

// begins skips a day, to leave room for the warm-up.
func (d *day) begins() time.Duration { return time.Duration(24+d.From) * time.Hour }

// span is all the time in which players arrive. They go on arriving after the
// last that is counted, who would otherwise have nobody to meet.
func (d *day) span() (from, until time.Duration) {
	from = d.begins() - warmUp
	if d.hasServers() {
		from = min(from, d.begins()-staysToWarmUp*d.Stays.orDefaults().Stay)
	}
	if d.Returns != nil {
		from = min(from, d.begins()-min(scale(d.Cycle(), visitsToWarmUp/d.newcomers()), longestWarmUp))
	}
	return from, d.ends() + d.Queue.Rules.Timeout
}

func (d *day) ends() time.Duration { return d.begins() + time.Duration(d.Hours)*time.Hour }

func (d *day) hourOf(at time.Duration) (hour int, counted bool) {
	hour = int((at - d.begins()) / time.Hour)
	return hour, at >= d.begins() && hour < d.Hours
}

// playRival runs the day under a rival.
func (d *day) playRival(r rival, visits iter.Seq[*ticket]) *tally {
	c := d.newCrowd(visits)
	r.play(newBaseline(d.queues(), len(d.World.Datacenters), d.Maps, c.ended), c.tickets)
	return c.tally
}

// A search is a ticket that waits in the registry, with an alarm for when it gives up.
type search struct {
	*ticket
	alarm.Slot
	id string
}

// playEngine runs the day through the real registry.
func (d *day) playEngine(config *model.Config, visits iter.Seq[*ticket]) (*tally, []Use) {
	c, uses := d.newCrowd(visits), d.blankUses()
	waiting := map[string]*search{}
	var impatient alarm.Heap[*search]
	stays := d.Stays
	stays.seed = d.Seed
	s := newSimulator(config, stays, func(e *ledger.Ended) {
		group := make([]*ticket, len(e.Tickets))
		for i, ended := range e.Tickets {
			group[i] = waiting[ended.ID].ticket
			impatient.Clear(waiting[ended.ID])
			delete(waiting, ended.ID)
		}
		skill := meanSkillOf(group)
		for i, ended := range e.Tickets {
			o := outcome{ticket: group[i], matched: e.Match != nil, wait: e.At - ended.Arrived, skill: skill, match: group}
			if o.matched {
				o.host, _ = config.Directory.Find(e.Match.Datacenter)
			}
			if hour, counted := d.hourOf(o.arrived); counted && o.matched {
				uses[o.host].Players[hour] += len(o.players)
			}
			c.ended(o)
		}
	}, nil)
	usage := &s.servers.usage
	usage.from, usage.until = d.begins(), d.ends()
	advance := func(to time.Duration) {
		for impatient.Len() > 0 && impatient.Next() <= to {
			leaver := impatient.First()
			s.advance(impatient.Next())
			impatient.Clear(leaver)
			_ = s.cancel(s.config.Queues[leaver.modes[0]], api.Cancellation{Ticket: leaver.id}) // it may have just been matched
		}
		s.advance(to)
	}

	const lookEvery = time.Hour / looksAnHour
	look, serial := d.begins()+lookEvery/2, 0
	watch := func(to time.Duration) {
		for ; look <= to; look += lookEvery {
			advance(look)
			status := s.shards[0].Status(look)
			d.noteStanding(uses, look, status)
			usage.countZones(status, look)
		}
		advance(to)
	}
	for next := range c.tickets(watch) {
		serial++
		searching := &search{ticket: next, id: strconv.Itoa(serial)}
		waiting[searching.id] = searching
		if waits := next.stays(d.Queue.Rules.Timeout); waits < d.Queue.Rules.Timeout {
			impatient.Set(searching, next.arrived+waits)
		}
		if s.register(d.request(s.config, searching)) != nil {
			impatient.Clear(searching)
			delete(waiting, searching.id)
			c.ended(outcome{ticket: next})
		}
	}
	_, until := d.span()
	advance(until + d.Queue.Rules.Timeout)
	s.endTickets()
	if d.hasServers() {
		c.tally.hosting = usage.hosting(s.now)
		for id := range uses {
			uses[id].Servers = usage.most[id]
		}
	}
	return c.tally, uses
}

func (d *day) request(config *model.Config, s *search) model.Request {
	r := model.Request{Queue: config.Queues[s.modes[0]], Version: "1", Ticket: s.id, Members: make([]model.Member, len(s.players))}
	var maps []string
	for _, m := range s.maps {
		maps = append(maps, strconv.Itoa(m+1))
	}
	for i, p := range s.players {
		m := &r.Members[i]
		*m = model.Member{ID: strconv.Itoa(s.visit) + "-" + strconv.Itoa(i), Skill: p.skill, Pings: p.pings}
		if p.roles != nil {
			m.EditDetails().Roles = p.roles
		}
		if d.Maps > 1 {
			m.EditDetails().Attributes = []model.Attribute{{Name: mapAttribute, Value: api.AnyOf(maps[0], maps[1:]...)}}
		}
		if s.language > 0 {
			m.EditDetails().Attributes = append(m.EditDetails().Attributes, model.Attribute{Name: languageAttribute, Value: strconv.Itoa(s.language)})
		}
	}
	for _, mode := range s.modes[1:] {
		other := model.Alternative{Queue: config.Queues[mode].Name}
		for _, p := range s.players {
			other.Strengths = append(other.Strengths, model.Strength{Skill: p.skill})
		}
		r.Also = append(r.Also, other)
	}
	return r
}

func (d *day) config(policy runoff.Policy, msPerSecond float64) *model.Config {
	config := &model.Config{
		Directory: datacenter.NewDirectory(d.World.Datacenters...),
		Limits:    model.Limits{Tickets: maxWaiting, TicketBytes: math.MaxInt64 / 2, Versions: len(d.modes())},
	}
	config.Queues = d.queues()
	for _, q := range config.Queues {
		q.Rules.Policy, q.Rules.MsPerSecond = policy, msPerSecond
		if q.Running != nil {
			q.Running = new(*q.Running)
			q.Running.ByScore = false
		}
	}
	for _, name := range d.World.Datacenters {
		config.Datacenters = append(config.Datacenters, model.Datacenter{Datacenter: api.Datacenter{Name: name}})
	}
	for id, penalty := range d.penalties() {
		config.Datacenters[id].Penalty = penalty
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
