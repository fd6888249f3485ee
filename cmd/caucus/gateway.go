package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/internal/gateway"
	"github.com/caucus/caucus/registry/service"
)

const defaultAPI = "127.0.0.1:4200"

// apiFlags have --api default to an address, or to none.
func apiFlags(address string) []cli.Flag {
	const category = "The HTTP API:"
	return []cli.Flag{
		&cli.StringFlag{Category: category, Name: "api", Value: address, Usage: "take requests over HTTP on `HOST:PORT`", EnvVars: []string{"CAUCUS_API"}},
		&cli.IntFlag{Category: category, Name: "api-connections", Value: gateway.DefaultConnections, Usage: "keep at most `N` connections open", EnvVars: []string{"CAUCUS_API_CONNECTIONS"}},
		&cli.StringSliceFlag{Category: category, Name: "origin", Usage: "let pages from this `URL` use the API or WebSocket, or * for any", DefaultText: "none", EnvVars: []string{"CAUCUS_ORIGINS"}},
	}
}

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

// An apiServer is a node's HTTP API.
type apiServer struct {
	listener net.Listener
	options  gateway.Options
	gateway  *gateway.Gateway // nil until it serves
}

// listenAPI returns nil without --api.
func listenAPI(c *cli.Context, n *node) (*apiServer, error) {
	if c.String("api") == "" {
		return nil, nil
	}
	origins, err := gateway.ParseOrigins(c.StringSlice("origin"))
	if err != nil {
		return nil, usageError(c, "--origin: %v", err)
	}
	s := &apiServer{options: gateway.Options{Origins: origins, Connections: c.Int("api-connections"), Log: n.options.Log}}
	if s.options.Connections < 1 {
		return nil, usageError(c, "--api-connections must be at least 1")
	}
	if n.keys != nil {
		s.options.Trust, s.options.TLS = new(n.keys.Trust()), n.keys.PublicTLS()
	}
	if s.listener, err = net.Listen("tcp", c.String("api")); err != nil {
		return nil, fmt.Errorf("--api: %w", err)
	}
	return s, nil
}

// serveWhile serves for as long as run runs. Its context ends if the server fails.
func (s *apiServer) serveWhile(ctx context.Context, conn *nats.Conn, run func(context.Context) error) (err error) {
	if s.gateway, err = gateway.New(conn, s.options); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		served <- s.gateway.Serve(ctx, s.listener)
		stop()
	}()
	err = run(ctx)
	stop()
	return errors.Join(err, <-served)
}

func (s *apiServer) url() string {
	if s.options.TLS != nil {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}
