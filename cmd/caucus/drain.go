package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/internal/escape"
	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/view/terminal"
)

func drainCommand() *cli.Command {
	return &cli.Command{
		Name:      "drain",
		Usage:     "Empty a datacenter, a host, a queue or a game version, or undo that",
		ArgsUsage: "datacenter|host|queue|version NAME",
		Description: `A drained datacenter or host gets no new matches, and shrinks as matches end. A
drained queue or version takes no new tickets; those waiting can still be matched.
A drain lasts, through restarts, until it is undone.

Examples:
  caucus drain datacenter oregon
  caucus drain host oregon/rack-1
  caucus drain version 1.4.1
  caucus drain --undo datacenter oregon`,
		Flags:  append(connectFlags(), jsonFlag(), &cli.BoolFlag{Name: "undo", Usage: "put it back in service", DisableDefaultText: true}),
		Action: drain,
	}
}

func drain(c *cli.Context) error {
	request := api.DrainRequest{Undo: c.Bool("undo")}
	field := map[string]*string{
		"datacenter": &request.Datacenter, "host": &request.Host, "queue": &request.Queue, "version": &request.Version,
	}[text.Fold(c.Args().First())]
	if field == nil || c.NArg() != 2 {
		return usageError(c, "say what to drain, as in: caucus drain datacenter oregon")
	}
	*field = c.Args().Get(1)
	return withClient(func(c *cli.Context, registry *client.Client) error { return sendDrain(c, registry, request) })(c)
}

func sendDrain(c *cli.Context, registry *client.Client, request api.DrainRequest) error {
	drains, err := once(c, func(ctx context.Context) ([]api.Drain, error) { return registry.Drain(ctx, request) })
	if err != nil {
		return err
	}
	if request.Host != "" && !request.Undo {
		warnIfAbsent(c, registry, request.Host)
	}
	if c.Bool("json") {
		return printJSON(c, api.Drains{Drains: drains})
	}
	terminal.WriteDrains(c.App.Writer, drains)
	return nil
}

// warnIfAbsent catches a misspelt host, which the registry cannot tell from one that is yet to start.
func warnIfAbsent(c *cli.Context, registry *client.Client, host string) {
	status, err := once(c, registry.Status)
	for _, d := range status.Datacenters {
		if slices.ContainsFunc(d.Hosts, func(h api.HostStatus) bool { return text.Same(api.DrainHost(d.Name, h.Name).Host, host) }) {
			return
		}
	}
	if err == nil {
		fmt.Fprintf(c.App.ErrWriter, "warning: caucus status lists no host %s; if one starts, it will be drained\n", escape.Line(host))
	}
}
