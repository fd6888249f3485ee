package main

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/bench/load"
	"github.com/caucus/caucus/internal/escape"
)

// The audit keeps a few bytes for every ticket, so a run is bounded.
const (
	maxBenchTime    = time.Hour
	maxBenchRate    = 200_000
	maxBenchClients = 100_000
)

func benchCommand() *cli.Command {
	return &cli.Command{
		Name:  "bench",
		Usage: "Measure a registry with real clients, beside a bare echo",
		Description: `It starts registries of its own on loopback, with the journal on, and audits every
ticket. Compare its ratios, not its absolute figures. With --nats it loads a running
registry instead, whose fleets will be sent real matches.

Examples:
  caucus bench
  caucus bench --only plain,latency --duration 30s
  caucus bench --soak 20m
  caucus bench --nats nats://127.0.0.1:4222 --queue casual --rate 5000`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringSliceFlag{Name: "only", Usage: "measure these `PARTS`: " + strings.Join(load.Parts, ", ")},
			&cli.DurationFlag{Name: "duration", Value: 10 * time.Second, Usage: "measure each figure for this `TIME`"},
			&cli.DurationFlag{Name: "soak", Usage: "instead, hold one registry at --rate for this `TIME`, and watch its size", DefaultText: "no"},
			&cli.Float64Flag{Name: "rate", Usage: "offer this many `PLAYERS` a second, with --soak or --nats", DefaultText: "16700 in a soak; or else as many as it takes"},
			&cli.IntFlag{Name: "connections", Value: 4, Usage: "share `N` connections among the players"},
			&cli.IntFlag{Name: "in-flight", Value: 4096, Usage: "keep `N` tickets waiting for their match"},
			&cli.IntFlag{Name: "crowd", Value: 5000, Usage: "have `N` players where each has a connection of their own"},
			&cli.StringFlag{Name: "nats", Usage: "load the registry at `URL`"},
			&cli.StringFlag{Name: "version", Value: "bench", Usage: "the game `VERSION` of its players, with --nats"},
			&cli.StringSliceFlag{Name: "role", Usage: "give its players skills, parties and wishes for each `ROLE`, with --nats"},
			queueFlag(), jsonFlag(),
		}, credentialFlags()),
		Action: runBench,
	}
}

func runBench(c *cli.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	signal.Ignore(syscall.SIGPIPE) // so that it lives to stop its servers, if the reader of its output goes
	suite := &load.Suite{
		Caucus: self, Duration: c.Duration("duration"), Report: func(row load.Row) { printRow(c, row) },
		Connections: c.Int("connections"), InFlight: c.Int("in-flight"), Crowded: c.Int("crowd"),
	}
	parts, rate, soak := c.StringSlice("only"), c.Float64("rate"), c.Duration("soak")
	switch {
	case suite.Duration <= 0 || soak < 0 || max(suite.Duration, soak) > maxBenchTime:
		return usageError(c, "--duration and --soak must be over 0 and at most %v", maxBenchTime)
	case min(suite.Connections, suite.InFlight, suite.Crowded) < 1 || max(suite.Connections, suite.InFlight, suite.Crowded) > maxBenchClients:
		return usageError(c, "--connections, --in-flight and --crowd must be from 1 to %d", maxBenchClients)
	case c.IsSet("rate") && (!(rate >= 1 && rate <= maxBenchRate) || soak == 0 && !c.IsSet("nats")):
		return usageError(c, "--rate must be from 1 to %d, and goes with --soak or --nats", maxBenchRate)
	case slices.ContainsFunc(parts, func(part string) bool { return !slices.Contains(load.Parts, part) }):
		return usageError(c, "--only takes %s", strings.Join(load.Parts, ", "))
	case c.IsSet("nats") && soak > 0:
		return usageError(c, "--soak watches a registry of its own; with --nats, give --rate and --duration")
	case c.IsSet("nats"):
		l := load.Load{Crowd: load.Crowd{Version: c.String("version"), Roles: c.StringSlice("role")}, Queue: c.String("queue"), Rate: rate}
		return suite.Deployed(c.Context, l, func() (*nats.Conn, error) { return dial(c, c.String("nats")) })
	case soak > 0:
		const tenMillionPlayers = 16_700 // a second, at ten minutes a match
		return suite.Soak(c.Context, cmp.Or(rate, tenMillionPlayers), soak)
	}
	for _, part := range load.Parts {
		if len(parts) > 0 && !slices.Contains(parts, part) {
			continue
		}
		if err := suite.Run(c.Context, part); err != nil {
			return fmt.Errorf("%s: %w", part, err)
		}
	}
	return nil
}

func printRow(c *cli.Context, row load.Row) {
	if c.Bool("json") {
		_ = printJSON(c, row) // the run is worth finishing, for its audit
		return
	}
	decimals := 0
	if row.Unit == "ms" {
		decimals = 2
	}
	line := fmt.Sprintf("%-48s %9.*f %-10s", escape.Line(row.What), decimals, row.Value, row.Unit)
	if row.Over != "" {
		line += fmt.Sprintf("%5.2f x %-10s", row.Ratio, row.Over)
	}
	if row.Audited > 0 {
		line += fmt.Sprintf(" %d tickets audited", row.Audited)
	}
	if row.Busy > 0 {
		line += fmt.Sprintf(", %d turned away", row.Busy)
	}
	fmt.Fprintln(c.App.Writer, strings.TrimSpace(line))
}
