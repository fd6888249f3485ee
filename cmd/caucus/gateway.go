package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/service"
)

func gatewayCommand() *cli.Command {
	return &cli.Command{
		Name:  "gateway",
		Usage: "Serve the HTTP API for a registry that runs elsewhere",
		Description: `A request to caucus.A.B is POST /v1/A/B. A gateway keeps no state, so run as many as
you like. For a secured registry it needs a node's --keys, which SIGHUP reloads.

Examples:
  caucus gateway
  caucus gateway --nats a.example.com,b.example.com --keys caucus-keys/node --api :443 \
      --origin https://play.example.com`,
		Flags: slices.Concat(connectFlags(), []cli.Flag{watchFlag()}, logFlags(), apiFlags(defaultAPI), securityFlags(), []cli.Flag{
			&cli.BoolFlag{Category: securityCategory, Name: "leaf", Usage: "--nats is a leaf node, so check the tokens of those who connect to it", EnvVars: []string{"CAUCUS_LEAF"}, DisableDefaultText: true},
		}),
		Action: runGateway,
	}
}

// runGateway runs a node that has no registry of its own.
func runGateway(c *cli.Context) error {
	reloads, stop := awaitReloads(c, "")
	defer stop()

	log, err := newLogger(c)
	if err != nil {
		return err
	}
	n := &node{url: c.String("nats"), options: service.Options{Log: log}}
	if n.keys, err = nodeKeys(c); err != nil {
		return err
	} else if c.Bool("leaf") && n.keys == nil {
		return usageError(c, "--leaf needs --keys; without them, a leaf node has no tokens to check")
	}
	if n.api, err = listenAPI(c, n); err != nil {
		return err
	} else if n.api == nil {
		return usageError(c, "--api needs an address")
	}
	conn, err := n.connect(c, nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	if c.Bool("leaf") {
		if err := n.openGate(conn); err != nil {
			return err
		}
	}
	return n.api.serveWhile(c.Context, conn, func(ctx context.Context) error {
		fmt.Fprintf(c.App.Writer, "The HTTP API is at %s, for the registry on %s\n", n.api.url(), redacted(n.url))
		for {
			select {
			case <-ctx.Done():
				return nil
			case <-reloads:
				n.reloadKeys()
			}
		}
	})
}
