package main

import (
	"cmp"
	"context"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

func cancelCommand() *cli.Command {
	return &cli.Command{
		Name:  "cancel",
		Usage: "Take a ticket out of its queue",
		Description: `It prints the ticket's state, and exits with 1 if the ticket had already been matched.
If that was to a running server, and the player has yet to arrive, the seat is given up instead.

Example:
  caucus cancel --queue duel --player ada`,
		Flags: append(connectFlags(), queueFlag(), jsonFlag(),
			&cli.StringFlag{Name: "player", Usage: "a player's `ID`"},
			&cli.StringFlag{Name: "ticket", Usage: "the ticket's `ID`"},
		),
		Before: func(c *cli.Context) error {
			own, err := bearer(c)
			if err == nil && cmp.Or(own.Pass.Player, c.String("player"), c.String("ticket")) == "" {
				return usageError(c, "give --player or --ticket")
			}
			return err
		},
		Action: withClient(cancel),
	}
}

func cancel(c *cli.Context, registry *client.Client) error {
	ticket, err := once(c, func(ctx context.Context) (api.Ticket, error) {
		return registry.Cancel(ctx, c.String("queue"), api.Cancellation{Player: c.String("player"), Ticket: c.String("ticket")})
	})
	if err != nil {
		return err
	}
	if err := reportTicket(c, ticket); err != nil || ticket.State != api.Matched || ticket.Reason != "" {
		return err
	}
	return cli.Exit("too late to cancel", exitFailure)
}
