package config

import (
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/runoff"
	"github.com/caucus/caucus/runoff/rules"
)

const (
	rulesPage = "rules.md"
	widest    = 2 * rules.MaxNumber
	maxSteps  = 16
	dearest   = 1000 // milliseconds
)

// readRules reads a studio's own rules, which follow its attributes, its skill and its leagues.
func readRules(queue place, q *model.Queue) {
	set, taken := &q.Rules.Lineup.Set, nameSet{}
	for _, s := range set.Share {
		taken[text.Fold(s.Name)] = true
	}
	for _, t := range queue.tables("rule", 0, rules.MaxShare+rules.MaxOwn, rulesPage, "Your own limits and wishes").value {
		same := read(t, "same", "", identifier{}, "The attribute of which players must have a value in common")
		near := read(t, "near", "", identifier{}, "In place of `same`: the numeric attribute in which they must be close")
		drop := read(t, "drop_after", 0, duration{time.Millisecond, day}, "The rule ends when a match's oldest ticket has waited so long").defaultIs("never")
		drop.refuseIf(drop.value >= q.Rules.Timeout, "must be shorter than the timeout (%v), but is %v", q.Rules.Timeout, drop.value)
		ms := readWish(t, "ms", q, "Makes `same` a wish: the extra ping that a player would trade for it")
		n, fallback := readNear(t, near, drop, q)
		ms.refuseIf(near.given && !same.given, "is for a rule with same; with near, use ms_per_unit")

		name := same
		switch {
		case same.given == near.given:
			t.faultf("must have either same or near")
			continue
		case same.given:
			same.refuseIf(len(set.Share) == rules.MaxShare, "is one more than the %d allowed, counting attributes", rules.MaxShare)
			set.Share = append(set.Share, rules.Share{Name: same.value, DropAfter: rules.Drop(drop.value), Ms: ms.value})
		default:
			near.refuseIf(len(q.DefaultNumbers) == rules.MaxOwn, "is one more than the %d allowed", rules.MaxOwn)
			near.refuseIf(text.Same(n.Name, "skill") || text.Same(n.Name, "league"), "cannot be %q, which is no attribute: use [queue.skill] or [queue.leagues]", n.Name)
			n.Number, name = rules.FirstOwn+rules.Number(len(q.DefaultNumbers)), near
			set.Near, q.DefaultNumbers = append(set.Near, n), append(q.DefaultNumbers, fallback)
		}
		name.refuseIf(name.value != "" && taken[text.Fold(name.value)], "%q already has a rule, or is among the queue's attributes; it can have only one", name.value)
		taken[text.Fold(name.value)] = true
	}
	firm := slices.DeleteFunc(slices.Clone(set.Share), func(s rules.Share) bool { return !s.Firm() })
	set.Share = slices.Concat(firm, slices.DeleteFunc(set.Share, func(s rules.Share) bool { return s.Firm() }))
}

func readWish(t place, key string, q *model.Queue, meaning string) setting[float64] {
	ms := read(t, key, 0, limit{dearest}, meaning).defaultIs("no wish")
	ms.refuseIf(q.Rules.Policy == runoff.Classic, needsRunoff)
	return ms
}

const needsRunoff = `needs policy = "runoff": the classic one trades nothing`

// readNear also returns the number of a player who gives none, or NaN.
func readNear(t place, name setting[string], drop setting[time.Duration], q *model.Queue) (rules.Near, float64) {
	first := read(t, "range", math.Inf(1), number{0, widest}, "How far from the oldest ticket's number the others may be").defaultIs("required, unless it has a price")
	last := read(t, "max_range", first.value, number{0, widest}, "The range grows to this as that ticket waits").defaultIs("`range`")
	over := read(t, "widen_over", 2*time.Minute, duration{0, day}, "How long it takes to grow, in 60 even steps")
	mutual := read(t, "mutual", false, boolean{}, "Every two tickets must be within the range of each")
	ms := readWish(t, "ms_per_unit", q, "The extra ping that a player would trade for being one nearer the match's mean")
	weight := read(t, "best_weight", 0, number{0, 1}, "Moves a party's number from its mean, at 0, to its highest, at 1")
	fallback := read(t, "default", math.NaN(), number{-rules.MaxNumber, rules.MaxNumber}, "The number of a player who gives none, who is otherwise refused").defaultIs("none")
	steps := readSteps(t, q, "In place of `max_range` and `widen_over`")
	ranges := steps.of("range", first.value, true, "The range from then on")

	n := rules.Near{Name: name.value, Range: rules.Fixed(first.value), Mutual: mutual.value, DropAfter: rules.Drop(drop.value), Ms: ms.value, BestWeight: weight.value}
	if !name.given {
		for _, key := range []place{first.place, last.place, over.place, mutual.place, ms.place, weight.place, fallback.place, steps.place} {
			key.refuseIf(true, "is for a rule with near")
		}
		return n, fallback.value
	}
	if !first.given && (!ms.given || last.given || mutual.value || steps.given) {
		first.faultf("is required, unless the rule is a wish alone, with ms_per_unit")
	}
	last.refuseIf(first.given && last.value < first.value, "must not be under range (%v)", first.value)
	last.refuseIf(ranges != nil, "cannot be given with steps")
	over.refuseIf(!last.given, "needs max_range")
	if ranges != nil {
		n.Range = rules.Stepped(first.value, ranges...)
		drop.refuseIf(drop.value <= n.Range.Over, "must be later than the last step (%v)", n.Range.Over)
	} else if last.given {
		n.Range.End, n.Range.Over = last.value, over.value
	}
	return n, fallback.value
}

// The steps of a table are waits, after each of which some of its limits relax.
type steps struct {
	setting[[]place]
	after []time.Duration
}

func readSteps(t place, q *model.Queue, meaning string) steps {
	s, latest := steps{setting: t.tables("step", 0, maxSteps, rulesPage+"#steps", meaning)}, time.Duration(0)
	for _, step := range s.value {
		after := read(step, "after", latest+1, duration{time.Millisecond, day}, "The wait at which it is taken").required()
		after.refuseIf(after.value <= latest, "must be later than the step before (%v)", latest)
		after.refuseIf(after.value >= q.Rules.Timeout, "must be shorter than the timeout (%v), but is %v", q.Rules.Timeout, after.value)
		s.after, latest = append(s.after, after.value), max(latest, after.value)
	}
	return s
}

// of returns the steps that have a key, for a limit that begins at some value.
func (s steps) of(key string, before float64, required bool, meaning string) (found []rules.Step) {
	for i, step := range s.value {
		to := read(step, key, before, number{0, widest}, meaning).defaultIs("unchanged")
		if required {
			to.required()
		}
		to.refuseIf(to.value < before && !math.IsInf(before, 1), "must not be under %v, which it is before this step: a limit only relaxes", before)
		if to.given {
			found, before = append(found, rules.Step{After: s.after[i], To: to.value}), to.value
		}
	}
	return found
}

func readPingPrices(t place, q *model.Queue) {
	r, ping := &q.Rules, number{1, 5000}
	good := read(t, "good_ping", 0, ping, "Milliseconds. Differences below it hardly count").defaultIs("off")
	bad := read(t, "bad_ping", 0, ping, "Each millisecond above it counts double").defaultIs("off")
	gap := read(t, "max_ping_gap", 0, ping, "The most by which the pings of a match's players may differ").defaultIs("no limit")
	r.GoodPing, r.BadPing, r.Lineup.MaxPingGap = datacenter.PingOf(good.value), datacenter.PingOf(bad.value), datacenter.PingOf(gap.value)

	good.refuseIf(r.GoodPing > r.MaxPing, "must not be over max_ping (%v)", r.MaxPing.Milliseconds())
	bad.refuseIf(r.BadPing >= r.MaxPing, "must be under max_ping (%v)", r.MaxPing.Milliseconds())
	bad.refuseIf(bad.value > 0 && bad.value < good.value, "must not be under good_ping (%v)", good.value)
	for _, price := range []place{good.place, bad.place} {
		price.refuseIf(r.Policy == runoff.Classic, needsRunoff)
	}
}
