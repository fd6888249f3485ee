package bench

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

func TestBatchStories(t *testing.T) {
	const never = -1
	duel := lineup.Rules{Teams: 2, TeamSize: 1}
	ranked, short := duel, lineup.Rules{Teams: 2, TeamSize: 2, MinPlayers: 2, FillTime: 9 * time.Second}
	ranked.Near, ranked.TeamGap = []rules.Near{{Name: "skill", Range: rules.Limit{Start: 100, End: 700, Over: time.Minute}}}, rules.Fixed(math.Inf(1))

	// Each meets a player of skill 0, with pings of 10 and 50, who came at 0.
	for name, c := range map[string]struct {
		batch Batch
		rules lineup.Rules
		other *ticket
		wait  time.Duration
		host  datacenter.ID
	}{
		"neighbours wait for the round":       {Batch{0, 0, 5}, duel, arrives(time.Second, 0, 20, 30), 5 * time.Second, 0},
		"one purse pays for another":          {Batch{10, 0, 5}, duel, arrives(time.Second, 0, 40, 20), 5 * time.Second, 0},
		"purses grow":                         {Batch{0, 1, 1}, duel, arrives(time.Second, 0, 40, 20), 11 * time.Second, 0},
		"max_ping holds, however rich":        {Batch{900, 9, 2}, duel, arrives(time.Second, 0, 101, 100), 2 * time.Second, 1},
		"the skill range widens":              {Batch{0, 0, 2}, ranked, arrives(time.Second, 300, 10, 50), 20 * time.Second, 0},
		"the skill range has an end":          {Batch{0, 0, 2}, ranked, arrives(time.Second, 701, 10, 50), never, 0},
		"a short match starts after the fill": {Batch{0, 0, 3}, short, arrives(time.Second, 0, 10, 50), 9 * time.Second, 0},
	} {
		first := arrives(0, 0, 10, 50)
		all := outcomes(c.batch, c.rules, first, c.other)
		if o := all[first]; len(all) != 2 || o.matched != (c.wait != never) || o.matched && (o.wait != c.wait || o.host != c.host) {
			t.Errorf("%s: got %+v", name, o)
		}
	}
}

func TestBatchSwapsAmongTheGroupsOfARound(t *testing.T) {
	// The richest pair is the first two, in the west. That leaves the others a dear match.
	const far = 500
	either, west, westOnly, eastOnly := arrives(1, 0, 10, 12), arrives(2, 0, 10, far), arrives(3, 0, 10, 90), arrives(4, 0, far, 10)
	all := outcomes(Batch{50, 0.001, 1}, lineup.Rules{Teams: 2, TeamSize: 1}, either, west, westOnly, eastOnly)
	if !all[either].matched || all[either].host != 1 || !all[westOnly].matched || all[westOnly].host != 0 {
		t.Errorf("got %+v and %+v", all[either], all[westOnly])
	}
}

// A baseline that overlooked matches would flatter the engine, and one that made illegal ones would wrong it.
func TestBatchLeavesNoMatchWaiting(t *testing.T) {
	const datacenters, choices = 5, 3
	rng, batch := rand.New(rand.NewPCG(1, 2)), Batch{5, 0.7, 4}
	modes := []lineup.Rules{{Teams: 2, TeamSize: 2}, {Teams: 2, TeamSize: 3}, {Teams: 3, TeamSize: 1}}
	var tickets []*ticket
	for i := range 900 {
		var ms []float64
		for range datacenters {
			ms = append(ms, float64(rng.IntN(250)))
		}
		next := arrives(time.Duration(i+1)*701*time.Millisecond, 0, ms...)
		next.modes, next.maps = rng.Perm(choices)[:1+rng.IntN(choices)], rng.Perm(choices)[:1+rng.IntN(choices)]
		tickets = append(tickets, next)
	}
	all, matched := outcomesIn(batch, modes, tickets...), 0
	for now := time.Duration(0); now < 11*time.Minute; now += 4 * time.Second {
		purses := map[[3]int][]float64{}
		for _, p := range tickets {
			waited := now - p.arrived
			for id := 0; waited > 0 && waited < time.Minute && (!all[p].matched || all[p].wait > waited) && id < datacenters; id++ {
				for _, mode := range p.modes {
					for _, m := range p.maps {
						if room := [3]int{mode, m, id}; p.pings[id].Milliseconds() <= 100 {
							purses[room] = append(purses[room], batch.Start+batch.Growth*waited.Seconds()-(p.pings[id]-slices.Min(p.pings)).Milliseconds())
						}
					}
				}
			}
		}
		for room, left := range purses {
			slices.Sort(left)
			size, sum := modes[room[0]].Size(), 0.0
			for _, purse := range left[max(0, len(left)-size):] {
				sum += purse
			}
			if len(left) >= size && sum > 1e-6 {
				t.Fatalf("at %v, the purses in room %v cover a match", now, room)
			}
		}
	}
	for _, o := range all {
		common, maps := slices.Clone(o.modes), slices.Clone(o.maps)
		for _, other := range o.match {
			common = slices.DeleteFunc(common, func(mode int) bool { return !slices.Contains(other.modes, mode) || modes[mode].Size() != len(o.match) })
			maps = slices.DeleteFunc(maps, func(m int) bool { return !slices.Contains(other.maps, m) })
		}
		if o.matched {
			matched++
		}
		if o.matched && (o.pings[o.host].Milliseconds() > 100 || len(common) == 0 || len(maps) == 0) {
			t.Errorf("an illegal match has %+v", *o.ticket)
		}
	}
	if len(all) != len(tickets) || matched < len(tickets)/2 {
		t.Errorf("%d outcomes, of which %d are matches", len(all), matched)
	}
}
