package flexmatch

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

func (q *queue) takeRule(rule *object) {
	switch kind := rule.word("type"); kind {
	case "batchdistance":
		q.takeBatchDistance(rule)
	case "comparison":
		q.takeComparison(rule)
	case "distance":
		q.takeDistance(rule)
	case "collection":
		q.takeCollection(rule)
	case "latency":
		q.takeLatency(rule)
	case "distancesort":
		q.takeDistanceSort(rule)
	case "absolutesort":
		rule.lose("the oldest ticket goes first; a backend can put a player ahead with \"waited\"")
	default:
		rule.lose("Caucus knows no rule of the type %q", rule.text("type"))
	}
}

func (q *queue) takeBatchDistance(rule *object) {
	a := q.attribute(rule, rule.text("batchAttribute"))
	if within, given := rule.limit("maxDistance", upward); given && a.kind == "number" {
		q.addNear(rule, a, within)
	} else {
		q.addSame(rule, a, limit{})
	}
}

func (q *queue) takeComparison(rule *object) {
	p, operation := rule.pair(), rule.text("operation")
	m, toValue := p.measured, p.reference.team == "" && p.reference.value != ""
	switch {
	case m.attribute == "" && operation == "=" && q.comparesSizes(rule, p):
		q.takeSizeGap(rule, 0)
	case m.attribute != "" && m.ofAll("flatten") && p.reference.value == "" && operation == "=":
		q.addSame(rule, q.attribute(rule, m.attribute), limit{})
	case m.attribute != "" && p.reference.value == "" && operation == "!=":
		rule.lose("no rule makes players differ; a role for each value, with max = 1, does so within each team")
	case m.attribute != "" && toValue && (m.ofOne("") || m.ofOne("flatten")):
		q.attribute(rule, m.attribute).used = true
		rule.take("partyAggregation") // the sender judges a party
		q.note(Send, rule.part, `list %s in "sides" only if %s %s %s`, numbers(q.places(rule, m)), m.attribute, operation, p.reference.value)
	case toValue:
		rule.lose("no rule compares with a fixed value; check it before you register a player")
	default:
		rule.lose("no rule compares %s with %s", m.value, cmp.Or(p.reference.value, "itself"))
	}
}

// comparesSizes reports whether a rule sets every team's head count against the others'.
func (q *queue) comparesSizes(rule *object, p pair) bool {
	if p.ofTwoTeams("count") && len(q.teams) > 2 {
		q.note(Changed, rule.part, "it binds every team, and not only the two that it names")
	}
	return p.ofTwoTeams("count") || p.is("max count", "min count") || p.is("count", "avg count")
}

func (q *queue) takeDistance(rule *object) {
	p := rule.pair()
	within, given := rule.limit("maxDistance", upward)
	switch {
	case !given:
		rule.lose("no rule keeps players a least distance apart")
	case p.measured.attribute == "" && q.comparesSizes(rule, p):
		if q.takeSizeGap(rule, within.first); within.first < 1 && len(within.steps) > 0 {
			q.note(Lost, within.target.String(), "its expansion has no effect")
		}
	case p.measured.attribute == "" || p.reference.team == "":
		rule.lose("no rule measures from a fixed value; check it before you register a player")
	default:
		q.takeNumbers(rule, q.attribute(rule, p.measured.attribute), p, within)
	}
}

// takeNumbers takes a distance between players, or between teams' means. Where FlexMatch
// measures from the mean, the limit becomes the widest gap that always keeps within that.
func (q *queue) takeNumbers(rule *object, a *attribute, p pair, within limit) {
	fromMean := func(among int) limit {
		if among > 2 {
			q.note(Changed, rule.part, "it limits the gap from lowest to highest, and not each distance from the mean, which is stricter")
		}
		return within.times(float64(among) / float64(max(among-1, 1)))
	}
	switch {
	case p.is("max flatten", "min flatten"):
		q.addNear(rule, a, within)
	case p.is("flatten", "avg flatten"):
		q.addNear(rule, a, fromMean(q.players()))
	case p.is("max avg", "min avg") || p.ofTwoTeams("avg") && len(q.teams) == 2:
		q.setTeamGap(rule, a, within)
	case p.is("avg", "avg flatten") || p.is("avg", "avg avg"):
		q.setTeamGap(rule, a, fromMean(len(q.teams)))
		q.gapAssumesEqual = rule
	default:
		rule.lose("no rule measures from %s to %s", p.measured.value, p.reference.value)
	}
}

func (q *queue) takeCollection(rule *object) {
	p := rule.pair()
	if p.measured.attribute == "" {
		rule.lose("no rule counts %s", p.measured.value)
		return
	}
	a := q.attribute(rule, p.measured.attribute)
	switch operation := rule.word("operation"); {
	case operation == "intersection" && p.measured.ofAll("flatten") && rule.has("minCount"):
		q.takeIntersection(rule, a)
	case operation == "contains" && p.reference.team == "" && (p.measured.calls == "" || p.measured.calls == "flatten"):
		q.takeRole(rule, a, p)
	case operation == "reference_intersection_count" && p.measured.ofAll("flatten") && p.reference.ofAll("flatten") && p.reference.ids && rule.text("maxCount") == "0":
		a.used = true
		rule.take("partyAggregation") // each member's list binds the party
		q.note(Send, a.part, `as "avoid"`)
	default:
		rule.lose("no rule counts how %s meets %s", p.measured.value, cmp.Or(p.reference.value, "itself"))
	}
}

func (q *queue) takeIntersection(rule *object, a *attribute) {
	shared, _ := rule.limit("minCount", downward)
	if shared.first < 1 {
		return
	} else if shared.first > 1 {
		q.note(Changed, shared.target.String(), "one value in common is enough")
	}
	shared.steps = slices.DeleteFunc(shared.steps, func(s step) bool { return s.value >= 1 })
	q.addSame(rule, a, shared)
	if rule.word("partyAggregation") != "intersection" && q.largestTeam() > 1 {
		q.note(Send, a.part, "give each member of a party the values of them all")
	}
}

// takeRole takes a count of the players who have some value. Roles bind each team, so a count for the match is shared out.
func (q *queue) takeRole(rule *object, a *attribute, p pair) {
	places := q.places(rule, p.measured)
	r := role{name: nameFor(p.reference.value), least: rule.count("minCount", 0), most: rule.count("maxCount", maxListed)}
	if p.measured.calls == "flatten" && len(places) > 1 {
		r.least, r.most = (r.least+len(places)-1)/len(places), r.most/len(places)
	}
	if r.most = min(r.most, q.largestTeam()); q.isUneven() || len(places) < len(q.teams) || r.name == "" || r.most < max(r.least, 1) ||
		strings.EqualFold(r.name, anyRole) || slices.ContainsFunc(q.roles, func(other role) bool { return strings.EqualFold(other.name, r.name) }) {
		rule.lose("write this count as a [[queue.role]] by hand: it is not the same on every team")
		return
	}
	if p.measured.calls == "flatten" && len(places) > 1 {
		q.note(Changed, rule.part, "it is shared out, as %d to %d on each team", r.least, r.most)
	}
	if len(q.roles) == 0 {
		q.roles = []role{{name: anyRole, most: q.largestTeam()}}
	}
	a.used, q.roles = true, append(q.roles, r)
	rule.take("partyAggregation") // roles count players
	q.note(Send, a.part, `"roles": [%q] for a player who has %s, and [%q] for one who has no role`, r.name, p.reference.value, anyRole)
}

func (q *queue) takeLatency(rule *object) {
	if within, given := rule.limit("maxLatency", upward); given {
		q.maxPing = min(cmp.Or(q.maxPing, within.last().value), within.last().value)
		if len(within.steps) > 0 {
			q.note(Changed, within.target.String(), "it is %g from the start; below that, the runoff waits for a lower ping while one is likely", within.last().value)
		}
	}
	if gap, given := rule.limit("maxDistance", upward); given {
		q.maxPingGap = min(cmp.Or(q.maxPingGap, gap.last().value), gap.last().value)
		if len(gap.steps) > 0 || rule.word("distanceReference") == "avg" || gap.first == 0 {
			q.note(Changed, gap.target.String(), "from the start, it limits the gap from the lowest ping to the highest to %g", max(q.maxPingGap, 1))
		}
		q.maxPingGap = max(q.maxPingGap, 1)
	}
	if aggregation := rule.word("partyAggregation"); aggregation != "" && aggregation != "max" {
		q.note(Changed, rule.partOf("partyAggregation"), "every member of a party must be within the limit")
	}
}

func (q *queue) takeDistanceSort(rule *object) {
	if a := q.attribute(rule, rule.text("sortAttribute")); a.kind == "number" && rule.word("sortDirection") == "ascending" {
		q.preferences = append(q.preferences, preference{rule, rule.part, a})
	} else {
		rule.lose("Caucus can only prefer players who are close in a number")
	}
}

func (q *queue) takeAlgorithm() {
	o := q.algorithm
	o.take("strategy")              // what each one needs is below
	o.take("expansionAgeSelection") // each expansion says whether it is kept
	if name := o.text("balancedAttribute"); name != "" {
		q.preferences = slices.Insert(q.preferences, 0, preference{nil, o.partOf("balancedAttribute"), q.attribute(o, name)})
	}
	if o.word("batchingPreference") == "fastestregion" {
		q.note(Changed, o.partOf("batchingPreference"), "the runoff trades ping for waiting; lower ms_per_second to favour ping")
	}
	if o.take("sortByAttributes") != nil {
		q.note(Lost, o.partOf("sortByAttributes"), "write a [[queue.rule]] with a price in ms for each")
	}
	if priority := o.word("backfillPriority"); priority != "" && priority != "normal" {
		q.note(Lost, o.partOf("backfillPriority"), `with mode = "backfill", the runoff weighs a running server against a new match`)
	}
}

func numbers(list []int) string {
	var words []string
	for _, n := range list {
		words = append(words, strconv.Itoa(n))
	}
	return strings.Join(words, ", ")
}
