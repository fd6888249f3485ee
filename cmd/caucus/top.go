package main

import (
	"time"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/view/terminal"
)

const leastInterval = 100 * time.Millisecond

func topCommand() *cli.Command {
	return &cli.Command{
		Name:  "top",
		Usage: "Watch the queues, datacenters, fleets and shards, with what is wrong first",
		Description: `Rates and means cover the last minute, or the time since it started. Tab shows one
table at a time, the arrow keys scroll it, and q quits. It outlasts a failover.

When its output is not a terminal, it prints one plain report after one interval.

Examples:
  caucus top
  caucus top --interval 1m --count 0 >> night.log`,
		Flags: append(connectFlags(),
			&cli.DurationFlag{Name: "interval", Value: time.Second, Usage: "the `TIME` between readings"},
			&cli.UintFlag{Name: "count", Value: 1, Usage: "print `N` plain reports; 0 goes on until Ctrl-C", DefaultText: "1, unless on a terminal"},
		),
		Before: func(c *cli.Context) error {
			if c.Duration("interval") < leastInterval {
				return usageError(c, "--interval must be at least %v", leastInterval)
			}
			return nil
		},
		Action: withConnection(top),
	}
}

func top(c *cli.Context, conn *nats.Conn, registry *client.Client) error {
	first, err := once(c, registry.Status)
	if err != nil {
		return err
	}
	top := terminal.Top{Conn: conn, Registry: registry, Interval: c.Duration("interval")}
	if terminal.Interactive() && !c.IsSet("count") {
		return top.Live(c.Context, first)
	}
	return top.Plain(c.Context, first, c.App.Writer, c.Uint("count"))
}
