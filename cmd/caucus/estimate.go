package main

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/view/terminal"
)

func estimateCommand() *cli.Command {
	return &cli.Command{
		Name:  "estimate",
		Usage: "Show how long a player would wait, and where they would play",
		Description: `It queues nobody.

Example:
  caucus estimate --queue casual --also duel --player ada --ping oregon=31`,
		Flags:  slices.Concat(connectFlags(), registrationFlags(), []cli.Flag{queueFlag(), jsonFlag()}),
		Action: withRegistration(estimate),
	}
}

func estimate(c *cli.Context, registry *client.Client, r api.Registration) error {
	if _, err := measureIfNeeded(c, registry, &r); err != nil {
		return err
	}
	e, err := once(c, func(ctx context.Context) (api.Estimate, error) { return registry.Estimate(ctx, c.String("queue"), r) })
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, e)
	}
	note := terminal.Ignoring(e.Ignored, e.IgnoredQueues)
	switch {
	case e.Reason != "":
		terminal.Say(c.App.Writer, "There is no estimate: %s.%s", e.Reason, note)
	case e.Datacenter == "":
		terminal.Say(c.App.Writer, "No datacenter within max_ping has room now.%s", note)
	default:
		terminal.Say(c.App.Writer, "About %s for %s, most likely in %s at %v ms.%s", terminal.Span(e.EstimatedWait), e.Queue, e.Datacenter, e.Ping, note)
	}
	return nil
}
