package terminal

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/caucus/caucus/internal/escape"
	"github.com/caucus/caucus/registry/api"
)

// WriteMatch writes its teams, and any join tokens.
func WriteMatch(w io.Writer, m *api.Match, tokens map[string]string) {
	fmt.Fprintln(w, escape.Line(strings.TrimSuffix(fmt.Sprintf("match %s in %s at %s", m.ID, m.Datacenter, m.Address), " at ")))
	if len(m.Attributes) > 0 {
		Say(w, "  queue %s%s", m.Queue, playing(m.Attributes))
	}
	for i, team := range m.Teams {
		players := make([]string, len(team))
		for j, player := range team {
			players[j] = player
			if m.Roles[player] != "" {
				players[j] += " (" + m.Roles[player] + ")"
			}
		}
		fmt.Fprintf(w, "  team %d: %s\n", i+1, escape.Line(cmp.Or(strings.Join(players, ", "), "no players")))
	}
	for _, player := range slices.Sorted(maps.Keys(tokens)) {
		fmt.Fprintf(w, "  token for %s: %s\n", escape.Line(player), escape.Line(tokens[player]))
	}
}

// WriteTicket writes its state, and any match.
func WriteTicket(w io.Writer, t api.Ticket) {
	fmt.Fprintf(w, "ticket %s: %s", escape.Line(t.ID), t.State)
	switch {
	case t.ReadyCheck != nil:
		fmt.Fprintf(w, ", with a match on offer for %s", Span(t.ReadyCheck.Within))
	case t.State == api.Queued && t.EstimatedWait != nil:
		fmt.Fprintf(w, " for %s, about %s to go", Span(t.Waited), Span(*t.EstimatedWait))
	default:
		fmt.Fprintf(w, " after %s", Span(t.Waited))
	}
	if t.Reason != "" {
		fmt.Fprintf(w, ": %s", escape.Line(t.Reason))
	}
	fmt.Fprintln(w, Ignoring(t.Ignored, t.IgnoredQueues))
	for _, field := range slices.Sorted(maps.Keys(t.IgnoredFields)) {
		Say(w, "  its %s did not change: %s", field, t.IgnoredFields[field])
	}
	if t.Match != nil {
		WriteMatch(w, t.Match, t.Tokens)
	}
	if t.Password != "" {
		Say(w, "  password: %s", t.Password)
	}
}

// Ignoring returns a note, to end a line with, of what a registration named to no effect.
func Ignoring(datacenters []string, queues map[string]string) (note string) {
	if len(datacenters) > 0 {
		note = fmt.Sprintf(" (pings ignored, as 0 or to no known datacenter: %s)", strings.Join(datacenters, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		note += fmt.Sprintf(" (not in queue %s: %s)", name, queues[name])
	}
	return escape.Line(note)
}

// playing returns a match's attributes, each after a comma.
func playing(attributes map[string]string) (text string) {
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		text += ", " + name + " " + attributes[name]
	}
	return text
}
