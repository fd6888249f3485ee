package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/internal/escape"
	"github.com/caucus/caucus/registry/api"
)

func jsonFlag() cli.Flag {
	return &cli.BoolFlag{Name: "json", Usage: "print JSON", EnvVars: []string{"CAUCUS_JSON"}, DisableDefaultText: true}
}

func printJSON[T any](c *cli.Context, value T) error {
	return json.NewEncoder(c.App.Writer).Encode(value)
}

// printable keeps text from outside on its line and in its column. The app's
// writers escape everything else that is not printable.
func printable(text string) string { return escape.Line(text) }

// A table aligns its rows when it is flushed.
type table struct{ *tabwriter.Writer }

func newTable(w io.Writer, headings ...string) table {
	t := table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	t.row(headings...)
	return t
}

func (t table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

// span prints a number of seconds to the precision that is worth reading.
func span(seconds float64) string {
	if seconds < 60 {
		return fmt.Sprintf("%.1fs", seconds)
	}
	return (time.Duration(seconds) * time.Second).String()
}

func printMatch(w io.Writer, m *api.Match, tokens map[string]string) {
	fmt.Fprintln(w, printable(strings.TrimSuffix(fmt.Sprintf("match %s in %s at %s", m.ID, m.Datacenter, m.Address), " at ")))
	if len(m.Attributes) > 0 {
		say(w, "  queue %s%s", m.Queue, playing(m.Attributes))
	}
	for i, team := range m.Teams {
		players := make([]string, len(team))
		for j, player := range team {
			players[j] = player
			if m.Roles[player] != "" {
				players[j] += " (" + m.Roles[player] + ")"
			}
		}
		fmt.Fprintf(w, "  team %d: %s\n", i+1, printable(cmp.Or(strings.Join(players, ", "), "no players")))
	}
	for _, player := range slices.Sorted(maps.Keys(tokens)) {
		fmt.Fprintf(w, "  token for %s: %s\n", printable(player), printable(tokens[player]))
	}
}

func printTicket(w io.Writer, t api.Ticket) {
	fmt.Fprintf(w, "ticket %s: %s", printable(t.ID), t.State)
	switch {
	case t.ReadyCheck != nil:
		fmt.Fprintf(w, ", with a match on offer for %s", span(t.ReadyCheck.Within))
	case t.State == api.Queued && t.EstimatedWait != nil:
		fmt.Fprintf(w, " for %s, about %s to go", span(t.Waited), span(*t.EstimatedWait))
	default:
		fmt.Fprintf(w, " after %s", span(t.Waited))
	}
	if t.Reason != "" {
		fmt.Fprintf(w, ": %s", printable(t.Reason))
	}
	fmt.Fprintln(w, ignoring(t.Ignored, t.IgnoredQueues))
	if t.Match != nil {
		printMatch(w, t.Match, t.Tokens)
	}
}

// ignoring returns a note, to end a line with, of what a registration named to no effect.
func ignoring(datacenters []string, queues map[string]string) (note string) {
	if len(datacenters) > 0 {
		note = fmt.Sprintf(" (unknown datacenters ignored: %s)", strings.Join(datacenters, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		note += fmt.Sprintf(" (not in queue %s: %s)", name, queues[name])
	}
	return printable(note)
}

func logFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "log-level", Value: "info", Usage: "`LEVEL`: debug, info, warn or error", EnvVars: []string{"CAUCUS_LOG_LEVEL"}},
		&cli.BoolFlag{Name: "log-json", Usage: "log JSON Lines", EnvVars: []string{"CAUCUS_LOG_JSON"}, DisableDefaultText: true},
	}
}

func newLogger(c *cli.Context) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(c.String("log-level"))) != nil {
		return nil, usageError(c, "--log-level must be debug, info, warn or error, not %q", c.String("log-level"))
	}
	if c.Bool("log-json") {
		return slog.New(slog.NewJSONHandler(c.App.ErrWriter, &slog.HandlerOptions{Level: level})), nil
	}
	return slog.New(slog.NewTextHandler(c.App.ErrWriter, &slog.HandlerOptions{Level: level})), nil
}

// say writes one line, whatever its arguments hold.
func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, printable(fmt.Sprintf(format, args...)))
}

// playing returns a match's attributes, each after a comma.
func playing(attributes map[string]string) (text string) {
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		text += ", " + name + " " + attributes[name]
	}
	return text
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
