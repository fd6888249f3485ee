package flexmatch

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A team is one place in a match. A definition with a quantity makes several.
type team struct {
	name, definition string
	least, most      int
}

// takeTeams holds out for a full match until every minPlayers is at its lowest,
// since Caucus has one least number of players, and one time at which it applies.
func (q *queue) takeTeams() {
	var minimums []limit
	for _, o := range q.definitions {
		most, quantity := o.count("maxPlayers", -1), o.count("quantity", 1)
		least, given := o.limit("minPlayers", downward)
		if !given || least.first > float64(most) || least.last().value < 0 || most == 0 || quantity == 0 {
			o.refuse("", "needs a maxPlayers of 1 or more, a minPlayers from 0 to that, and no quantity of 0")
			continue
		} else if q.players()+quantity*most > maxListed {
			o.refuse("", "takes a match over %d players", maxListed)
			continue
		}
		for i := range quantity {
			t := team{o.text("name"), o.text("name"), int(least.last().value), most}
			if quantity > 1 {
				t.name = fmt.Sprintf("%s_%d", t.name, i+1)
			}
			q.teams = append(q.teams, t)
		}
		if least.last().value < float64(most) {
			minimums, q.fillTime = append(minimums, least), max(q.fillTime, least.last().after)
			q.timedBy("oldest", least)
			q.startsShort = q.startsShort || least.first < float64(most)
		}
	}
	for _, least := range minimums {
		if q.fillTime > 0 && (q.startsShort || len(least.steps) > 1 || least.last().after < q.fillTime) {
			q.note(Changed, least.target.String(), "a match must be full until %s, and then needs %g here: there are no steps between", short(q.fillTime), least.last().value)
		}
	}
	if q.isUneven() && q.isShort() {
		q.rolesForMinimums()
	}
}

// rolesForMinimums keeps each of several unlike teams from starting under its minPlayers, which only a role can.
func (q *queue) rolesForMinimums() {
	for i, t := range q.teams {
		if i == 0 || q.teams[i-1].definition != t.definition {
			q.roles = append(q.roles, role{name: "player", least: t.least, most: t.most})
		}
		q.roles[len(q.roles)-1].teams = append(q.roles[len(q.roles)-1].teams, i)
		if t.least == 0 {
			q.note(Changed, "teams["+t.definition+"].minPlayers", "where teams differ in size, each gets at least one player")
		}
	}
}

func (q *queue) isUneven() bool {
	return slices.ContainsFunc(q.teams, func(t team) bool { return t.most != q.teams[0].most || t.least != q.teams[0].least })
}

func (q *queue) isShort() bool {
	return slices.ContainsFunc(q.teams, func(t team) bool { return t.least < t.most })
}

// places returns the teams that an expression names, counted from 0.
func (q *queue) places(rule *object, e expression) (places []int) {
	names := strings.Split(e.team, ",")
	for i, t := range q.teams {
		if isAmong(t.name, names) || isAmong(t.definition, names) {
			places = append(places, i)
		}
	}
	if len(places) == 0 && len(q.teams) > 0 {
		rule.refuse("", "names the team %q, which does not exist", e.team)
	}
	return places
}

// takeSizeGap takes a rule by which the teams' head counts differ by no more than gap.
func (q *queue) takeSizeGap(rule *object, gap float64) {
	switch {
	case q.isUneven():
		rule.lose("teams that differ in size fill in proportion")
	case gap < 1:
		q.equalTeams = q.isShort()
	} // and otherwise it holds: Caucus keeps teams within one player of each other
}

// short spells a time as a config would: 1m, and not 1m0s.
func short(d time.Duration) string {
	if d%time.Minute == 0 && d > 0 {
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return fmt.Sprintf("%ss", decimal(d.Seconds()))
}
