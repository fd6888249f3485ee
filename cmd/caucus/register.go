package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/view/terminal"
)

func queueFlag() cli.Flag {
	return &cli.StringFlag{Name: "queue", Aliases: []string{"q"}, Value: "casual", Usage: "the queue's `NAME`", EnvVars: []string{"CAUCUS_QUEUE"}}
}

func registerCommand() *cli.Command {
	return &cli.Command{
		Name:  "register",
		Usage: "Queue a player, and wait for their match",
		Description: `With no pings, it measures the datacenters' beacons. It accepts any ready check.
Ctrl-C cancels the ticket. It exits with 3 if the ticket ends without a match.

A flag shown with ... may be repeated, or given a list with commas. For a party,
or an id with a comma in such a list, use --file.

Examples:
  caucus register --queue duel --player ada --ping oregon=31 --ping salt-lake=18.5
  caucus register --queue ranked --player ada --ping oregon=31 --role tank,damage \
      --attribute platform=pc --cross-play platform --avoid mal
  caucus register --file party.json --json`,
		Flags: slices.Concat(connectFlags(), registrationFlags(), []cli.Flag{
			queueFlag(), jsonFlag(),
			&cli.StringFlag{Name: "ticket", Usage: "a `KEY` for the ticket"},
			&cli.BoolFlag{Name: "no-wait", Usage: "print the ticket and leave it queued until its lease lapses", DisableDefaultText: true},
			&cli.DurationFlag{Name: "timeout", Usage: "cancel the ticket after this `TIME`", DefaultText: "the queue's"},
		}),
		Before: needs("a --timeout that is not negative", func(c *cli.Context) bool { return c.Duration("timeout") >= 0 }),
		Action: withRegistration(register),
	}
}

func register(c *cli.Context, registry *client.Client, r api.Registration) error {
	// Asking first also keeps a search from waiting for a registry that is not there.
	datacenters, err := measureIfNeeded(c, registry, &r)
	if err != nil {
		return err
	}
	queue := c.String("queue")
	if c.Bool("no-wait") {
		r.Wait = 0
		ticket, err := once(c, func(ctx context.Context) (api.Ticket, error) { return registry.Register(ctx, queue, r) })
		if err != nil {
			return err
		}
		return reportRegistration(c, ticket)
	}

	ctx := c.Context
	if c.Duration("timeout") > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Duration("timeout"))
		defer cancel()
	}
	var queued api.Ticket
	match, err := registry.Find(ctx, queue, r,
		client.OnQueued(func(t api.Ticket) {
			queued = t
			terminal.WriteTicket(c.App.ErrWriter, t)
		}),
		client.WithFallback(client.Fallback{Datacenters: datacenters, Options: []nats.Option{credentials(c)}}))
	unmatched, ended := errors.AsType[*client.Unmatched](err)
	switch {
	case err == nil:
		return reportTicket(c, matchedTicket(match))
	case ended:
		return reportRegistration(c, unmatched.Ticket)
	case c.Err() != nil:
		return cli.Exit("interrupted; the ticket is cancelled", exitInterrupted)
	case ctx.Err() != nil && c.Bool("json") && queued.ID != "":
		// Find has cancelled the ticket. Cancelling again returns how it ended.
		ticket, err := once(c, func(ctx context.Context) (api.Ticket, error) {
			return registry.Cancel(ctx, queue, api.Cancellation{Ticket: queued.ID})
		})
		if err != nil {
			return err
		}
		return reportRegistration(c, ticket)
	case ctx.Err() != nil:
		return cli.Exit(fmt.Sprintf("no match within %v; the ticket is cancelled", c.Duration("timeout")), exitUnmatched)
	}
	return err
}

// reportRegistration fails for a ticket that has ended without a match.
func reportRegistration(c *cli.Context, ticket api.Ticket) error {
	if err := reportTicket(c, ticket); err != nil || ticket.State == api.Queued || ticket.State == api.Matched {
		return err
	}
	return cli.Exit("", exitUnmatched)
}

func reportTicket(c *cli.Context, ticket api.Ticket) error {
	if c.Bool("json") {
		return printJSON(c, ticket)
	}
	terminal.WriteTicket(c.App.Writer, ticket)
	return nil
}
