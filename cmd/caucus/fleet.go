package main

import (
	"context"
	"log/slog"
	"os"
	"regexp"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
)

func fleetCommand() *cli.Command {
	return &cli.Command{
		Name:  "fleet",
		Usage: "Run the game servers of a managed datacenter",
		Description: `A fleet manager gives each match a server, and keeps as many as the registry asks
for. Run one on each host of a datacenter that has managed = true in the config.
Their servers add up.`,
		Subcommands: []*cli.Command{processFleetCommand(), agonesFleetCommand(), simulatedFleetCommand()},
	}
}

// fleetFlags returns a provider's own flags among those that all have.
func fleetFlags(own ...cli.Flag) []cli.Flag {
	return slices.Concat([]cli.Flag{
		&cli.StringFlag{Name: "datacenter", Usage: "the datacenter's `NAME`", EnvVars: []string{"CAUCUS_DATACENTER"}},
		&cli.StringFlag{
			Name: "name", Usage: "this host's `NAME`, which no other manager in the datacenter may have", EnvVars: []string{"CAUCUS_FLEET_NAME"},
			DefaultText: "the machine's name or agones, then -KIND",
		},
		&cli.StringFlag{Name: "kind", Usage: "serve only the queues that have this `KIND` as their server_kind", EnvVars: []string{"CAUCUS_FLEET_KIND"}},
		&cli.Float64Flag{Name: "cost", Usage: "what a server costs here, as a `NUMBER` in any unit; the cheapest hosts fill first", EnvVars: []string{"CAUCUS_FLEET_COST"}},
	}, own, connectFlags(), []cli.Flag{
		&cli.StringFlag{Name: "fallback", Usage: "also serve the regional registry at `URL`", EnvVars: []string{"CAUCUS_FALLBACK"}},
	}, logFlags())
}

func versionsFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "version", Value: cli.NewStringSlice("1"), Usage: "a game `VERSION` to run", EnvVars: []string{"CAUCUS_GAME_VERSION"}}
}

// readVersions returns each version of that flag once, in its normal form.
func readVersions(c *cli.Context) (versions []string) {
	for _, typed := range c.StringSlice("version") {
		if version := text.Normal(typed); version != "" && !slices.Contains(versions, version) {
			versions = append(versions, version)
		}
	}
	return versions
}

// A providerOpener returns a provider, and any work that must go on beside it until its context ends.
type providerOpener func(*cli.Context, *slog.Logger) (manager.Provider, func(context.Context) error, error)

// withManager makes an action that runs a manager until it is interrupted.
func withManager(open providerOpener) cli.ActionFunc {
	return func(c *cli.Context) error {
		if !api.ValidName(c.String("datacenter")) {
			return usageError(c, "give --datacenter, named as in the registry's config")
		}
		host, err := hostName(c)
		if err != nil {
			return err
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
			return manager.Manager{Datacenter: c.String("datacenter"), Host: host, Kind: c.String("kind"), Cost: c.Float64("cost"), Provider: provider, Log: log}.Run(ctx, conns...)
		})
		return group.Wait()
	}
}

var notInAName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// hostName returns the manager's name in its datacenter, which by default outlasts a restart.
func hostName(c *cli.Context) (string, error) {
	for _, flag := range []string{"name", "kind"} {
		if name := c.String(flag); name != "" && !api.ValidName(name) {
			return "", usageError(c, "--%s must be up to %d letters, digits, - and _, not %q", flag, api.MaxName, name)
		}
	}
	if name := c.String("name"); name != "" {
		return name, nil
	}
	name := "agones" // a pod's own name changes
	if c.Command.Name != "agones" {
		machine, err := os.Hostname()
		if err != nil {
			return "", usageError(c, "give --name: %v", err)
		}
		name = notInAName.ReplaceAllString(machine, "-")
	}
	if kind := c.String("kind"); kind != "" {
		name += "-" + kind
	}
	if !api.ValidName(name) {
		return "", usageError(c, "give --name: %q is longer than %d bytes", name, api.MaxName)
	}
	return name, nil
}
