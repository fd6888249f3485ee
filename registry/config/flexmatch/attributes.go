package flexmatch

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tailscale/hujson"
)

// A same is an attribute in which players must have a value in common.
type same struct {
	name      string
	dropAfter time.Duration
}

// A near is a number, and the limits on it. Only the queue's skill can have a team gap.
type near struct {
	*attribute
	key             string // in a request's attributes
	within, teamGap *limit
	bestWeight      float64
	otherwise       *float64 // for a player who gives none
}

// A preference is for players who are close in a number. Its rule is nil if the algorithm has it.
type preference struct {
	rule      *object
	part      string
	attribute *attribute
}

// addSame takes a limit that ends at its first step, if it has one.
func (q *queue) addSame(rule *object, a *attribute, until limit) {
	s := same{name: keyFor(a)}
	if len(until.steps) > 0 {
		s.dropAfter = until.steps[0].after
	}
	if q.hasRuleOn(s.name) {
		rule.lose("%s already has a rule", a.name)
		return
	}
	q.timedBy("oldest", until)
	a.used, q.same = true, append(q.same, s)
	if otherwise := a.take("default"); otherwise != nil {
		q.note(Send, a.part, `as "attributes": {%q: …}, with its default of %s if the player has none`, s.name, compact(otherwise))
	} else {
		q.note(Send, a.part, `as "attributes": {%q: …}`, s.name)
	}
}

// addNear takes a limit between every two tickets.
func (q *queue) addNear(rule *object, a *attribute, within limit) {
	if q.hasRuleOn(keyFor(a)) {
		rule.lose("%s already has a rule", a.name)
		return
	}
	q.timedBy("newest", within)
	q.nearFor(rule, a).within = &within
}

func (q *queue) setTeamGap(rule *object, a *attribute, gap limit) {
	if q.skill != nil {
		rule.lose("teams are balanced by one number and one rule, and that is for %s", q.skill.name)
		return
	}
	q.timedBy("oldest", gap)
	q.skill = q.nearFor(rule, a)
	q.skill.teamGap = &gap
}

func (q *queue) hasRuleOn(key string) bool {
	return slices.ContainsFunc(q.same, func(s same) bool { return strings.EqualFold(s.name, key) }) ||
		slices.ContainsFunc(q.near, func(n *near) bool { return strings.EqualFold(n.key, key) && n.within != nil })
}

// nearFor returns the one for an attribute, and takes how a rule would give a party's. The rule may be nil.
func (q *queue) nearFor(rule *object, a *attribute) *near {
	i := slices.IndexFunc(q.near, func(n *near) bool { return n.attribute == a })
	if i < 0 {
		i, q.near = len(q.near), append(q.near, &near{attribute: a, key: keyFor(a)})
		if otherwise, given := a.number("default"); given {
			q.near[i].otherwise = &otherwise
		}
	}
	n := q.near[i]
	if rule != nil {
		switch aggregation := cmp.Or(rule.word("partyAggregation"), "avg"); {
		case aggregation == "max":
			n.bestWeight = 1
		case aggregation != "avg" || n.bestWeight != 0:
			q.note(Changed, rule.partOf("partyAggregation"), "a party has one %s, from its mean to its highest, by best_weight", a.name)
		}
	}
	a.used = true
	return n
}

// settleNumbers chooses the queue's skill: the number by which teams are balanced, and of which the closest are preferred.
func (q *queue) settleNumbers() {
	for _, p := range q.preferences {
		switch {
		case q.skill == nil || q.skill.attribute == p.attribute:
			q.skill = q.nearFor(p.rule, p.attribute)
		case p.rule != nil:
			p.rule.lost = true
			fallthrough
		default:
			q.note(Lost, p.part, "the closest in %s are preferred; to wish for %s too, give a near rule an ms_per_unit", q.skill.name, p.attribute.name)
		}
	}
	for _, n := range q.near {
		if q.skill == nil && strings.EqualFold(n.name, "skill") {
			q.skill = n
		}
		if n == q.skill {
			q.note(Send, n.part, `%sas "skill"`, q.scope())
		} else {
			q.note(Send, n.part, `%sas "attributes": {%q: …}`, q.scope(), n.key)
		}
	}
	if q.gapAssumesEqual != nil && !q.gapAssumesEqual.lost && (q.isUneven() || q.isShort() && !q.equalTeams) && len(q.teams) == 2 {
		q.note(Changed, q.gapAssumesEqual.part, "the gap between the teams is twice that distance, which is the same only when they are of one size")
	}
}

// scope begins a note that may not hold for the rule set's other queues.
func (q *queue) scope() string {
	if q.name == q.ruleSet.name {
		return ""
	}
	return "for " + q.name + ", "
}

// keyFor avoids the names that Caucus keeps for its own numbers.
func keyFor(a *attribute) string {
	key := cmp.Or(nameFor(a.name), "attribute")
	if strings.EqualFold(key, "skill") || strings.EqualFold(key, "league") {
		key += "_value"
	}
	return key
}

func compact(value hujson.ValueTrimmed) string {
	v := hujson.Value{Value: value}.Clone()
	v.Minimize()
	return v.String()
}
