package main

import (
	"cmp"
	"context"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

func rejoinCommand() *cli.Command {
	return &cli.Command{
		Name:  "rejoin",
		Usage: "Find the match that a player is in",
		Description: `It prints the player's matched ticket, with the server's address and their token, and
exits with 1 if they have no match to go back to. The match's queue must have rejoin_for.

Example:
  caucus rejoin --player ada`,
		Flags: append(connectFlags(), jsonFlag(), &cli.StringFlag{Name: "player", Usage: "the player's `ID`"}),
		Before: func(c *cli.Context) error {
			own, err := bearer(c)
			if err == nil && cmp.Or(own.Pass.Player, c.String("player")) == "" {
				return usageError(c, "give --player")
			}
			return err
		},
		Action: withClient(rejoin),
	}
}

func rejoin(c *cli.Context, registry *client.Client) error {
	ctx, cancel := context.WithTimeout(c.Context, 2*requestTimeout)
	defer cancel()
	match, err := registry.Rejoin(ctx, c.String("player"))
	if c.Err() != nil {
		return errInterrupted
	} else if err != nil {
		return err
	}
	return reportTicket(c, matchedTicket(match))
}

func matchedTicket(m *client.Match) api.Ticket {
	return api.Ticket{ID: m.Ticket, State: api.Matched, Waited: m.Waited.Seconds(), Match: &m.Match, Tokens: m.Tokens, Password: m.Password, Ignored: m.Ignored}
}
