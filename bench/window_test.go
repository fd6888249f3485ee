package bench

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/totals"
	"github.com/caucus/caucus/runoff"
	"github.com/caucus/caucus/runoff/lineup"
)

func arrives(at time.Duration, skill float64, ms ...float64) *player {
	p := &player{arrived: at, skill: skill}
	for _, ping := range ms {
		p.pings = append(p.pings, datacenter.PingOf(ping))
	}
	return p
}

func outcomes(w Window, l lineup.Rules, players ...*player) map[*player]outcome {
	all := map[*player]outcome{}
	rules := &runoff.Rules{MaxPing: datacenter.PingOf(100), Timeout: time.Minute, Lineup: l}
	w.play(rules, len(players[0].pings), slices.Values(players), func(o outcome) { all[o.player] = o })
	return all
}

func TestWindowStories(t *testing.T) {
	const never = -1
	duel := lineup.Rules{Teams: 2, TeamSize: 1}
	ranked, leagues, short := duel, duel, lineup.Rules{Teams: 2, TeamSize: 2, MinPlayers: 2, FillTime: 9 * time.Second}
	ranked.Skill = &lineup.SkillRule{Range: 100, MaxRange: 700, WidenOver: time.Minute, MaxTeamGap: math.Inf(1)}
	leagues.Leagues = &lineup.LeagueRule{Reach: 1, MaxReach: 2, StretchAfter: 7 * time.Second}
	champion := arrives(1, 0, 10, 50)
	champion.league = 2

	// Each meets a player of skill 0, with pings of 10 and 50, who came at 0.
	for name, c := range map[string]struct {
		window Window
		rules  lineup.Rules
		other  *player
		wait   time.Duration
		host   datacenter.ID
	}{
		"neighbours play at once":             {nearestOnly, duel, arrives(time.Second, 0, 20, 30), time.Second, 0},
		"nearest never widens":                {nearestOnly, duel, arrives(time.Second, 0, 31, 30), never, 0},
		"the window widens by the clock":      {Window{10, 2}, duel, arrives(time.Second, 0, 40, 20), 6 * time.Second, 0},
		"the host has the lowest total":       {Window{90, 0}, duel, arrives(time.Second, 0, 90, 5), time.Second, 1},
		"max_ping holds, however wide":        {Window{900, 9}, duel, arrives(time.Second, 0, 101, 100), time.Second, 1},
		"one out of reach goes unmatched":     {Window{900, 9}, duel, arrives(time.Second, 0, 101, 101), never, 0},
		"the skill range widens":              {nearestOnly, ranked, arrives(time.Second, 300, 10, 50), 20 * time.Second, 0},
		"the skill range has an end":          {nearestOnly, ranked, arrives(time.Second, 701, 10, 50), never, 0},
		"leagues stretch":                     {nearestOnly, leagues, champion, 7 * time.Second, 0},
		"a short match starts after the fill": {nearestOnly, short, arrives(time.Second, 0, 10, 50), 9 * time.Second, 0},
	} {
		first := arrives(0, 0, 10, 50)
		all := outcomes(c.window, c.rules, first, c.other)
		if o := all[first]; len(all) != 2 || o.matched != (c.wait != never) || o.matched && (o.wait != c.wait || o.host != c.host) {
			t.Errorf("%s: got %+v", name, o)
		}
	}
}

// A baseline that overlooked matches would flatter the engine.
func TestWindowLeavesNoMatchWaiting(t *testing.T) {
	const size, datacenters = 4, 5
	rng, window := rand.New(rand.NewPCG(1, 2)), Window{5, 0.7}
	var players []*player
	for i := range 300 {
		var ms []float64
		for range datacenters {
			ms = append(ms, float64(rng.IntN(250)))
		}
		players = append(players, arrives(time.Duration(i)*4001*time.Millisecond, 0, ms...))
	}
	all, matched := outcomes(window, lineup.Rules{Teams: 2, TeamSize: size / 2}, players...), 0

	for now := time.Microsecond; now < 20*time.Minute; now += time.Second {
		var accepting [datacenters]int
		for _, p := range players {
			waited, left := now-p.arrived, time.Minute
			if all[p].matched {
				left = all[p].wait
			}
			for id := 0; waited >= 0 && waited < left && id < datacenters; id++ {
				limit := min(100, slices.Min(p.pings).Milliseconds()+window.Start+window.Growth*waited.Seconds())
				if p.pings[id].Milliseconds() <= limit {
					accepting[id]++
				}
			}
		}
		if slices.Max(accepting[:]) >= size {
			t.Fatalf("at %v, the waiting players who accept each datacenter are %v", now, accepting)
		}
	}
	for _, o := range all {
		if o.matched {
			if matched++; o.pings[o.host].Milliseconds() > 100 {
				t.Errorf("%+v is over max_ping", o)
			}
		}
	}
	if len(all) != len(players) || matched%size != 0 || matched < len(players)/2 {
		t.Errorf("%d outcomes, of which %d are matches", len(all), matched)
	}
}

func TestTunerFindsABestFarOutsideItsSurvey(t *testing.T) {
	for _, best := range []notch{{0, -15}, {17, 13}, {4, 1}} {
		want := best.window()
		bowl := func(w Window) *tally {
			distance := math.Hypot(math.Log1p(w.Start)-math.Log1p(want.Start), math.Log(w.Growth/want.Growth))
			return &tally{all: totals.Totals{Matched: 1, ExtraPing: distance}}
		}
		if got, _ := (&tuner{bowl, map[notch]*tally{}}).tune(1); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
