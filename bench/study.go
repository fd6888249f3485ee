package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/caucus/caucus/bench/world"
	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/backfill"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff"
)

// The limits of a study.
const (
	maxHours   = 7 * 24
	maxRate    = 2000       // players a second
	maxPlayers = 20_000_000 // in one case
	maxWaiting = 1_000_000  // past which the engine turns players away
)

// A Study asks how each policy would serve the players of a world in one queue, or in several.
type Study struct {
	World *world.World
	Queue *model.Queue
	Habits
	// Penalties is nil, or by the world's datacenters the milliseconds that playing there is charged.
	Penalties []float64

	From, Hours    int     // From is an hour of the day in UTC
	SkillDeviation float64 // of the players' skills, which are normal
	Seed           uint64

	Base      Scenario
	WhatIf    *Scenario // nil for none
	TradeOffs bool      // also play the base case at other values of ms_per_second

	// Progress, if set, is told the part of the work that is done, from 0 to 1.
	// Calls never overlap.
	Progress func(done float64)
}

// A Scenario is what may differ between the cases of a study.
type Scenario struct {
	Rate   float64 // players a second, worldwide, as a mean over a whole day; it counts those who come back, if all are matched
	Closed []datacenter.ID
}

// Check returns why the study cannot be run, if it cannot.
func (s *Study) Check() error {
	switch {
	case s.Hours < 1 || s.Hours > maxHours:
		return fmt.Errorf("the hours must be from 1 to %d", maxHours)
	case s.Penalties != nil && len(s.Penalties) != len(s.World.Datacenters):
		return errors.New("there must be a penalty for each datacenter, or none")
	case s.From < 0 || s.From > 23:
		return errors.New("the first hour must be from 0 to 23")
	case !(s.SkillDeviation >= 0 && s.SkillDeviation <= 1e6):
		return errors.New("the deviation of skill must be from 0 to 1000000")
	}
	if err := s.checkHabits(); err != nil {
		return err
	}
	for _, d := range s.days() {
		from, until := d.span()
		switch players := d.Rate * (until - from).Seconds(); {
		case !(d.Rate > 0 && d.Rate <= maxRate):
			return fmt.Errorf("the rate must be above 0 and at most %d players a second, not %v", maxRate, d.Rate)
		case players > maxPlayers:
			return fmt.Errorf("that is about %.0f players, and the limit is %d; simulate fewer hours", players, maxPlayers)
		case len(slices.Compact(slices.Sorted(slices.Values(d.Closed)))) == len(s.World.Datacenters):
			return errors.New("at least one datacenter must stay open")
		}
	}
	return nil
}

// penalties returns nil if no datacenter has one.
func (s *Study) penalties() (all []datacenter.Ping) {
	if slices.ContainsFunc(s.Penalties, func(ms float64) bool { return ms > 0 }) {
		for _, ms := range s.Penalties {
			all = append(all, datacenter.PingOf(ms))
		}
	}
	return all
}

// queues returns the study's, with rules that speak of the world's datacenters and the players' maps.
func (s *Study) queues() (all []*model.Queue) {
	for _, q := range s.modes() {
		rules := q.Rules
		rules.Penalties = s.penalties()
		if s.Maps > 1 {
			rules.Lineup.Share = withMaps(rules.Lineup.Share)
		}
		all = append(all, &model.Queue{Name: q.Name, Rules: rules, Leagues: q.Leagues, Running: q.Running, DefaultNumbers: make([]float64, len(q.DefaultNumbers))})
	}
	return all
}

func msPerSkill(q *model.Queue) float64 {
	if skill := q.Rules.Lineup.Skill(); skill != nil {
		return skill.Ms
	}
	return 0
}

func msPerLanguage(q *model.Queue) float64 {
	if i := q.ShareIndex(languageAttribute); i >= 0 {
		return q.Rules.Lineup.Share[i].Ms
	}
	return 0
}

func (s *Study) days() []*day {
	var regions []string
	for _, city := range s.World.Cities {
		regions = append(regions, city.Region)
	}
	slices.Sort(regions)
	days := []*day{{s, s.Base, slices.Compact(regions)}}
	if s.WhatIf != nil {
		days = append(days, &day{s, *s.WhatIf, days[0].regions})
	}
	return days
}

// Run plays the study on several cores. Its findings do not depend on how many.
func (s *Study) Run(ctx context.Context) (*Findings, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	days := s.days()
	f := &Findings{
		Format: findingsFormat, Queue: s.Queue.Name, MsPerSecond: s.Queue.Rules.MsPerSecond,
		Seed: s.Seed, Regions: days[0].regions, Notes: s.notes(), PingsMadeUp: s.World.PingsMadeUp,
		MatchSize: s.Queue.Rules.Lineup.Size(), MaxPing: s.Queue.Rules.MaxPing.Milliseconds(), Timeout: s.Queue.Rules.Timeout.Seconds(),
	}
	for _, q := range s.Also {
		f.Also = append(f.Also, q.Name)
	}
	for _, k := range s.kinds() {
		f.Kinds = append(f.Kinds, k.name)
	}
	for hour := range s.Hours {
		f.Hours = append(f.Hours, (s.From+hour)%24)
	}
	if s.TradeOffs {
		for _, times := range []float64{0.25, 0.5, 1, 2, 4} {
			f.TradeOffs = append(f.TradeOffs, TradeOff{MsPerSecond: times * cmp.Or(f.MsPerSecond, 1)})
		}
	}

	c := newWorkers(ctx, s.Progress)
	jobs := days[0].jobs(c, &f.Base, f.TradeOffs)
	if s.WhatIf != nil {
		f.WhatIf = new(Case)
		jobs = append(jobs, days[1].jobs(c, f.WhatIf, nil)...)
	}
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(job)
	}
	running.Wait()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if f.Base.Runoff.Players == 0 || f.WhatIf != nil && f.WhatIf.Runoff.Players == 0 {
		return nil, fmt.Errorf("nobody came to play: the rate is too low, or no city is within max_ping (%v ms) of a datacenter", s.Queue.Rules.MaxPing.Milliseconds())
	}
	return f, nil
}

// jobs returns the work that fills in a case and its trade-offs. It may all be done at once.
func (d *day) jobs(c *workers, into *Case, tradeOffs []TradeOff) (jobs []func()) {
	if into.Rate = d.Rate; d.Returns != nil {
		into.Online = math.Round(d.Rate * d.Cycle().Seconds())
	}
	own := d.Queue.Rules.MsPerSecond
	if d.hasServers() {
		jobs = d.serverBaselines(c, into)
	} else {
		jobs = d.matchBaselines(c, into, tradeOffs)
	}
	atOwn := slices.IndexFunc(tradeOffs, func(o TradeOff) bool { return o.MsPerSecond == own }) // before any job writes to them
	jobs = append(jobs, d.engineJob(c, d.config(runoff.Runoff, own), func(t *tally, uses []Use) {
		into.Runoff, into.Datacenters = t.result("runoff"), uses
		if atOwn >= 0 {
			tradeOffs[atOwn].Runoff, tradeOffs[atOwn].Hosting = into.Runoff.Figures, t.hosting
		}
	}))
	for i := range tradeOffs {
		if o := &tradeOffs[i]; i != atOwn {
			jobs = append(jobs, d.engineJob(c, d.config(runoff.Runoff, o.MsPerSecond), func(t *tally, _ []Use) {
				o.Runoff, o.Hosting = t.figures(t.all, o.MsPerSecond), t.hosting
			}))
		}
	}
	return jobs
}

func (d *day) engineJob(c *workers, config *model.Config, done func(*tally, []Use)) func() {
	c.expected += engineWork * d.Rate
	return func() {
		c.work(d, engineWork*d.Rate, func(p iter.Seq[*ticket]) { done(d.playEngine(config, p)) })
	}
}

// matchBaselines play the other ways to make matches.
func (d *day) matchBaselines(c *workers, into *Case, tradeOffs []TradeOff) []func() {
	own := d.Queue.Rules.MsPerSecond
	c.expected += d.Rate * float64(windowsToTune+batchesToTune+(windowsToRetune+batchesToRetune)*len(tradeOffs))
	play := func(r rival) (t *tally) {
		c.work(d, d.Rate, func(p iter.Seq[*ticket]) { t = d.playRival(r, p) })
		return t
	}
	return []func(){
		d.engineJob(c, d.config(runoff.Classic, own), func(t *tally, _ []Use) { into.Classic = t.result("classic") }),
		func() {
			into.Nearest = play(nearestOnly).result("nearest")
			tuner := newTuner(windowGrid, func(n gridPoint) *tally { return play(n.window()) })
			best, t := tuner.tune(own)
			into.Tuned, into.Window = best.window(), t.result("window")
			for i := range tradeOffs {
				o := &tradeOffs[i]
				best, t = tuner.tune(o.MsPerSecond)
				o.Tuned, o.Window = best.window(), t.figures(t.all, o.MsPerSecond)
			}
		},
		func() {
			tuner := newTuner(batchGrid(d.Rate), func(n gridPoint) *tally { return play(n.batch()) })
			best, t := tuner.tune(own)
			into.TunedBatch, into.Batch = best.batch(), t.result("batch")
			for i := range tradeOffs {
				o := &tradeOffs[i]
				best, t = tuner.tune(o.MsPerSecond)
				o.TunedBatch, o.Batch = best.batch(), t.figures(t.all, o.MsPerSecond)
			}
		},
	}
}

// nearestThenFullest scores so that a tenth of a millisecond outweighs any number of players.
var nearestThenFullest = []backfill.Signal{
	{Name: "latency", Kind: backfill.Latency, Weight: 1e6, Scale: 1e4},
	{Name: "occupancy", Kind: backfill.Occupancy, Weight: 1},
}

// serverBaselines play the other ways to choose a running server. Neither opens one while
// any within max_ping has room. They are the engine too, and differ in nothing else.
func (d *day) serverBaselines(c *workers, into *Case) []func() {
	byScore := func(signals []backfill.Signal) *model.Config {
		config := d.config(runoff.Runoff, d.Queue.Rules.MsPerSecond)
		for _, q := range config.Queues {
			if q.Running == nil {
				continue
			}
			q.Running.ByScore = true
			if signals != nil {
				q.Running.Signals = signals
			}
		}
		return config
	}
	return []func(){
		d.engineJob(c, byScore(nearestThenFullest), func(t *tally, _ []Use) { into.Nearest = t.result("nearest") }),
		d.engineJob(c, byScore(nil), func(t *tally, _ []Use) { into.Score = t.result("score") }),
	}
}
