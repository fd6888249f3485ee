package lineup_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

const tank, healer, damage = 0, 1, 2

func trinity() *lineup.RoleRule {
	return &lineup.RoleRule{Roles: []lineup.Role{{Name: "tank", Seats: 1}, {Name: "healer", Seats: 1}, {Name: "damage", Seats: 3}}}
}

func widening() rules.Set {
	return rules.Set{Near: []rules.Near{{Name: "skill", Range: rules.Limit{Start: 150, End: 600, Over: 2 * time.Minute}}}}
}

func near(n ...rules.Near) rules.Set { return rules.Set{Near: n} }

// party returns players of these skills who have waited so many seconds at epoch.
func party(waited int, skills ...float64) *rules.Party {
	p := &rules.Party{Arrived: epoch - time.Duration(waited)*time.Second}
	for _, skill := range skills {
		p.Players = append(p.Players, rules.Player{Skill: skill})
	}
	return p
}

func sized(waited int, sizes ...int) (pool []*rules.Party) {
	for _, size := range sizes {
		pool = append(pool, party(waited, slices.Repeat([]float64{1500}, size)...))
	}
	return pool
}

func solos(n, waited int, skill float64, t rules.Traits) (pool []*rules.Party) {
	for range n {
		p := party(waited, skill)
		p.Players[0].Traits = &t
		pool = append(pool, p)
	}
	return pool
}

func siding(sides rules.Sides, n int) []*rules.Party {
	pool := solos(n, 0, 0, rules.Traits{})
	for _, p := range pool {
		p.Sides = sides
	}
	return pool
}

func wanting(roles ...int) rules.Traits { return rules.Traits{Roles: roles} }

func on(platform string, crossPlay bool) rules.Traits {
	return rules.Traits{Choices: []rules.Choice{{Values: []string{platform}, CrossPlay: crossPlay}}}
}

func TestScenarios(t *testing.T) {
	var none rules.Traits
	fives := lineup.Rules{Teams: 2, TeamSize: 5}
	picky := lineup.Rules{Teams: 2, TeamSize: 3, LikePartiesFor: time.Minute}
	short := lineup.Rules{Teams: 2, TeamSize: 6, MinPlayers: 6, FillTime: time.Minute}
	duel := lineup.Rules{Teams: 2, TeamSize: 1, Set: rules.Set{Near: []rules.Near{{Name: "skill", Range: rules.Limit{Start: 150, End: 600, Over: 2 * time.Minute}}}}, TeamGap: rules.Fixed(math.Inf(1))}
	pairs := lineup.Rules{Teams: 2, TeamSize: 2, Set: widening(), TeamGap: rules.Fixed(50)}
	roles := lineup.Rules{Teams: 2, TeamSize: 5, Roles: trinity()}
	filling := lineup.Rules{Teams: 2, TeamSize: 5, Roles: &lineup.RoleRule{Roles: trinity().Roles, FillAfter: time.Minute}}
	platforms := lineup.Rules{Teams: 3, TeamSize: 1, Set: rules.Set{Share: []rules.Share{{Name: "platform"}}}}
	leagues := lineup.Rules{Teams: 2, TeamSize: 1, Set: near(rules.Leagues(1, 2, 30*time.Second, 2))}
	hunt := lineup.Rules{TeamSizes: []int{4, 1}, MinPlayers: 3, FillTime: time.Minute}
	monster := lineup.Rules{Teams: 1, TeamSize: 6, MinPlayers: 4, Roles: &lineup.RoleRule{Roles: make([]lineup.Role, 2), Quotas: [][]lineup.Quota{{{Least: 1, Most: 1}, {Most: 5}}}}}
	shortRoles := lineup.Rules{Teams: 2, TeamSize: 5, MinPlayers: 4, Roles: trinity()}
	bots := lineup.Rules{Teams: 2, TeamSize: 5, MinPlayers: 1, Bots: true}
	even := lineup.Rules{Teams: 2, TeamSize: 4, Set: rules.Set{Near: []rules.Near{{Name: "skill", Range: rules.Fixed(600)}}}, TeamGap: rules.Fixed(50)}
	mutual := lineup.Rules{Teams: 2, TeamSize: 1, Set: rules.Set{Near: []rules.Near{{Name: "skill", Range: rules.Limit{Start: 150, End: 600, Over: 2 * time.Minute}, Mutual: true}}}, TeamGap: rules.Fixed(1000)}
	weighed := lineup.Rules{Teams: 2, TeamSize: 2, Set: rules.Set{Near: []rules.Near{{Name: "skill", Range: rules.Fixed(200), BestWeight: 0.5}}}, TeamGap: rules.Fixed(50)}
	narrowGap := lineup.Rules{Teams: 2, TeamSize: 1, Set: rules.Set{Near: []rules.Near{{Name: "skill", Range: rules.Fixed(600)}}}, TeamGap: rules.Limit{Start: 20, End: 140, Over: time.Minute}}
	top := lineup.Rules{Teams: 2, TeamSize: 1, Set: near(rules.Leagues(1, 1, 1, 2))}
	top.Near[0].Ends = rules.Span{Lo: 1, Hi: 9}
	type pool = [][]*rules.Party

	for _, c := range []struct {
		name  string
		rules lineup.Rules
		pool  pool
		want  any // the indexes of the parties on each team, or a blocker
	}{
		{"4, 4 and 2 make no 5v5", fives, pool{sized(0, 4, 4, 2)}, lineup.PartySizes},
		{"two solos complete the fours and leave the duo", fives, pool{sized(0, 4, 4, 2, 1, 1)}, "0 3 v 1 4"},
		{"seven wait out the fill time", short, pool{solos(7, 59, 0, none)}, lineup.TooFew},
		{"seven play when it ends", short, pool{solos(7, 60, 0, none)}, "0 1 2 3 v 4 5 6"},
		{"a short match is never lopsided", short, pool{sized(60, 5, 1, 1)}, lineup.PartySizes},
		{"a short lobby of squads keeps its squads full", lineup.Rules{Teams: 25, TeamSize: 4, MinPlayers: 8}, pool{sized(0, 4, 4, 3, 1)}, "0 v 1 v 2 3"},

		{"a trio holds out for a trio", picky, pool{sized(29, 3, 2, 1)}, lineup.LikeParties},
		{"then takes a duo", picky, pool{sized(30, 3, 2, 1, 1)}, "0 v 1 2"},
		{"but not yet solos", picky, pool{sized(59, 3, 1, 1, 1)}, lineup.LikeParties},
		{"and at last anyone", picky, pool{sized(60, 3, 1, 1, 1)}, "0 v 1 2 3"},
		{"yet still prefers a trio", picky, pool{sized(60, 3, 1, 1, 1, 3)}, "0 v 4"},
		{"two duos go on opposite teams", fives, pool{sized(0, 2, 2, 1, 1, 1, 1, 1, 1)}, "0 2 3 4 v 1 5 6 7"},

		{"the range starts narrow", duel, pool{{party(0, 1500), party(0, 1651)}}, lineup.Near},
		{"and widens by the clock", duel, pool{{party(60, 1500), party(0, 1876), party(0, 1875)}}, "0 v 2"},
		{"the closest is preferred", duel, pool{{party(1, 1500), party(1, 1600), party(0, 1490)}}, "0 v 2"},
		{"an older ticket sets its own range", duel, pool{{party(0, 1500), party(1, 1500)}}, lineup.TooFew},
		{"both long waiters play", duel, pool{{party(90, 1500), party(80, 1900)}, solos(50, 0, 1500, none)}, "0 v 1"},
		{"a lineup over the gap is dropped", pairs, pool{{party(0, 1500, 1500), party(0, 1560), party(0, 1560)}}, lineup.TeamGap},
		{"and another is tried", pairs, pool{{party(0, 1500, 1500), party(0, 1560), party(0, 1560), party(0, 1400)}}, "0 v 1 3"},

		{"a role has no takers", roles, pool{solos(500, 0, 0, wanting(damage, tank))}, lineup.Roles},
		{
			"a surplus for one role blocks nobody, and its oldest play", roles,
			pool{solos(500, 9, 0, wanting(damage)), solos(2, 0, 0, wanting(tank)), solos(2, 0, 0, wanting(healer))},
			"0 1 2 500 502 v 3 4 5 501 503",
		},
		{"players fill after the wait", filling, pool{solos(4, 60, 0, wanting(damage)), solos(6, 0, 0, wanting(damage))}, "0 1 4 5 6 v 2 3 7 8 9"},
		{"and not before", filling, pool{solos(10, 59, 0, wanting(damage))}, lineup.Roles},

		{"cross-play needs both sides", platforms, pool{solos(2, 0, 0, on("pc", true)), solos(1, 0, 0, on("console", false))}, lineup.Share},
		{
			"one who opts out does not keep the others apart", platforms,
			pool{solos(1, 0, 0, on("pc", true)), solos(1, 0, 0, on("pc", false)), solos(2, 0, 0, on("console", true))},
			"0 v 2 v 3",
		},
		{"an avoid list binds either side", duel, pool{solos(1, 0, 0, none), solos(1, 0, 0, rules.Traits{Avoid: []string{"0"}})}, lineup.Avoid},
		{"leagues two apart wait", leagues, pool{solos(1, 29, 0, rules.Traits{League: 5}), solos(1, 0, 0, rules.Traits{League: 3})}, lineup.Near},
		{"until the reach stretches", leagues, pool{solos(1, 30, 0, rules.Traits{League: 5}), solos(1, 0, 0, rules.Traits{League: 3})}, "0 v 1"},
		{"the top league meets the nearest three", top, pool{solos(1, 0, 0, rules.Traits{League: 9}), solos(1, 0, 0, rules.Traits{League: 7})}, "0 v 1"},
		{"as does the bottom", top, pool{solos(1, 0, 0, rules.Traits{League: 1}), solos(1, 0, 0, rules.Traits{League: 3})}, "0 v 1"},
		{"but no fourth", top, pool{solos(1, 0, 0, rules.Traits{League: 9}), solos(1, 0, 0, rules.Traits{League: 6})}, lineup.Near},

		{"a duo stays on one side", hunt, pool{sized(0, 2), siding(0b01, 2), sized(0, 1)}, "0 1 2 v 3"},
		{"a glut for one side hides nobody", hunt, pool{siding(0b10, 500), siding(0b01, 4)}, "0 v 500 501 502 503"},
		{"a side has no takers", hunt, pool{siding(0b01, 9)}, lineup.Side},
		{"a short match keeps both sides", hunt, pool{sized(60, 2, 1)}, "0 v 1"},
		{"a required role holds up a short match", monster, pool{solos(5, 0, 0, wanting(1))}, lineup.Roles},
		{"until it is taken", monster, pool{solos(3, 0, 0, wanting(1)), solos(1, 0, 0, wanting(0))}, "0 1 2 3"},
		{"no side has the only healer", shortRoles, pool{solos(3, 0, 0, wanting(damage)), solos(1, 0, 0, wanting(healer))}, lineup.Roles},
		{"nine make 3v3v3 for three teams", lineup.Rules{Teams: 3, TeamSize: 5, MinPlayers: 9, MinTeams: 3}, pool{sized(0, 3, 2, 1, 2, 1)}, "0 v 1 2 v 3 4"},
		{"and for equal teams", lineup.Rules{Teams: 3, TeamSize: 5, MinPlayers: 9, EqualTeams: true}, pool{sized(0, 3, 2, 1, 2, 1)}, "0 v 1 2 v 3 4"},
		{"a lone trio plays bots", bots, pool{sized(0, 3)}, " v 0"},
		{"or faces a solo", bots, pool{sized(0, 3, 1)}, "0 v 1"},

		{"the stars are parted, for a little gap", even, pool{{party(0, 1900, 1100), party(0, 1904, 1100), party(0, 1501, 1501), party(0, 1500, 1502)}}, "0 3 v 1 2"},
		{"a newcomer keeps their own range", mutual, pool{{party(120, 2100), party(0, 1500)}}, lineup.Near},
		{"until that has widened too", mutual, pool{{party(240, 2100), party(120, 1500)}}, "0 v 1"},
		{"a weak friend is no way down", weighed, pool{{party(0, 2600, 400), party(0, 1500, 1500), party(0, 2050, 2050)}}, "0 v 2"},
		{"the gap starts narrow", narrowGap, pool{{party(29, 1500), party(0, 1580)}}, lineup.TeamGap},
		{"and widens", narrowGap, pool{{party(30, 1500), party(0, 1580)}}, "0 v 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := outcome(t, &c.rules, slices.Concat(c.pool...)); got != fmt.Sprint(c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

// outcome shortlists a queue for its first party and describes what Build makes of it.
func outcome(t *testing.T, r *lineup.Rules, queue []*rules.Party) string {
	for i, p := range queue {
		p.Players[0].ID = fmt.Sprint(i)
	}
	b, pool := lineup.NewBuilder(r), queue
	if len(queue) > r.Candidates() {
		list := b.Shortlist(epoch, r.Window(epoch, queue[0], nil), queue[0])
		pool = slices.Concat(queue[:1], slices.DeleteFunc(slices.Clone(queue), func(p *rules.Party) bool { return !list.Offer(p) }))
	}
	ts, blocker := build(t, oracle{r, epoch}, b, pool)
	if blocker != lineup.None {
		return fmt.Sprint(blocker)
	}
	var names []string
	for _, team := range ts {
		var ids []string
		for _, p := range team {
			ids = append(ids, p.Players[0].ID)
		}
		names = append(names, strings.Join(ids, " "))
	}
	slices.Sort(names)
	return strings.Join(names, " v ")
}

func TestRivalsForARoleGoOnOppositeTeams(t *testing.T) {
	r := &lineup.Rules{Teams: 2, TeamSize: 2, Roles: &lineup.RoleRule{Roles: trinity().Roles[:2]}}
	pool, b := slices.Concat(solos(2, 0, 0, wanting(tank, healer)), solos(2, 0, 0, wanting(healer, tank))), lineup.NewBuilder(r)
	build(t, oracle{r, epoch}, b, pool)
	for _, seat := range slices.Concat(b.Lineup().Teams...) {
		if seat.Role != seat.Player.Traits.Roles[0] {
			t.Errorf("a player who wants %v has role %d", seat.Player.Traits.Roles, seat.Role)
		}
	}
}

func TestALobbyLeavesOutTheSquadsThatSpoilIt(t *testing.T) {
	r := &lineup.Rules{Teams: 25, TeamSize: 4, MinPlayers: 60, Set: rules.Set{Near: []rules.Near{{Name: "skill", Range: rules.Fixed(900)}}}, TeamGap: rules.Fixed(100)}
	pool := sized(90, 1)
	for i := range 10 {
		pool = append(pool, party(80, slices.Repeat([]float64{1900 + 40*float64(i)}, 4)...))
	}
	pool = append(pool, solos(67, 0, 1500, rules.Traits{})...)
	if ts, blocker := build(t, oracle{r, epoch}, lineup.NewBuilder(r), pool); len(ts) != 17 {
		t.Errorf("%d teams: %v", len(ts), blocker)
	}
}

func TestLargeTeamsMirrorEachOther(t *testing.T) {
	r := &lineup.Rules{Teams: 2, TeamSize: 16, Set: rules.Set{Near: []rules.Near{{Name: "skill", Range: rules.Fixed(900)}}}, TeamGap: rules.Fixed(50)}
	var none rules.Traits
	ts, _ := build(t, oracle{r, epoch}, lineup.NewBuilder(r), slices.Concat(solos(16, 0, 1500, none), solos(8, 0, 1900, none), solos(8, 0, 1100, none)))
	if stars := slices.DeleteFunc(ts[0], func(p *rules.Party) bool { return p.Skill() < 1900 }); len(stars) != 4 {
		t.Errorf("a team has %d of the 8 strongest", len(stars))
	}
}

func TestBotsTakeTheRolesLeftAndEvenTheTeams(t *testing.T) {
	r := &lineup.Rules{Teams: 2, TeamSize: 3, MinPlayers: 1, Bots: true, Roles: &lineup.RoleRule{Roles: make([]lineup.Role, 3), Quotas: [][]lineup.Quota{{{Least: 1, Most: 1}, {Least: 1, Most: 1}, {Most: 2}}}}}
	b := lineup.NewBuilder(r)
	ts, _ := build(t, oracle{r, epoch}, b, slices.Concat(solos(1, 0, 1600, wanting(damage)), solos(1, 0, 1400, wanting(damage))))
	want := "[{0 0 1450} {0 1 1450} {1 0 1550} {1 1 1550}]"
	if ts[0][0].Skill() == 1400 {
		want = "[{0 0 1550} {0 1 1550} {1 0 1450} {1 1 1450}]"
	}
	if got := fmt.Sprint(b.Lineup().Bots); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAdmitLimitsParties(t *testing.T) {
	r := &lineup.Rules{TeamSizes: []int{4, 1}, MaxParty: 3, Set: rules.Set{Near: []rules.Near{{Name: "skill", Range: rules.Fixed(0), MaxSpread: 500}}}, TeamGap: rules.Fixed(0)}
	monsters := party(0, 1, 2)
	monsters.Sides = 0b10
	for want, p := range map[string]*rules.Party{
		"limit of 3": party(0, 1, 2, 3, 4), "limit of 500": party(0, 2600, 400), "none of the sides": monsters, "<nil>": party(0, 1000, 1500),
	} {
		if err := r.Admit(p); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAdmit(t *testing.T) {
	r := &lineup.Rules{Teams: 2, TeamSize: 5, Roles: trinity(), Set: rules.Set{Share: []rules.Share{{Name: "platform"}}}}
	of := func(traits ...rules.Traits) *rules.Party {
		p := &rules.Party{}
		for i := range traits {
			p.Players = append(p.Players, rules.Player{ID: fmt.Sprint(i), Traits: &traits[i]})
		}
		return p
	}
	for want, p := range map[string]*rules.Party{
		"at least one player":     of(),
		"a party of 6":            sized(0, 6)[0],
		"skill NaN":               party(0, math.NaN()),
		"league 101":              of(rules.Traits{League: 101}),
		"avoid list of 101":       of(rules.Traits{Avoid: make([]string, 101)}),
		"not one of the queue's":  of(wanting(3)),
		"1 tank, 1 healer":        of(wanting(tank), wanting(tank, healer), wanting(healer)),
		"differ in platform":      of(on("pc", true), on("console", false)),
		"list of their own party": of(rules.Traits{}, rules.Traits{Avoid: []string{"0"}}),
		"<nil>":                   of(wanting(tank, healer), wanting(tank)),
	} {
		if err := r.Admit(p); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAPartyNeedsAValueInCommon(t *testing.T) {
	r := &lineup.Rules{Teams: 2, TeamSize: 3, Set: rules.Set{Share: []rules.Share{{Name: "map"}}}}
	listing := func(lists ...[]string) *rules.Party {
		p := &rules.Party{}
		for _, list := range lists {
			traits := &rules.Traits{Choices: []rules.Choice{{Values: list}}}
			p.Players = append(p.Players, rules.Player{Traits: traits})
		}
		return p
	}
	duo := listing([]string{"a", "b", "c", "b"}, []string{"c", "b"})
	if err, common := r.Admit(duo), rules.Common(0, duo); err != nil || !slices.Equal(common, []string{"b", "c"}) {
		t.Errorf("the duo has %q in common, and the error is %v", common, err)
	}
	for want, p := range map[string]*rules.Party{
		"differ in map":    listing([]string{"a", "b"}, []string{"b", "c"}, []string{"c", "a"}),
		"65 values of map": listing(make([]string, rules.MaxValues+1)),
	} {
		if err := r.Admit(p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}

func TestAdaptiveRangeWidensOnlyForOutliers(t *testing.T) {
	r := &lineup.Rules{Teams: 2, TeamSize: 5, Set: widening(), TeamGap: rules.Fixed(50)}
	r.Skill().Adaptive = true
	var ladder rules.Ladder
	for d, i := newDice(1), 0; i < 1000; i++ {
		ladder.Observe(&r.Set, party(0, 1500+300*d.NormFloat64()))
	}
	for skill, want := range map[float64][2]float64{1500: {150, 150}, 1300: {150, 150}, 2100: {250, 450}, 900: {250, 450}, 4000: {600, 600}} {
		if got := r.Window(epoch, party(0, skill), &ladder).Spans[0].Hi - skill; got < want[0] || got > want[1] {
			t.Errorf("the range at %v is %v, want within %v", skill, got, want)
		}
	}
}

func TestLeaguesStretchSoonerWhenFewAreOnline(t *testing.T) {
	r := &lineup.Rules{Teams: 2, TeamSize: 5, Set: near(rules.Leagues(1, 3, 30*time.Second, 10))}
	for _, c := range []struct{ online, since, waited, reach int }{
		{5, 0, 30, 2}, {5, 0, 999, 3}, {50, 0, 30, 1}, {50, 0, 120, 2}, {50, 90, 30, 2},
	} {
		var ladder rules.Ladder
		for _, p := range solos(c.online, c.since, 0, rules.Traits{League: 4}) {
			ladder.Observe(&r.Set, p)
		}
		if got := r.Window(epoch, solos(1, c.waited, 0, rules.Traits{League: 5})[0], &ladder).Spans[0].Hi - 5; got != float64(c.reach) {
			t.Errorf("%+v: a reach of %v", c, got)
		}
	}
}

func TestASearchAllocatesNothing(t *testing.T) {
	for _, r := range []*lineup.Rules{{Teams: 2, TeamSize: 5}, {Teams: 2, TeamSize: 5, Set: widening(), TeamGap: rules.Fixed(50), Roles: trinity()}} {
		pool, b := sized(0, slices.Repeat([]int{1}, 20)...), lineup.NewBuilder(r)
		allocs := testing.AllocsPerRun(10, func() { b.Build(epoch, r.Window(epoch, pool[0], nil), pool) })
		if allocs > 0 {
			t.Errorf("%v allocations under %+v", allocs, *r)
		}
	}
}
