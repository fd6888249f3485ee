package lineup

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/runoff/rules"
)

// A candidate is a party as one search sees it.
type candidate struct {
	party      *rules.Party
	index      int     // among the caller's parties
	size       int     // in seats
	skill      float64 // zero in a queue without a skill rule
	number     float64 // under the first Near rule
	sides      roleSet // none in a queue without TeamSizes
	leeway     int
	takers     []taker           // none in a queue without roles
	sideTakers []taker           // its seats, which take sides in place of roles
	agreements []rules.Agreement // with the anchor, by Share rule
	reaches    []rules.Reach     // by Near rule; none unless one is mutual
	pings      rules.PingSpan
	kind       Kind
	cost       float64 // the lowest is tried first

	barred bool // chosen already, or ruled out by those who are
	team   int
}

// filter keeps the parties that anchor could play with now. If those are too few,
// it names the rule that made them so.
func (b *Builder) filter(now time.Duration, parties []*rules.Party) Blocker {
	r, anchor := b.rules, parties[0]
	b.candidates, b.takers, b.agreements, b.reaches = b.candidates[:0], b.takers[:0], b.agreements[:0], b.reaches[:0]
	if rule := r.Divides(now-anchor.Arrived, anchor); rule != rules.None {
		return BlockerOf(rule)
	}
	var players [TeamGap + 1]int // by the rule that excludes them
	offered := 0
	for i, p := range parties {
		blocker := None
		if i > 0 {
			blocker = b.terms.excludes(p)
		}
		players[blocker] += p.Seats()
		offered += p.Seats()
		if blocker == None {
			b.candidates = append(b.candidates, candidate{party: p, index: i, size: p.Seats(), leeway: r.leeway(now, p)})
		}
	}
	if fewest := r.Fewest(now, anchor); players[None] < fewest {
		for blocker := TooFew; ; blocker++ {
			if offered -= players[blocker]; offered < fewest {
				return blocker
			}
		}
	}
	offered = players[None] - b.dropUnopposed()
	if last := b.search.required - 1; offered < r.Fewest(now, anchor) || len(b.candidates) <= last || b.candidates[last].index != last {
		return LikeParties
	}
	for i := range b.candidates {
		b.describe(now, &b.candidates[i])
	}
	return None
}

// dropUnopposed drops the parties that hold out for a size that no candidate
// has, and returns their number of players.
func (b *Builder) dropUnopposed() (players int) {
	if b.rules.LikePartiesFor == 0 {
		return 0
	}
	b.sizes = zeroed(b.sizes, b.rules.LargestTeam()+2)
	for i := range b.candidates {
		b.sizes[b.candidates[i].size]++
	}
	b.candidates = slices.DeleteFunc(b.candidates, func(c candidate) bool {
		if c.leeway == anySize || sum(b.sizes[c.size-c.leeway:c.size+c.leeway+1]) > 1 {
			return false
		}
		players += c.size
		return true
	})
	return players
}

func (b *Builder) describe(now time.Duration, c *candidate) {
	r, p := b.rules, c.party
	c.kind = r.KindOf(now, p)
	if len(r.Near) > 0 {
		if c.number = r.Near[0].Of(p); r.Skill() != nil {
			c.skill = c.number
		}
	}
	if r.sided() {
		c.sides = b.draw.teamsAt(r.sidesFor(p))
		for range c.size {
			b.takers = append(b.takers, taker{allowed: c.sides})
		}
		c.sideTakers = b.takers[len(b.takers)-c.size:]
	}
	if r.Roles != nil {
		for seat := range c.size {
			b.takers = append(b.takers, r.Roles.taker(now, p, seat))
		}
		c.takers = b.takers[len(b.takers)-c.size:]
	}
	b.describeBetween(c)
}

// gapUnreachable reports whether the anchor is so strong that the weakest teammates
// against the strongest opponents would still leave too great a gap, or the reverse.
func (b *Builder) gapUnreachable() bool {
	r, anchor := b.rules, &b.candidates[0]
	if r.Skill() == nil || r.sided() || r.Teams == 1 {
		return false
	}
	b.skills = b.skills[:0]
	for _, c := range b.candidates[1:] {
		for range c.size {
			b.skills = append(b.skills, c.skill-anchor.skill)
		}
	}
	slices.Sort(b.skills)
	weakest := func(n int) float64 { return sum(b.skills[:n]) / float64(r.TeamSize) }
	strongest := func(n int) float64 { return sum(b.skills[len(b.skills)-n:]) / float64(r.TeamSize) }
	mates := r.TeamSize - anchor.size
	return max(weakest(mates)-strongest(r.TeamSize), weakest(r.TeamSize)-strongest(mates)) > b.terms.gap
}

func distance(a, b int) int { return max(a-b, b-a) }

func sum[N int | float64](xs []N) (total N) {
	for _, x := range xs {
		total += x
	}
	return total
}

// rank puts the candidates in the order in which to try them, after those that are required.
func (b *Builder) rank(cost func(*candidate) float64) {
	b.ranked = b.ranked[:0]
	for i := range b.candidates {
		c := &b.candidates[i]
		c.cost = cost(c)
		b.ranked = append(b.ranked, c)
	}
	slices.SortFunc(b.ranked[b.search.required:], func(x, y *candidate) int {
		return cmp.Or(cmp.Compare(x.cost, y.cost), x.index-y.index)
	})
	b.search.steps += 4 * len(b.ranked)
	if b.rules.TeamCount() > 1 {
		pairUp(b.ranked[b.search.required-1:])
	}
}

// difficulty is how much choosing c constrains the rest: by its size, and by how far
// it pulls a team from the anchor's skill.
func (b *Builder) difficulty(c *candidate) float64 {
	return float64(c.size*c.size) * (1 + math.Abs(c.skill-b.candidates[0].skill))
}

// cost is c's distance from the anchor under the first Near rule, as a share of the greatest allowed, less
// credit for its wait. The credit soon outweighs any distance, so a stream of
// closer newcomers cannot keep a long waiter out.
func (r *Rules) cost(now time.Duration, anchor, c *candidate) float64 {
	if len(r.Near) == 0 {
		return 0
	}
	limit := &r.Near[0].Range
	widest, patience := max(limit.Widest(), math.SmallestNonzeroFloat32), cmp.Or(limit.Over/2, time.Minute)
	return math.Abs(c.number-anchor.number)/widest - float64(now-c.party.Arrived)/float64(patience)
}

// pairUp moves behind each party the next one of its size, so that they are
// chosen together where they can be.
func pairUp(ranked []*candidate) {
	for i := 0; i < len(ranked); i++ {
		size, rest := ranked[i].size, ranked[i+1:]
		if size == 1 {
			continue
		}
		if j := slices.IndexFunc(rest, func(c *candidate) bool { return c.size == size }); j >= 0 {
			rival := rest[j]
			copy(rest[1:], rest[:j])
			rest[0] = rival
			i++
		}
	}
}
