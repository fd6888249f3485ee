package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/view/terminal"
)

func matchesCommand() *cli.Command {
	return &cli.Command{
		Name:  "matches",
		Usage: "List the matches that are being played, oldest first",
		Description: `A match is followed if its datacenter is managed, or its queue has ratings,
a cooldown, rejoin_for or max_length.

Examples:
  caucus matches
  caucus matches --queue ranked --datacenter oregon`,
		Flags: append(connectFlags(), jsonFlag(),
			&cli.StringFlag{Name: "queue", Usage: "only those of the queue with this `NAME`"},
			&cli.StringFlag{Name: "datacenter", Usage: "only those in the datacenter with this `NAME`"},
			&cli.IntFlag{Name: "limit", Value: 100, Usage: "list at most this `NUMBER`, which may be up to 1000"},
		),
		Action: withClient(listMatches),
	}
}

func listMatches(c *cli.Context, registry *client.Client) error {
	found, err := once(c, func(ctx context.Context) (api.Matches, error) {
		return registry.Matches(ctx, api.MatchQuery{Queue: c.String("queue"), Datacenter: c.String("datacenter"), Limit: c.Int("limit")})
	})
	if err != nil {
		return err
	}
	warnOfUnanswered(c, found.Unanswered)
	if c.Bool("json") {
		return printJSON(c, found)
	}
	return terminal.WriteMatches(c.App.Writer, found)
}

func warnOfUnanswered(c *cli.Context, shards []string) {
	for _, shard := range shards {
		terminal.Say(c.App.ErrWriter, "caucus: no leader answers for shard %s, which may know more", shard)
	}
}

func stopCommand() *cli.Command {
	return &cli.Command{
		Name:      "stop",
		Usage:     "End a match, and stop its server",
		ArgsUsage: "MATCH",
		Description: `Nobody is sent back to the match, and its server's result is refused.
The server is stopped only in a managed datacenter.

Examples:
  caucus stop m4q3t3nbqs7c --reason 'stuck on the loading screen'`,
		Flags:  append(connectFlags(), jsonFlag(), &cli.StringFlag{Name: "reason", Usage: "some `TEXT` for the match's event and for explain"}),
		Before: needs("one match's id, which caucus matches lists", func(c *cli.Context) bool { return c.NArg() == 1 }),
		Action: withClient(stopMatch),
	}
}

func stopMatch(c *cli.Context, registry *client.Client) error {
	m, err := once(c, func(ctx context.Context) (api.LiveMatch, error) {
		return registry.Stop(ctx, api.Stop{Match: c.Args().First(), Reason: c.String("reason")})
	})
	if err != nil {
		return err
	} else if c.Bool("json") {
		return printJSON(c, m)
	}
	terminal.Say(c.App.Writer, "match %s in %s: %s", m.ID, m.Datacenter, terminal.Fate(m))
	return nil
}
