package flexmatch

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

// An expansion changes one property of one team or rule as a match waits.
type expansion struct {
	target target
	steps  []step // in order of time
	taken  bool
}

type target struct{ part, property string }

func (t target) String() string { return t.part + "." + t.property }

type step struct {
	after time.Duration
	value float64
}

// A limit is a number and the steps by which it relaxes.
type limit struct {
	target target
	first  float64
	steps  []step
}

func (l limit) last() step {
	if len(l.steps) == 0 {
		return step{0, l.first}
	}
	return l.steps[len(l.steps)-1]
}

func (l limit) times(factor float64) limit {
	scaled := limit{target: l.target, first: l.first * factor}
	for _, s := range l.steps {
		scaled.steps = append(scaled.steps, step{s.after, s.value * factor})
	}
	return scaled
}

var targetPattern = regexp.MustCompile(`(?i)^(teams|rules) ?\[([^\]]+)\] ?\. ?(\w+)$`)

func (s *ruleSet) readExpansion(o *object) {
	const longest = 12 * time.Hour
	var steps []step
	for _, entry := range o.list("steps") {
		seconds, timed := entry.number("waitTimeSeconds")
		value, valued := entry.number("value")
		if !timed || !valued || seconds < 0 || seconds > longest.Seconds() {
			entry.refuse("", "needs a value, and a waitTimeSeconds from 0 to %.0f", longest.Seconds())
		}
		steps = append(steps, step{time.Duration(seconds * float64(time.Second)), value})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.after, b.after) })

	found := targetPattern.FindStringSubmatch(o.text("target"))
	if found == nil {
		o.refuse("target", "must be like rules[NAME].maxDistance or teams[NAME].minPlayers")
		return
	}
	owners := s.rules
	if strings.EqualFold(found[1], "teams") {
		owners = s.definitions
	}
	names, before := strings.Split(found[2], ","), len(s.expansions)
	for _, owner := range owners {
		if isAmong(owner.text("name"), names) {
			s.expansions = append(s.expansions, &expansion{target: target{owner.part, found[3]}, steps: steps})
		}
	}
	if len(s.expansions)-before < len(names) {
		o.refuse("target", "names %s that do not exist: %s", found[1], found[2])
	}
}

// isAmong takes * for any name.
func isAmong(name string, names []string) bool {
	return slices.ContainsFunc(names, func(other string) bool {
		other = strings.TrimSpace(other)
		return other == "*" || strings.EqualFold(other, name)
	})
}

// The ways in which a limit can relax.
const (
	upward   = 1
	downward = -1
)

// limit takes a property, and its expansion if each step of that relaxes it.
func (o *object) limit(property string, relaxes float64) (l limit, given bool) {
	l.target = target{o.part, property}
	if l.first, given = o.number(property); !given {
		return l, false
	}
	i := slices.IndexFunc(o.set.expansions, func(e *expansion) bool {
		return e.target.part == o.part && strings.EqualFold(e.target.property, property)
	})
	if i < 0 {
		return l, true
	}
	relaxed := l
	for _, s := range o.set.expansions[i].steps {
		switch last := relaxed.last(); {
		case (s.value-last.value)*relaxes < 0:
			return l, true
		case s.value == last.value:
		case s.after == 0:
			relaxed.first = s.value
		case s.after == last.after:
			relaxed.steps[len(relaxed.steps)-1] = s
		default:
			relaxed.steps = append(relaxed.steps, s)
		}
	}
	o.set.expansions[i].taken = true
	return relaxed, true
}

// timedBy notes a limit whose steps Caucus times by another ticket than the rule set does: "oldest" or "newest".
func (q *queue) timedBy(ticket string, l limit) {
	if len(l.steps) == 0 {
		return
	}
	q.longest = max(q.longest, l.last().after)
	if asked := cmp.Or(q.algorithm.word("expansionAgeSelection"), "newest"); asked != ticket {
		q.note(Changed, l.target.String(), "its steps go by the wait of the %s ticket, not the %s", ticket, asked)
	}
}
