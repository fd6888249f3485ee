package main

import (
	"context"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/fleet/simulated"
)

func simulatedFleetCommand() *cli.Command {
	return &cli.Command{
		Name:  "simulated",
		Usage: "Pretend to run servers, to try a config",
		Description: `Its servers boot, play a match and exit, but nobody can connect to them.

Examples:
  caucus fleet simulated --datacenter oregon --boot 1m --match-length 10m`,
		Flags: fleetFlags(versionsFlag(),
			&cli.DurationFlag{Name: "boot", Value: 5 * time.Second, Usage: "the `TIME` that a server takes to get ready"},
			&cli.DurationFlag{Name: "match-length", Value: time.Minute, Usage: "the `TIME` that a match lasts"},
			&cli.Float64Flag{Name: "crashes", Usage: "the `SHARE` of servers, from 0 to 1, that crash as their match begins"},
			matchesDirFlag(),
		),
		Action: withManager(openSimulated),
	}
}

func openSimulated(c *cli.Context, _ *slog.Logger) (manager.Provider, func(context.Context) error, error) {
	config := simulated.Config{Versions: readVersions(c), Boot: c.Duration("boot"), MatchLength: c.Duration("match-length"), Crashes: c.Float64("crashes")}
	if !(config.Crashes >= 0 && config.Crashes <= 1) {
		return nil, nil, usageError(c, "--crashes takes a share from 0 to 1, such as 0.05")
	}
	outbox, err := openOutbox(c)
	if err != nil {
		return nil, nil, err
	}
	config.Outbox = outbox
	return simulated.New(config), nil, nil
}

// matchesDirFlag is for a provider that has no folder of its own.
func matchesDirFlag() cli.Flag {
	return &cli.StringFlag{Name: "dir", Usage: "note its matches in `DIR`, so that no ending is lost in a restart", DefaultText: "nowhere"}
}

// openOutbox returns one in memory, unless there is a --dir.
func openOutbox(c *cli.Context) (*manager.Outbox, error) {
	if c.String("dir") == "" {
		return &manager.Outbox{}, nil
	}
	return manager.OpenOutbox(filepath.Join(c.String("dir"), "endings"))
}
