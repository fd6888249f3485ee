package lineup_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff"
	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

var tracePath = flag.String("arrivals", "", "a trace of solo players with skills, for BenchmarkAgainstSearchRange")

// The queue on which Caucus and the baseline are compared.
const (
	comparedTeamSize = 6
	comparedMaxPing  = 180 * datacenter.Millisecond
	comparedTimeout  = 5 * time.Minute
)

var comparedSkill = widening()

type arrival struct {
	at, skill float64
	pings     datacenter.Pings
	nearest   datacenter.ID
}

func newArrival(at, skill float64, pings datacenter.Pings) *arrival {
	nearest, _ := pings.Best()
	return &arrival{at, skill, pings, nearest}
}

func (a *arrival) extraPing(id datacenter.ID) float64 {
	return (a.pings[id] - a.pings[a.nearest]).Milliseconds()
}

// A played match has its players alternately of one team and the other.
type played struct {
	at      float64
	host    datacenter.ID
	players []*arrival
}

// madeUpArrivals come at so many a second, around datacenters strung along a line.
func madeUpArrivals(n int, rate float64) (all []*arrival) {
	const datacenters = 16
	d, at := newDice(1), 0.0
	for range n {
		place, lastMile := d.Float64()*d.Float64()*datacenters, 5+10*d.ExpFloat64()
		pings := make(datacenter.Pings, datacenters)
		for id := range pings {
			pings[id] = datacenter.PingOf(lastMile + 15*math.Abs(place-float64(id)) + 4*d.Float64())
		}
		at += d.ExpFloat64() / rate
		all = append(all, newArrival(at, math.Round(1500+300*d.NormFloat64()), pings))
	}
	return all
}

func readArrivals(b *testing.B, path string) (all []*arrival) {
	f, err := os.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer f.Close()
	for lines := json.NewDecoder(f); lines.More(); {
		var line struct {
			At, Skill float64
			Pings     map[string]float64
		}
		if err := lines.Decode(&line); err != nil {
			b.Fatal(err)
		}
		var pings datacenter.Pings
		for _, name := range slices.Sorted(maps.Keys(line.Pings)) {
			pings = append(pings, datacenter.PingOf(line.Pings[name]))
		}
		all = append(all, newArrival(line.At, line.Skill, pings))
	}
	return all
}

func playCaucus(arrivals []*arrival) (matches []played) {
	pool := runoff.NewPool(&runoff.Rules{
		MaxPing: comparedMaxPing, Timeout: comparedTimeout, MsPerSecond: 1,
		Lineup: lineup.Rules{Teams: 2, TeamSize: comparedTeamSize, Set: comparedSkill, TeamGap: rules.Fixed(50)},
	}, len(arrivals[0].pings))
	matched := func(now time.Duration, m runoff.Match) {
		match := played{at: now.Seconds(), host: m.Datacenter}
		for seat := range 2 * comparedTeamSize {
			i, _ := strconv.Atoi(m.Lineup.Teams[seat%2][seat/2].Player.ID)
			match.players = append(match.players, arrivals[i])
		}
		matches = append(matches, match)
	}

	var now time.Duration
	var unexpired []*runoff.Ticket
	advance := func(end time.Duration) {
		for ; len(unexpired) > 0 && unexpired[0].Arrived+comparedTimeout <= end; unexpired = unexpired[1:] {
			runUntil(pool, now, unexpired[0].Arrived+comparedTimeout, matched)
			now = unexpired[0].Arrived + comparedTimeout
			pool.Remove(unexpired[0])
		}
		runUntil(pool, now, end, matched)
		now = end
	}
	for i, a := range arrivals {
		advance(time.Duration(a.at * float64(time.Second)))
		ticket := &runoff.Ticket{Party: rules.Party{Arrived: now, Players: []rules.Player{{ID: strconv.Itoa(i), Skill: a.skill}}}, Pings: a.pings}
		pool.Add(ticket, now)
		unexpired = append(unexpired, ticket)
	}
	advance(now + comparedTimeout)
	return matches
}

// Figures are means over the players who arrive after the first tenth of a trace
// and before its last timeout. One who is never matched waits the whole timeout.
type figures struct{ wait, extraPing, spread, gap, unmatched float64 }

func (f figures) String() string {
	return fmt.Sprintf("wait %.1f s, extra ping %.1f ms, spread %.0f, gap %.2f, %.1f%% unmatched", f.wait, f.extraPing, f.spread, f.gap, 100*f.unmatched)
}

func measure(arrivals []*arrival, matches []played) (f figures) {
	end := arrivals[len(arrivals)-1].at
	counts := func(a *arrival) bool { return end/10 <= a.at && a.at <= end-comparedTimeout.Seconds() }
	var all, placed float64
	for _, a := range arrivals {
		if counts(a) {
			all++
		}
	}
	for _, m := range matches {
		lowest, highest, lead := math.Inf(1), math.Inf(-1), 0.0
		for seat, a := range m.players {
			lowest, highest = min(lowest, a.skill), max(highest, a.skill)
			lead += a.skill * float64(1-seat%2*2) / comparedTeamSize
		}
		for _, a := range m.players {
			if counts(a) {
				placed++
				f = figures{f.wait + m.at - a.at, f.extraPing + a.extraPing(m.host), f.spread + highest - lowest, f.gap + math.Abs(lead), 0}
			}
		}
	}
	return figures{(f.wait + (all-placed)*comparedTimeout.Seconds()) / all, f.extraPing / placed, f.spread / placed, f.gap / placed, 1 - placed/all}
}

// draft picks teams in the order A B B A A B…, strongest first.
func draft(players []*arrival) {
	slices.SortFunc(players, func(a, b *arrival) int { return cmp.Compare(b.skill, a.skill) })
	for i := 2; i+1 < len(players); i += 4 {
		players[i], players[i+1] = players[i+1], players[i]
	}
}

// balance picks the most even teams, as Caucus does.
func balance(players []*arrival) {
	r := &lineup.Rules{Teams: 2, TeamSize: comparedTeamSize, Set: rules.Set{Near: []rules.Near{{Name: "skill", Range: rules.Fixed(math.Inf(1))}}}, TeamGap: rules.Fixed(math.Inf(1))}
	pool, of := []*rules.Party{}, map[*rules.Player]*arrival{}
	for _, a := range players {
		p := party(0, a.skill)
		pool, of[&p.Players[0]] = append(pool, p), a
	}
	b := lineup.NewBuilder(r)
	b.Build(epoch, r.Window(epoch, pool[0], nil), pool)
	teams := b.Lineup().Teams
	for seat := range players {
		players[seat] = of[teams[seat%2][seat/2].Player]
	}
}

// BenchmarkAgainstSearchRange measures quality, not speed. It tunes the baseline
// to the trace, by taking the setting that comes nearest to Caucus in whichever
// of wait, extra ping and skill spread it does worst.
func BenchmarkAgainstSearchRange(b *testing.B) {
	arrivals := madeUpArrivals(10_000, 2)
	if *tracePath != "" {
		arrivals = readArrivals(b, *tracePath)
	}
	for b.Loop() {
		caucus := measure(arrivals, playCaucus(arrivals))
		b.Log("Caucus:", caucus)

		var tuned searchRange
		least := math.Inf(1)
		for _, s := range searchRanges() {
			f := measure(arrivals, s.play(arrivals))
			if worst := max(f.wait/caucus.wait, f.extraPing/caucus.extraPing, f.spread/caucus.spread); worst < least {
				tuned, least = s, worst
			}
		}
		matches := tuned.play(arrivals)
		b.Logf("Search range (%v), teams in joining order: %v", tuned, measure(arrivals, matches))
		for _, picking := range []struct {
			name string
			pick func([]*arrival)
		}{{"drafted", draft}, {"balanced exactly", balance}} {
			for _, m := range matches {
				picking.pick(m.players)
			}
			b.Logf("With teams %s: gap %.2f", picking.name, measure(arrivals, matches).gap)
		}
	}
}
