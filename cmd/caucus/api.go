package main

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/gateway"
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
