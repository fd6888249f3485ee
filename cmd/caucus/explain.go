package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

func explainCommand() *cli.Command {
	return &cli.Command{
		Name:      "explain",
		Usage:     "Show why a player is still waiting, why a match went where it did, or who is on a server",
		ArgsUsage: "PLAYER|TICKET|MATCH|SERVER",
		Description: `It prints the engine's own record, which is kept until two minutes after a ticket ends.

Examples:
  caucus explain ada
  caucus explain --queue casual     whoever has waited there longest`,
		Flags: append(connectFlags(), jsonFlag(),
			&cli.StringFlag{Name: "queue", Usage: "explain the oldest ticket in the queue with this `NAME`"},
		),
		Before: needs("either one player, ticket, match or server, or --queue", func(c *cli.Context) bool {
			return c.NArg() <= 1 && (c.Args().First() == "") != (c.String("queue") == "")
		}),
		Action: withClient(explain),
	}
}

func explain(c *cli.Context, registry *client.Client) error {
	all, err := once(c, func(ctx context.Context) (api.Explanations, error) {
		return registry.Explain(ctx, api.Inquiry{ID: c.Args().First(), Queue: c.String("queue")})
	})
	if err != nil {
		return err
	}
	for _, shard := range all.Unanswered {
		say(c.App.ErrWriter, "caucus: no leader answers for shard %s, which may know more", shard)
	}
	if c.Bool("json") {
		return printJSON(c, all)
	}
	var text strings.Builder
	for _, x := range all.Explanations {
		writeExplanation(&text, x)
	}
	_, err = fmt.Fprintln(c.App.Writer, strings.TrimSpace(text.String()))
	return err
}

// writeExplanation ends each of its parts with a blank line.
func writeExplanation(w *strings.Builder, x api.Explanation) {
	pool := "queue " + x.Queue
	if x.Version != "" {
		pool += ", version " + x.Version
	}
	if x.Ticket != nil {
		explainTicket(w, x.Ticket, pool)
	}
	if x.Match != nil {
		explainMatch(w, x.Match, pool)
	}
	if x.Server != nil {
		explainServer(w, x.Server, pool)
	}
}

func explainTicket(w *strings.Builder, t *api.TicketRecord, pool string) {
	say(w, "Ticket %s for %s, in %s", t.ID, strings.Join(t.Players, ", "), pool)
	if t.State == api.Queued {
		say(w, "Waiting for %s: %s.", span(t.Waited), t.Blocker.Text)
	} else if ended := fmt.Sprintf("Ended %s ago as %s, after %s", span(t.Ago), t.State, span(t.Waited)); t.Reason != "" {
		say(w, "%s: %s.", ended, t.Reason)
	} else {
		say(w, "%s.", ended)
	}
	if t.Attempts > 0 {
		say(w, "Its match has gone without a server %s.", count(t.Attempts, "time"))
	}
	if t.Vote != nil {
		explainVote(w, t.Vote)
	}
	say(w, "")
}

func explainVote(w *strings.Builder, v *api.Vote) {
	if v.Home == "" {
		say(w, "It expires in %s.", span(v.ExpiresIn))
	} else {
		say(w, "The estimate is %s more, and it expires in %s.", span(v.EstimatedWait), span(v.ExpiresIn))
		say(w, "")
		if v.Fill > 0 {
			say(w, "Home:   %s, where the expected wait is %s", v.Home, span(v.Fill))
		} else {
			say(w, "Home:   %s, with no forecast of the wait there", v.Home)
		}
		if v.Limit < v.MaxPing {
			say(w, "Limit:  %v ms for now, rising to max_ping, %v ms", v.Limit, v.MaxPing)
		} else {
			say(w, "Limit:  %v ms, which is max_ping", v.Limit)
		}
	}
	say(w, "")
	t := newTable(w, "BALLOT", "PING", "RUNOFF", "VOTERS", "ACCEPTED")
	for _, c := range v.Ballot {
		runoff, accepted := "eliminated", "no: "+cmp.Or(c.Unusable, "over the limit")
		if c.Unusable == string(api.Drained) || c.Unusable == string(api.Silent) {
			runoff = "off the ballot"
		} else if c.Standing {
			runoff = "standing"
		}
		if c.Accepted {
			accepted = "yes"
		}
		ping := fmt.Sprintf("%v ms", c.Ping)
		if c.Penalty > 0 {
			ping += fmt.Sprintf(" + %v penalty", c.Penalty)
		}
		t.row(c.Datacenter, ping, runoff, strconv.Itoa(c.Voters), accepted)
	}
	t.Flush()
	if v.Farther > 0 {
		say(w, "and %d farther away", v.Farther)
	}
	if len(v.Values) > 0 {
		say(w, "")
		t := newTable(w, "ATTRIBUTE", "ACCEPTS", "VOTERS")
		for _, value := range v.Values {
			t.row(value.Attribute, value.Value, strconv.Itoa(value.Voters))
		}
		t.Flush()
	}
	if v.Count == nil {
		return
	}
	say(w, "")
	if !slices.ContainsFunc(v.Ballot, func(c api.Choice) bool { return c.Voters > 0 }) {
		say(w, "The voting has not begun: it waits until there are enough players like these for a match.")
	} else {
		say(w, "If the votes were counted now:")
		explainRounds(w, v.Count)
		say(w, "  Its vote ends up with %s, which has %s.", v.Count.Winner, count(v.Count.Votes, "vote"))
	}
}

func explainMatch(w *strings.Builder, m *api.MatchRecord, pool string) {
	say(w, "Match %s in %s, for %s", m.ID, m.Datacenter, pool+playing(m.Attributes))
	if m.Blocker != nil {
		say(w, "Proposed: %s.", m.Blocker.Text)
	} else {
		say(w, "Started %s ago.", span(m.Ago))
	}
	if m.Kind != "" {
		say(w, "Kind:   %s", m.Kind)
	}
	if m.Host != "" {
		say(w, "Host:   %s", api.DrainHost(m.Datacenter, m.Host).Host)
	}
	say(w, "")
	t := newTable(w, "TEAM", "PLAYER", "WAITED", "PING", "EXTRA")
	for i, team := range m.Teams {
		for _, s := range team {
			if s.Role != "" {
				s.Player += " (" + s.Role + ")"
			}
			t.row(strconv.Itoa(i+1), s.Player, span(s.Waited), fmt.Sprintf("%v ms", s.Ping), fmt.Sprintf("+%.1f ms", s.Ping-s.Best))
		}
	}
	t.Flush()
	if len(m.Bots) > 0 {
		say(w, "Bots fill %s.", count(len(m.Bots), "seat"))
	}
	say(w, "")

	switch c := m.Count; {
	case m.Pick != nil:
		explainPick(w, m.Pick)
	case m.Joined:
		say(w, "It joined a running server. The scores went with the leader that chose it.")
	case c == nil:
		say(w, "An earlier leader made this match. The rounds of its runoff went with that leader.")
	case len(c.Rounds) == 0:
		say(w, "No votes had to move: %s was the first choice of %s.", c.Winner, count(c.Votes, "player"))
	default:
		say(w, "The runoff:")
		explainRounds(w, c)
		say(w, "  %s won with %s.", c.Winner, count(c.Votes, "vote"))
	}
	if m.Count != nil && m.Count.Winner != m.Datacenter {
		say(w, "It plays in %s, the usable datacenter with the lowest total ping for this group.", m.Datacenter)
	}
	say(w, "")
}

func explainRounds(w *strings.Builder, c *api.Count) {
	if c.Skipped > 0 {
		say(w, "  (%s not kept)", count(c.Skipped, "earlier round"))
	}
	for i, r := range c.Rounds {
		var moves []string
		rest := r.Votes
		for _, t := range r.Transfers {
			moves, rest = append(moves, fmt.Sprintf("%d to %s", t.Votes, t.To)), rest-t.Votes
		}
		if rest > 0 && len(moves) == 0 {
			moves = append(moves, "no choice left")
		} else if rest > 0 {
			moves = append(moves, fmt.Sprintf("%d elsewhere or with no choice left", rest))
		}
		say(w, "  %d. %s is out with %s: %s", c.Skipped+i+1, r.Eliminated, count(r.Votes, "vote"), strings.Join(moves, ", "))
	}
}
