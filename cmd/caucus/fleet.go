package main

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/fleet/simulated"
	"github.com/caucus/caucus/registry/api"
)

func fleetCommand() *cli.Command {
	return &cli.Command{
		Name:  "fleet",
		Usage: "Run the game servers of a managed datacenter",
		Description: `A fleet manager gives each match a server, and keeps as many as the registry asks
for. Run one for each datacenter that has managed = true in the config.`,
		Subcommands: []*cli.Command{processFleetCommand(), agonesFleetCommand(), simulatedFleetCommand()},
	}
}

// fleetFlags returns a provider's own flags among those that all have.
func fleetFlags(own ...cli.Flag) []cli.Flag {
	return slices.Concat([]cli.Flag{
		&cli.StringFlag{Name: "datacenter", Usage: "the datacenter's `NAME`", EnvVars: []string{"CAUCUS_DATACENTER"}},
	}, own, connectFlags(), []cli.Flag{
		&cli.StringFlag{Name: "fallback", Usage: "also serve the regional registry at `URL`", EnvVars: []string{"CAUCUS_FALLBACK"}},
	}, logFlags())
}

func versionsFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "version", Value: cli.NewStringSlice("1"), Usage: "a game `VERSION` to run", EnvVars: []string{"CAUCUS_GAME_VERSION"}}
}

// A providerOpener returns a provider, and any work that must go on beside it until its context ends.
type providerOpener func(*cli.Context, *slog.Logger) (manager.Provider, func(context.Context) error, error)

// withManager makes an action that runs a manager until it is interrupted.
func withManager(open providerOpener) cli.ActionFunc {
	return func(c *cli.Context) error {
		if !api.ValidName(c.String("datacenter")) {
			return usageError(c, "give --datacenter, named as in the registry's config")
		}
		log, err := newLogger(c)
		if err != nil {
			return err
		}
		var conns []*nats.Conn
		for _, servers := range slices.Compact([]string{c.String("nats"), c.String("fallback")}) {
			if servers == "" {
				continue
			}
			// The servers need looking after even while no registry is up.
			conn, err := dial(c, servers, nats.RetryOnFailedConnect(true),
				nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Error("NATS", "error", err) }))
			if err != nil {
				return err
			}
			defer conn.Close()
			conns = append(conns, conn)
		}
		provider, beside, err := open(c, log)
		if err != nil {
			return err
		}

		group, ctx := errgroup.WithContext(c.Context)
		if beside != nil {
			group.Go(func() error { return beside(ctx) })
		}
		group.Go(func() error {
			return manager.Manager{Datacenter: c.String("datacenter"), Provider: provider, Log: log}.Run(ctx, conns...)
		})
		return group.Wait()
	}
}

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
		),
		Action: withManager(func(c *cli.Context, _ *slog.Logger) (manager.Provider, func(context.Context) error, error) {
			versions := slices.Compact(slices.Sorted(slices.Values(c.StringSlice("version"))))
			return simulated.New(simulated.Config{Versions: versions, Boot: c.Duration("boot"), MatchLength: c.Duration("match-length")}), nil, nil
		}),
	}
}
