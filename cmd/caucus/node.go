package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/broker"
	"github.com/caucus/caucus/registry/dashboard"
	"github.com/caucus/caucus/registry/service"
)

// A node is a registry with its NATS connection and its web server, as serve and demo run it.
type node struct {
	config  *registry.Config
	options service.Options
	broker  *broker.Options // nil to use the server at url
	url     string
	web     net.Listener // nil for none

	service *service.Service
}

// run serves until ctx ends or, if it returns first, until whenReady does.
func (n *node) run(ctx context.Context, c *cli.Context, whenReady func(context.Context) error) error {
	log := n.options.Log
	options := []nats.Option{
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("disconnected from NATS", "error", err)
			}
		}),
		nats.ReconnectHandler(func(conn *nats.Conn) { log.Info("reconnected to NATS", "url", conn.ConnectedUrlRedacted()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Error("NATS", "error", err) }),
	}
	if n.broker != nil {
		b, err := broker.Start(ctx, *n.broker)
		if err != nil {
			return err
		}
		defer b.Close()
		// Left to itself, the connection would fail over to the cluster's other nodes.
		n.url, options = b.URL(), append(options, b.InProcess(), nats.IgnoreDiscoveredServers())
	}
	conn, err := dial(c, n.url, options...)
	if err != nil {
		return err
	}
	defer conn.Close() // which flushes the last replies
	if n.service, err = service.New(conn, n.config, n.options); err != nil {
		return err
	}

	// The service outlasts whenReady, which may have tickets to cancel.
	group, failed := errgroup.WithContext(context.WithoutCancel(ctx))
	serving, stop := context.WithCancel(failed)
	group.Go(func() error { return n.service.Run(serving) })
	if n.web != nil {
		routes, board := n.service.Handler(), dashboard.New(n.service)
		routes.Handle("GET /", board)
		group.Go(func() error { board.Run(serving); return nil })
		defer serveWeb(n.web, routes, log).Close()
	}
	group.Go(func() error {
		defer stop()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		context.AfterFunc(failed, cancel)
		if n.service.AwaitReady(ctx) != nil {
			return nil // told to stop, or the service's own error says why
		}
		return whenReady(ctx)
	})
	return group.Wait()
}

func serveWeb(listener net.Listener, handler http.Handler, log *slog.Logger) *http.Server {
	server := &http.Server{Handler: handler, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, MaxHeaderBytes: 16 << 10}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the web server stopped", "error", err)
		}
	}()
	return server
}

const defaultHTTP = "127.0.0.1:4280"

func httpFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "http", Usage: "serve the dashboard, health and metrics on `HOST:PORT`; \"\" for none", EnvVars: []string{"CAUCUS_HTTP"},
		Value: defaultHTTP, DefaultText: defaultHTTP + ", or a free port if that is taken",
	}
}

func listenWeb(c *cli.Context) (net.Listener, error) {
	if c.String("http") == "" {
		return nil, nil
	}
	listener, err := net.Listen("tcp", c.String("http"))
	if err != nil && !c.IsSet("http") {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	return listener, nil
}
