package flexmatch

import (
	"regexp"
	"strings"
)

// An expression is one of FlexMatch's property expressions, such as avg(teams[*].players.attributes[skill]).
type expression struct {
	calls     string // from the outermost, as in "avg flatten"
	team      string // "*" for all, and "" if this is a plain value
	attribute string // "" for the players themselves
	ids       bool   // of the players
	value     string // as it was written
}

var expressionPattern = regexp.MustCompile(`(?i)^((?:\w+ ?\( ?)*)teams ?\[ ?([^\]]+?) ?\]\.players(?:\.attributes ?\[ ?([^\]]+?) ?\]|(\[playerId\]))?[ )]*$`)

func (o *object) expression(key string) expression {
	e := expression{value: o.text(key)}
	if found := expressionPattern.FindStringSubmatch(e.value); found != nil {
		e.calls = strings.Join(strings.Fields(strings.ReplaceAll(strings.ToLower(found[1]), "(", " ")), " ")
		e.team, e.attribute, e.ids = found[2], found[3], found[4] != ""
	}
	return e
}

// ofAll reports whether it makes these calls on every team.
func (e expression) ofAll(calls string) bool { return e.team == "*" && e.calls == calls }

// ofOne reports whether it makes these calls on a team that it names.
func (e expression) ofOne(calls string) bool {
	return e.team != "" && e.team != "*" && e.calls == calls
}

// A pair is the two things that a rule compares.
type pair struct{ measured, reference expression }

func (o *object) pair() pair {
	return pair{o.expression("measurements"), o.expression("referenceValue")}
}

// is reports whether they make these calls, in either order, on the same property of every team.
func (p pair) is(a, b string) bool {
	return p.alike() && (p.measured.ofAll(a) && p.reference.ofAll(b) || p.measured.ofAll(b) && p.reference.ofAll(a))
}

// ofTwoTeams reports whether they make these calls on the same property of two different teams.
func (p pair) ofTwoTeams(calls string) bool {
	return p.alike() && p.measured.ofOne(calls) && p.reference.ofOne(calls) && !strings.EqualFold(p.measured.team, p.reference.team)
}

func (p pair) alike() bool { return strings.EqualFold(p.measured.attribute, p.reference.attribute) }
