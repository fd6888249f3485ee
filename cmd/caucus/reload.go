package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/keys"
	"github.com/caucus/caucus/registry/node"
)

func watchFlag() cli.Flag {
	return &cli.BoolFlag{Name: "watch", Usage: "reload when a file changes, as on SIGHUP", EnvVars: []string{"CAUCUS_WATCH"}, DisableDefaultText: true}
}

// awaitReloads gives a value for each SIGHUP and, with --watch, for each change
// to the config or the keys. Call it before they are first read, so as to miss none.
func awaitReloads(c *cli.Context, config string) (_ <-chan os.Signal, stop func()) {
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	ctx, cancel := context.WithCancel(c.Context)
	if c.Bool("watch") {
		paths := []string{config, c.String("tls-cert"), c.String("tls-key")}
		if folder := c.String("keys"); folder != "" {
			paths = append(paths, folder, keys.Folder(folder).Node(), keys.Folder(folder).Gateway())
		}
		node.Watch(ctx, paths, reloads)
	}
	return reloads, func() { cancel(); signal.Stop(reloads) }
}

// onEach reloads for each signal, until ctx ends.
func onEach(ctx context.Context, reloads <-chan os.Signal, reload func()) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-reloads:
			reload()
		}
	}
}
