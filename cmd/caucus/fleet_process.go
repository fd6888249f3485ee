package main

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/fleet/process"
)

func processFleetCommand() *cli.Command {
	return &cli.Command{
		Name:      "process",
		Usage:     "Run each server as a process on this host",
		ArgsUsage: "-- COMMAND [ARGUMENT...]",
		Description: `In the command, {port}, {version} and {kind} are replaced. A server creates the file
$CAUCUS_READY_FILE once it listens on $CAUCUS_PORT, waits for $CAUCUS_ROSTER_FILE,
plays its match, and exits. Matches outlive the manager; the next takes them over.

Examples:
  caucus fleet process --datacenter oregon -- ./example-server
  caucus fleet process --datacenter oregon --host oregon.example.com \
      --version 1.4.2 --version 1.5.0 -- '/opt/game/{version}/server' -port '{port}'`,
		Flags: fleetFlags(versionsFlag(),
			&cli.StringFlag{Name: "version-file", Usage: "in place of --version, a `FILE` with one on each line, which may change while it runs", EnvVars: []string{"CAUCUS_FLEET_VERSION_FILE"}},
			&cli.StringFlag{Name: "host", Value: "127.0.0.1", Usage: "the `HOST` that players are sent to", EnvVars: []string{"CAUCUS_FLEET_HOST"}},
			&cli.StringFlag{Name: "ports", Value: "7000-7099", Usage: "a `RANGE` with one port for each server", EnvVars: []string{"CAUCUS_FLEET_PORTS"}},
			&cli.StringFlag{Name: "dir", Usage: "keep the servers' state and logs in `DIR`", DefaultText: "caucus-fleet/DATACENTER", EnvVars: []string{"CAUCUS_FLEET_DIR"}},
			&cli.DurationFlag{Name: "boot-timeout", Value: 5 * time.Minute, Usage: "replace a server that is not ready after this `TIME`"},
			&cli.DurationFlag{Name: "heartbeat", Usage: "replace a spare server whose ready file is untouched for this `TIME`", DefaultText: "never"},
			&cli.BoolFlag{Name: "keep-spares", Usage: "on exit, leave idle servers running for the next manager", DisableDefaultText: true},
		),
		Action: withManager(openProcesses),
	}
}

func openProcesses(c *cli.Context, log *slog.Logger) (manager.Provider, func(context.Context) error, error) {
	if c.NArg() == 0 {
		return nil, nil, usageError(c, "give the game server's command after --, as in: -- ./example-server")
	}
	ports, err := process.ParsePorts(c.String("ports"))
	if err != nil {
		return nil, nil, usageError(c, "--ports: %v", err)
	}
	file, versions := c.String("version-file"), readVersions(c)
	if file != "" {
		if c.IsSet("version") {
			return nil, nil, usageError(c, "give --version or --version-file, not both")
		}
		if versions, err = process.ReadVersions(file); err != nil {
			return nil, nil, err
		}
	}
	provider, err := process.Open(process.Config{
		Datacenter:  c.String("datacenter"),
		Kind:        strings.ToLower(c.String("kind")),
		Versions:    versions,
		Command:     c.Args().Slice(),
		Env:         connectEnv(c),
		Host:        c.String("host"),
		Ports:       ports,
		Dir:         cmp.Or(c.String("dir"), filepath.Join("caucus-fleet", strings.ToLower(c.String("datacenter")))),
		BootTimeout: c.Duration("boot-timeout"),
		Heartbeat:   c.Duration("heartbeat"),
		KeepSpares:  c.Bool("keep-spares"),
		Log:         log,
	})
	if err != nil {
		return nil, nil, err
	}
	return provider, func(ctx context.Context) error {
		if file != "" {
			go provider.FollowVersions(ctx, file, versions, log)
		}
		provider.Run(ctx)
		return nil
	}, nil
}
