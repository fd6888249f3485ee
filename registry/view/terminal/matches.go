package terminal

import (
	"cmp"
	"io"
	"strconv"
	"strings"

	"github.com/caucus/caucus/registry/api"
)

// WriteMatches lists live matches.
func WriteMatches(w io.Writer, found api.Matches) error {
	if found.Live == 0 {
		Say(w, "no match that is followed is being played")
		return nil
	}
	t := NewTable(w, "MATCH", "QUEUE", "VERSION", "DATACENTER", "HOST", "PLAYERS", "FOR")
	for _, m := range found.Matches {
		t.Row(m.ID, m.Queue, m.Version, m.Datacenter, cmp.Or(m.Host, "-"), strconv.Itoa(m.Players), Span(m.Length))
	}
	err := t.Flush()
	if more := found.Live - len(found.Matches); more > 0 {
		Say(w, "and %d newer", more)
	}
	return err
}

// Fate says what has become of a match.
func Fate(m api.LiveMatch) string {
	if m.How == "" {
		return "still being played"
	}
	text := string(m.How) + " after " + Span(m.Length)
	if m.Reason != "" {
		text += " (" + m.Reason + ")"
	}
	if m.Stopping {
		text += "; its server is to be stopped"
	}
	return text
}

func isFollowed(q api.QueueStatus) bool { return q.Playing > 0 || q.Endings != nil }

func matchTable(w io.Writer, queues []api.QueueStatus) Table {
	headings := []string{"MATCHES OF", "LIVE"}
	for _, how := range api.Hows() {
		headings = append(headings, strings.ToUpper(string(how)))
	}
	t := NewTable(w, headings...)
	for _, q := range queues {
		if !isFollowed(q) {
			continue
		}
		row, endings := []string{q.Name, strconv.Itoa(q.Playing)}, cmp.Or(q.Endings, new(api.MatchEndings))
		for _, how := range api.Hows() {
			row = append(row, strconv.Itoa(*endings.Of(how)))
		}
		t.Row(row...)
	}
	return t
}
