package lineup_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/runoff/lineup"
	"github.com/caucus/caucus/runoff/rules"
)

// epoch is as large as a live clock's reading.
const epoch = 1_800_000_000 * time.Second

// dice make random rules and parties.
type dice struct{ *rand.Rand }

func newDice(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 0))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) rules(teams, teamSize int) *lineup.Rules {
	r := &lineup.Rules{Teams: teams, TeamSize: teamSize}
	if d.oneIn(3) {
		r.MinPlayers, r.FillTime = 2+d.IntN(r.Size()-1), 20*time.Second
	}
	if d.oneIn(2) {
		r.LikePartiesFor = time.Minute
	}
	if d.oneIn(3) {
		r.Share = []rules.Share{{Name: "platform"}, {Name: "map"}}[:1+d.IntN(2)]
	}
	if d.oneIn(2) {
		r.Near = []rules.Near{{Name: "skill", Range: rules.Limit{Start: 150, End: 600, Over: time.Minute}}}
		r.TeamGap = rules.Fixed([]float64{10, 60, 200, math.Inf(1)}[d.IntN(4)])
	}
	if d.oneIn(2) && teamSize > 1 {
		r.Roles = &lineup.RoleRule{Roles: make([]lineup.Role, min(teamSize, 2+d.IntN(3))), FillAfter: time.Duration(d.IntN(2)) * 45 * time.Second}
		for seat := range teamSize {
			r.Roles.Roles[seat%len(r.Roles.Roles)].Seats++
		}
	}
	if d.oneIn(4) {
		r.Near = append(r.Near, rules.Leagues(1, 2, 30*time.Second, r.Size()))
	}
	return r
}

// smallRules draws on every rule at once.
func (d dice) smallRules() *lineup.Rules {
	shapes := [][2]int{{2, 1}, {2, 2}, {2, 3}, {2, 4}, {2, 5}, {3, 2}, {3, 3}, {4, 2}, {5, 1}, {1, 4}}
	shape := shapes[d.IntN(len(shapes))]
	r := d.rules(shape[0], shape[1])
	if d.oneIn(3) {
		sides := [][]int{{4, 1}, {1, 3}, {3, 3}, {4, 2}, {2, 2, 1}, {3, 2, 2}}
		r.Teams, r.TeamSize, r.TeamSizes = 0, 0, sides[d.IntN(len(sides))]
		r.MinPlayers = min(r.MinPlayers, r.Size())
	}
	d.addShapes(r)
	d.addOwnRules(r)
	return r
}

// addOwnRules adds a studio's own, of every shape: limits, wishes, and limits that relax.
func (d dice) addOwnRules(r *lineup.Rules) {
	drop := func() rules.Drop { return rules.Drop(time.Duration(d.IntN(3)) * 35 * time.Second) }
	for i := range max(0, d.IntN(5)-2) {
		n := rules.Near{Name: fmt.Sprint("number", i), Number: rules.FirstOwn + rules.Number(i), Mutual: d.oneIn(2), DropAfter: drop(), Ms: float64(d.IntN(2)), BestWeight: float64(d.IntN(3)) / 2}
		n.Range = []rules.Limit{
			rules.Fixed(6.1), {Start: 2.1, End: 8.1, Over: 2 * time.Minute}, rules.Stepped(2.1, rules.Step{After: 30 * time.Second, To: 5.1}, rules.Step{After: 70 * time.Second, To: 8.1}),
		}[d.IntN(3)]
		r.Near = append(r.Near, n)
	}
	for i := range max(0, d.IntN(5)-2) {
		s := rules.Share{Name: fmt.Sprint("value", i), DropAfter: drop(), Ms: float64(d.IntN(2)) * 40}
		if s.Firm() {
			r.Share = slices.Insert(r.Share, 0, s)
		} else {
			r.Share = append(r.Share, s)
		}
	}
	if d.oneIn(4) {
		r.Apart.RematchAfter = 40 * time.Second
	}
}

// addShapes adds the rules on short matches, quotas and fairness.
func (d dice) addShapes(r *lineup.Rules) {
	switch d.IntN(8) {
	case 0, 1:
		r.Bots = d.oneIn(2)
		r.DropIn, r.MinPlayers, r.FillTime = !r.Bots, 1+d.IntN(3), 20*time.Second
		r.MinPlayers = min(r.MinPlayers, r.Size())
	case 2, 3:
		r.MinPlayers, r.FillTime = 2+d.IntN(r.Size()/2), 20*time.Second
		r.MinTeams, r.EqualTeams = d.IntN(r.Teams+1), d.oneIn(3) && r.LargestTeam()*r.TeamCount() == r.Size()
	}
	if s := r.Skill(); s != nil {
		s.Mutual, s.BestWeight = d.oneIn(3), float64(d.IntN(3))/2
		switch gap, n := r.TeamGap.End, d.IntN(6); {
		case gap > 1000:
		case n < 2:
			s.Range.Over = 2 * time.Minute
			r.TeamGap = rules.Limit{Start: gap / 8, End: gap, Over: s.Range.Over}
		case n == 2:
			r.TeamGap = rules.Stepped(gap/8, rules.Step{After: 65 * time.Second, To: gap})
		}
	}
	if l := r.On(rules.League); l != nil && d.oneIn(2) {
		l.Ends.Hi = 3
	}
	if r.Roles == nil {
		return
	}
	if r.Roles.UnlikeSides = d.oneIn(4); r.TeamSizes == nil && d.oneIn(2) {
		return
	}
	for n := range max(1, len(r.TeamSizes)) {
		row := make([]lineup.Quota, len(r.Roles.Roles))
		for range r.SizeOf(n) {
			q := &row[d.IntN(len(row))]
			q.Least, q.Most = q.Least+d.IntN(5)/3, q.Most+1+d.IntN(2)
		}
		r.Roles.Quotas = append(r.Roles.Quotas, row)
	}
}

// pool returns n admitted parties that arrive within a minute, oldest first.
func (d dice) pool(r *lineup.Rules, n int) (pool []*rules.Party) {
	avoiding, keepsSeats := d.oneIn(3), r.MinPlayers > 0 && r.Size() < 20 && d.oneIn(3)
	for len(pool) < n {
		p := &rules.Party{Arrived: epoch + time.Duration(len(pool))*time.Minute/time.Duration(n), Players: make([]rules.Player, 1)}
		if d.oneIn(3) {
			p.Players = make([]rules.Player, 1+d.IntN(min(5, r.LargestTeam())))
		}
		for i := range p.Players {
			t := &rules.Traits{League: d.IntN(4)}
			if r.Roles != nil {
				t.Roles = d.Perm(len(r.Roles.Roles))[:d.IntN(3)]
			}
			for range r.Share {
				t.Choices = append(t.Choices, rules.Choice{Values: []string{[]string{"a", "a", "a", "b"}[d.IntN(4)]}, CrossPlay: !d.oneIn(4)})
			}
			for range r.Near {
				t.Numbers = append(t.Numbers, float64(d.IntN(10)))
			}
			if r.Apart.RematchAfter > 0 && d.oneIn(2) {
				t.Met = []string{fmt.Sprintf("%d.0", d.IntN(n))}
			}
			if avoiding && d.oneIn(4) {
				t.Avoid = []string{fmt.Sprintf("%d.0", d.IntN(n))}
			}
			p.Players[i] = rules.Player{ID: fmt.Sprintf("%d.%d", len(pool), i), Skill: 1500 + 200*d.NormFloat64(), Traits: t}
		}
		if r.TeamSizes != nil && d.oneIn(2) {
			p.Sides = rules.Sides(d.IntN(1 << len(r.TeamSizes)))
		}
		if keepsSeats && d.oneIn(4) {
			p.EmptySeats = int32(r.LargestTeam() - len(p.Players))
		}
		if r.Admit(p) == nil {
			pool = append(pool, p)
		}
	}
	return pool
}

// build runs one search for pool[0], and has the oracle check what it finds.
func build(t *testing.T, o oracle, b *lineup.Builder, pool []*rules.Party) (teams, lineup.Blocker) {
	t.Helper()
	chosen, blocker := b.Build(o.now, o.Window(o.now, pool[0], nil), pool)
	if blocker != lineup.None {
		return nil, blocker
	}
	var set []*rules.Party
	for _, i := range chosen {
		set = append(set, pool[i])
	}
	ts, err := o.check(b.Lineup(), set)
	if err != nil || chosen[0] != 0 || !slices.IsSorted(chosen) || len(slices.Concat(ts...)) != len(set) {
		t.Fatalf("%+v chose %v: %v", *o.Rules, chosen, err)
	}
	return ts, blocker
}

// addLists has most parties list values of the first attribute, such that any two
// lists overlap and many threes do not.
func (d dice) addLists(pool []*rules.Party) {
	for _, party := range pool {
		if d.oneIn(5) {
			continue
		}
		list, crossPlay := [][]string{{"a", "b"}, {"b", "c"}, {"c", "a"}, {"c", "b", "a"}}[d.IntN(4)], d.oneIn(4)
		for _, p := range party.Players {
			p.Traits.Choices[0] = rules.Choice{Values: list, CrossPlay: crossPlay}
		}
	}
}

func TestManyTeamsShareOneValue(t *testing.T) {
	found := 0
	for seed := range 20 {
		d := newDice(seed)
		set := rules.Set{Share: []rules.Share{{Name: "map"}}, Near: []rules.Near{{Name: "skill", Range: rules.Fixed(600)}}}
		o := oracle{&lineup.Rules{Teams: 10, TeamSize: 3, Set: set, TeamGap: rules.Fixed(200)}, epoch + time.Minute}
		pool := d.pool(o.Rules, 100)
		d.addLists(pool)
		if _, blocker := build(t, o, lineup.NewBuilder(o.Rules), pool); blocker == lineup.None {
			found++
		}
	}
	if found < 15 {
		t.Errorf("only %d of 20 pools had a lineup", found)
	}
}

// everyBlocker has those that the dice's rules can bring about.
var everyBlocker = []lineup.Blocker{
	lineup.None, lineup.TooFew, lineup.Share, lineup.Share + 1, lineup.Share + 2, lineup.Near, lineup.Near + 1, lineup.Near + 2,
	lineup.Avoid, lineup.PartySizes, lineup.Side, lineup.Roles, lineup.LikeParties, lineup.TeamGap,
}

func TestFindsTheLargestLineupThatBruteForceDoes(t *testing.T) {
	blockers, outOfSteps := map[lineup.Blocker]int{}, 0
	for seed := range 3000 {
		d := newDice(seed)
		o := oracle{d.smallRules(), epoch + time.Minute + time.Duration(d.IntN(2)*d.IntN(40))*time.Second}
		pool, b := d.pool(o.Rules, 3+d.IntN(8)), lineup.NewBuilder(o.Rules)
		if pool = pool[d.IntN(3):]; len(o.Share) > 0 && seed%2 == 0 {
			d.addLists(pool)
		}
		want := o.largest(pool)
		for range 3 {
			ts, blocker := build(t, o, b, pool)
			if got := seats(slices.Concat(ts...)...); got < want && b.Steps() > 20_000 {
				outOfSteps++
			} else if got != want {
				t.Fatalf("seed %d: seated %d (%v), but brute force seats %d", seed, got, blocker, want)
			}
			blockers[blocker]++
			d.Shuffle(len(pool)-1, func(i, j int) { pool[i+1], pool[j+1] = pool[j+1], pool[i+1] })
		}
	}
	if outOfSteps > 9 {
		t.Errorf("%d searches in 9,000 ran out of steps and missed a lineup", outOfSteps)
	}
	for _, blocker := range everyBlocker {
		if blockers[blocker] == 0 {
			t.Errorf("no case came to %v", blocker)
		}
	}
}

func TestLargeLineupsAreFoundAndObeyEveryRule(t *testing.T) {
	for _, shape := range [][2]int{{2, 6}, {2, 16}, {8, 3}, {25, 4}, {2, 100}, {200, 1}, {1, 40}} {
		for seed := range 8 {
			d := newDice(seed)
			o := oracle{d.rules(shape[0], shape[1]), epoch + time.Minute}
			o.Share = o.Share[:min(1, len(o.Share))]
			if o.Skill() != nil {
				o.TeamGap = rules.Fixed(max(o.TeamGap.End, 800/float64(o.TeamSize*o.TeamSize)))
			}
			pool := d.pool(o.Rules, o.Candidates())
			pool[0] = &rules.Party{Arrived: epoch, Players: []rules.Player{{ID: "anchor", Skill: 1500, Traits: &rules.Traits{
				League: 2, Choices: []rules.Choice{{Values: []string{"a"}}},
			}}}}
			if _, blocker := build(t, o, lineup.NewBuilder(o.Rules), pool); blocker != lineup.None {
				t.Errorf("%d teams of %d, seed %d: %v", shape[0], shape[1], seed, blocker)
			}
		}
	}
}

func TestLargeLineupsHaveTheirShapes(t *testing.T) {
	for _, sizes := range [][]int{{12, 4}, {20, 20}, {30, 8, 2}, {100, 1}} {
		for seed := range 12 {
			d := newDice(seed)
			o := oracle{d.rules(2, 8), epoch + 2*time.Minute}
			o.TeamSizes, o.Share = sizes, nil
			o.Near = slices.DeleteFunc(o.Near, func(n rules.Near) bool { return n.Number == rules.League })
			d.addShapes(o.Rules)
			if o.Skill() != nil {
				o.TeamGap = rules.Fixed(200)
			}
			pool := d.pool(o.Rules, o.Candidates())
			pool[0] = party(0, 1500)
			if ts, blocker := build(t, o, lineup.NewBuilder(o.Rules), pool); seats(slices.Concat(ts...)...) != o.Size() {
				t.Errorf("teams of %v, seed %d: %d seated (%v)", sizes, seed, seats(slices.Concat(ts...)...), blocker)
			}
		}
	}
}

func TestBotsGiveEveryAnchorAMatch(t *testing.T) {
	for seed := range 60 {
		d, shape := newDice(seed), [][2]int{{2, 5}, {25, 4}, {2, 40}, {8, 3}}[seed%4]
		o := oracle{d.rules(shape[0], shape[1]), epoch + time.Minute}
		o.Bots, o.MinPlayers, o.FillTime = true, 1, time.Minute
		if o.Skill() != nil && seed%3 == 0 {
			o.TeamGap = rules.Fixed(0)
		}
		if _, blocker := build(t, o, lineup.NewBuilder(o.Rules), d.pool(o.Rules, 1+d.IntN(o.Size()))); blocker != lineup.None {
			t.Errorf("seed %d: %v", seed, blocker)
		}
	}
}

func TestPausesChangeNothing(t *testing.T) {
	pauses := 0
	for seed := range 200 {
		d := newDice(seed)
		r, now := d.smallRules(), epoch+time.Minute
		if seed%10 == 0 {
			r = d.rules(8, 3)
		}
		pool, b := d.pool(r, 60), lineup.NewBuilder(r)
		w := r.Window(now, pool[0], nil)
		want := fmt.Sprint(b.Build(now, w, pool))
		for b.Start(now, w, pool); !b.Resume(1 + d.IntN(20)); {
			pauses++
		}
		if got := fmt.Sprint(b.Result()); got != want {
			t.Errorf("seed %d: %s with pauses, and %s without", seed, got, want)
		}
	}
	if pauses < 1000 {
		t.Errorf("only %d pauses", pauses)
	}
}

// Teams of like mean are hidden among as many parties again of any skill.
func TestManyTeamsAreFoundUnderATightGap(t *testing.T) {
	for seed := range 30 {
		d, shape := newDice(seed), [][2]int{{50, 4}, {20, 3}, {30, 2}, {60, 1}, {10, 5}}[seed%5]
		o := oracle{&lineup.Rules{Teams: shape[0], TeamSize: shape[1], Set: rules.Set{Near: []rules.Near{{Name: "skill", Range: rules.Fixed(2000)}}}, TeamGap: rules.Fixed(50)}, epoch}
		if seed%2 == 0 {
			o.MinPlayers = o.Size() / 2
		}
		var pool []*rules.Party
		add := func(players int, skill float64) {
			pool = append(pool, party(0, slices.Repeat([]float64{skill}, players)...))
		}
		for range o.Teams {
			first, off := 1+d.IntN(o.TeamSize), 300*d.Float64()-150
			if rest := o.TeamSize - first; rest == 0 {
				add(first, 1500+off/10)
			} else {
				add(first, 1500+off/float64(first))
				add(rest, 1500-off/float64(rest))
			}
			add(1+d.IntN(o.TeamSize), 1500+300*d.NormFloat64())
			add(1+d.IntN(o.TeamSize), 1500+300*d.NormFloat64())
		}
		d.Shuffle(len(pool)-1, func(i, j int) { pool[i+1], pool[j+1] = pool[j+1], pool[i+1] })
		if ts, blocker := build(t, o, lineup.NewBuilder(o.Rules), pool); len(ts) != o.Teams {
			t.Errorf("seed %d: %d of %d teams (%v)", seed, len(ts), o.Teams, blocker)
		}
	}
}

func TestSmallMatchesAreBalancedExactly(t *testing.T) {
	for seed := range 40 {
		d := newDice(seed)
		shape := [][2]int{{2, 3}, {2, 5}, {2, 6}, {3, 3}, {4, 2}}[seed%5]
		o := oracle{&lineup.Rules{Teams: shape[0], TeamSize: shape[1], Set: rules.Set{Near: []rules.Near{{Name: "skill", Range: rules.Fixed(1e4)}}}, TeamGap: rules.Fixed(math.Inf(1))}, epoch}
		pool := []*rules.Party{party(0, 1500+d.Float64()*300, 1400)}
		for len(pool) < o.Size()-1 {
			pool = append(pool, party(0, 1500+300*d.NormFloat64()))
		}
		unevenness := func(ts teams) float64 {
			byRank := make([][]float64, o.TeamSize)
			for _, team := range ts {
				for rank, p := range slices.SortedFunc(slices.Values(players(team...)), func(a, b *rules.Player) int { return cmp.Compare(a.Skill, b.Skill) }) {
					byRank[rank] = append(byRank[rank], p.Skill)
				}
			}
			mismatch := 0.0
			for _, skills := range byRank {
				mismatch += (slices.Max(skills) - slices.Min(skills)) / float64(o.TeamSize)
			}
			return o.gap(ts) + mismatch/50
		}
		best := math.Inf(1)
		o.divisions(pool, func(ts teams) bool { best = min(best, unevenness(ts)); return true })
		if ts, _ := build(t, o, lineup.NewBuilder(o.Rules), pool); math.Abs(unevenness(ts)-best) > 1e-6 {
			t.Errorf("seed %d: an unevenness of %v, where %v is possible", seed, unevenness(ts), best)
		}
	}
}

func TestRolesAreCastWithTheLeastRegret(t *testing.T) {
	r := &lineup.Rules{Teams: 2, TeamSize: 6, Roles: &lineup.RoleRule{Roles: []lineup.Role{{Seats: 1}, {Seats: 2}, {Seats: 1}, {Seats: 2}}}}
	for seed := range 300 {
		d, open, p := newDice(seed), []int{1, 2, 1, 2}, party(0, make([]float64, 5)...)
		for i := range p.Players {
			p.Players[i].Traits = &rules.Traits{Roles: d.Perm(4)[:1+d.IntN(4)]}
		}
		const impossible = 100
		var least func(i int) int
		least = func(i int) int {
			if i == len(p.Players) {
				return 0
			}
			best := impossible
			for rank, role := range p.Players[i].Traits.Roles {
				if open[role]--; open[role] >= 0 {
					best = min(best, rank+least(i+1))
				}
				open[role]++
			}
			return best
		}
		got := impossible
		if roles, ok := r.SeatOn(epoch, p, 0, nil); ok {
			got = 0
			for i, role := range roles {
				got += slices.Index(p.Players[i].Traits.Roles, role)
			}
		}
		if want := least(0); got != want {
			t.Errorf("seed %d: a regret of %d, want %d", seed, got, want)
		}
	}
}

func TestRolesAreCastWithinQuotasWithTheLeastRegret(t *testing.T) {
	for seed := range 1000 {
		d, quotas, p := newDice(seed), make([]lineup.Quota, 4), party(0, make([]float64, 5)...)
		for range p.Players {
			q := &quotas[d.IntN(4)]
			q.Least, q.Most = q.Least+d.IntN(2), q.Most+1+d.IntN(2)
		}
		for i := range p.Players {
			p.Players[i].Traits = &rules.Traits{Roles: d.Perm(4)[:1+d.IntN(4)]}
		}
		const impossible = 100
		regret := func(roles []int) (total int) {
			var count [4]int
			for i, role := range roles {
				rank := slices.Index(p.Players[i].Traits.Roles, role)
				if total, count[role] = total+rank, count[role]+1; rank < 0 {
					return impossible
				}
			}
			for role, q := range quotas {
				if count[role] < q.Least || count[role] > q.Most {
					return impossible
				}
			}
			return total
		}
		want, got := impossible, impossible
		for n := range 1 << 10 {
			want = min(want, regret([]int{n & 3, n >> 2 & 3, n >> 4 & 3, n >> 6 & 3, n >> 8}))
		}
		r := &lineup.Rules{Teams: 1, TeamSize: 5, Roles: &lineup.RoleRule{Roles: make([]lineup.Role, 4), Quotas: [][]lineup.Quota{quotas}}}
		roles, ok := r.SeatOn(epoch, p, 0, nil)
		if ok {
			got = regret(roles)
		}
		if got != want || ok && got == impossible {
			t.Errorf("seed %d: a regret of %d, want %d", seed, got, want)
		}
	}
}

func TestNothingRelaxesBetweenTheInstantsNamed(t *testing.T) {
	for seed := range 100 {
		d := newDice(seed)
		r := d.smallRules()
		pool, b := d.pool(r, 8), lineup.NewBuilder(r)
		state := func(now time.Duration) string {
			w := r.Window(now, pool[0], nil)
			chosen, _ := b.Build(now, w, pool)
			return fmt.Sprint(w, len(chosen) > 0)
		}
		for now := pool[len(pool)-1].Arrived; now != rules.Never; {
			next := rules.Never
			for _, p := range pool {
				next = min(next, r.Relaxes(now, p))
			}
			if before, after := state(now), state(min(next-1, now+time.Hour)); before != after {
				t.Fatalf("seed %d at %v: %s became %s unannounced", seed, now-epoch, before, after)
			}
			now = next
		}
	}
}
