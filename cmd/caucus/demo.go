package main

import (
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/cmd/caucus/demo"
)

func demoCommand() *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "Watch Caucus match a made-up world of players",
		Description: `It runs the real registry, fleet managers and clients over a real NATS server on
loopback. Only the players and the game servers are simulated. It keeps nothing.

Examples:
  caucus demo
  caucus demo --rate 2 --duration 3m     a quiet night, when datacenters are eliminated
  caucus demo --show drop-in             players join servers that are already running
  caucus demo --show open-world          players are moved between servers as they roam`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "show", Value: "match", Usage: "the `MODE` to show: match, drop-in or open-world"},
			&cli.Float64Flag{Name: "rate", Usage: "`PLAYERS` who arrive each second", DefaultText: "25, or a few in the other modes"},
			&cli.DurationFlag{Name: "duration", Value: 20 * time.Second, Usage: "stop after this `TIME`; 0 runs until Ctrl-C"},
			&cli.Uint64Flag{Name: "seed", Value: 1, Usage: "the `NUMBER` that picks the players"},
			httpFlag(), insecureFlag(), jsonFlag(),
		},
		Action: runDemo,
	}
}

func runDemo(c *cli.Context) error {
	if err := checkExposure(c, "pass --insecure to allow that"); err != nil {
		return err
	}
	o := demo.Options{
		Show: strings.ToLower(c.String("show")), Duration: c.Duration("duration"), Seed: c.Uint64("seed"),
		JSON: c.Bool("json"), Out: c.App.Writer, Notes: c.App.ErrWriter, AnyHost: c.Bool("insecure"),
	}
	if c.IsSet("rate") {
		o.Rate = new(c.Float64("rate"))
	}
	d, err := demo.New(o)
	if err != nil {
		return usageError(c, "%v", err)
	}
	web, err := listenWeb(c)
	if err != nil {
		return err
	}
	return d.Run(c.Context, web)
}
