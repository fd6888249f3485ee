package flexmatch

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// anyRole is for the players whom no rule counts.
	anyRole = "other"
	// A rule set has no limits but those that it states, so these are the widest that a config takes.
	anyPing, anySkill = 5000, 2_000_000_000
	defaultTimeout    = 5 * time.Minute
)

// A queue is what has been carried over to one.
type queue struct {
	*ruleSet
	name string

	teams                   []team
	fillTime                time.Duration
	startsShort, equalTeams bool
	roles                   []role

	same                []same
	near                []*near
	skill               *near // one of those
	preferences         []preference
	gapAssumesEqual     *object // the rule, if the team gap stands for a distance from the mean
	maxPing, maxPingGap float64
	longest             time.Duration // the last step of any limit
}

type role struct {
	name        string
	teams       []int // nil for all
	least, most int
}

func (q *queue) players() (n int) {
	for _, t := range q.teams {
		n += t.most
	}
	return n
}

func (q *queue) largestTeam() (n int) {
	for _, t := range q.teams {
		n = max(n, t.most)
	}
	return n
}

func (q *queue) write(out *bytes.Buffer) {
	fmt.Fprintf(out, "[[queue]]\nname = %q\n", q.name)
	q.writeTeams(out)
	if q.maxPing > 0 {
		fmt.Fprintf(out, "max_ping = %s # for each player, and not for a party's mean\n", decimal(min(q.maxPing, anyPing)))
	} else {
		fmt.Fprintf(out, "max_ping = %d # the rule set has no limit; Caucus's default is lower\n", anyPing)
	}
	if q.maxPingGap > 0 {
		fmt.Fprintf(out, "max_ping_gap = %s\n", decimal(min(q.maxPingGap, anyPing)))
	}
	if q.longest >= defaultTimeout {
		fmt.Fprintf(out, "timeout = %q # past the last expansion\n", short(2*q.longest))
	}
	for _, r := range q.roles {
		fmt.Fprintf(out, "\n[[queue.role]]\nname = %q\nmin = %d\nmax = %d\n", r.name, r.least, r.most)
		if r.teams != nil {
			fmt.Fprintf(out, "teams = [%s]\n", numbers(r.teams))
		}
	}
	if q.skill != nil {
		out.WriteString("\n[queue.skill]\n")
		q.skill.write(out, true)
	}
	for _, s := range q.same {
		fmt.Fprintf(out, "\n[[queue.rule]]\nsame = %q\n", s.name)
		if s.dropAfter > 0 {
			fmt.Fprintf(out, "drop_after = %q\n", short(s.dropAfter))
		}
	}
	for _, n := range q.near {
		if n != q.skill {
			fmt.Fprintf(out, "\n[[queue.rule]]\nnear = %q\n", n.key)
			n.write(out, false)
		}
	}
	out.WriteString("\n")
}

func (q *queue) writeTeams(out *bytes.Buffer) {
	var names []string
	var sizes []int
	least := 0
	for _, t := range q.teams {
		names, sizes, least = append(names, nameFor(t.name)), append(sizes, t.most), least+t.least
	}
	if q.isUneven() {
		fmt.Fprintf(out, "team_sizes = [%s] # %s\n", numbers(sizes), strings.Join(names, ", "))
	} else {
		fmt.Fprintf(out, "teams = %d # %s\nteam_size = %d\n", len(sizes), strings.Join(names, ", "), sizes[0])
	}
	if !q.isShort() {
		return
	}
	playing := len(q.teams)
	if least == 0 && !q.isUneven() {
		playing = 1
	}
	fmt.Fprintf(out, "min_players = %d\nfill_time = %q\n", max(least, playing), short(q.fillTime))
	if playing != min(2, len(q.teams)) && !q.isUneven() {
		fmt.Fprintf(out, "min_teams = %d\n", playing)
	}
	if q.equalTeams {
		out.WriteString("equal_teams = true\n")
	}
	if len(q.roles) > 0 && !q.isUneven() {
		out.WriteString("same_roles = false\n")
	}
}

// write gives the keys that a near rule and the queue's skill have in common, and the team gap.
func (n *near) write(out *bytes.Buffer, isSkill bool) {
	within := cmp.Or(n.within, &limit{first: anySkill})
	fmt.Fprintf(out, "range = %s\n", decimal(within.first))
	if isSkill && len(within.steps) == 0 {
		fmt.Fprintf(out, "max_range = %s\n", decimal(within.first))
	}
	if n.within != nil {
		out.WriteString("mutual = true\n")
	}
	steps := map[time.Duration]string{}
	for _, s := range within.steps {
		steps[s.after] += ", range = " + decimal(s.value)
	}
	if gap := n.teamGap; gap != nil && len(gap.steps) == 0 {
		fmt.Fprintf(out, "max_team_gap = %s\n", decimal(gap.first))
	} else if gap != nil {
		fmt.Fprintf(out, "team_gap = %s\n", decimal(max(gap.first, 1e-6))) // it cannot begin at 0
		for _, s := range gap.steps {
			steps[s.after] += ", team_gap = " + decimal(s.value)
		}
	}
	if n.bestWeight > 0 {
		fmt.Fprintf(out, "best_weight = %s\n", decimal(n.bestWeight))
	}
	if n.otherwise != nil {
		fmt.Fprintf(out, "default = %s\n", decimal(*n.otherwise))
	}
	if len(steps) > 0 {
		out.WriteString("step = [\n")
		for _, after := range slices.Sorted(maps.Keys(steps)) {
			fmt.Fprintf(out, "  { after = %q%s },\n", short(after), steps[after])
		}
		out.WriteString("]\n")
	}
}

func decimal(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
