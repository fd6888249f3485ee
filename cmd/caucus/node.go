package main

import (
	"context"
	"net"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/broker"
	"github.com/caucus/caucus/registry/gate"
	"github.com/caucus/caucus/registry/keys"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/service"
)

// A node is a registry with its NATS connection and its web server, as serve and demo run it.
type node struct {
	config  *model.Config // nil for a gateway
	options service.Options
	broker  *broker.Options // nil to use the server at url
	url     string
	web     net.Listener // nil for none
	api     *apiServer   // nil for none
	keys    *keys.Node   // nil to ask nobody who they are

	webSocket string // its URL
	gate      *gate.Gate
	service   *service.Service
}

// run serves until ctx ends or, if it returns first, until whenReady does.
func (n *node) run(ctx context.Context, c *cli.Context, whenReady func(context.Context) error) error {
	var embedded *broker.Broker
	if n.broker != nil {
		b, err := broker.Start(ctx, *n.broker)
		if err != nil {
			return err
		}
		defer b.Close()
		n.options.Node = b
		embedded, n.url = b, b.URL()
		if n.broker.WebSocket != "" {
			n.webSocket = b.WebSocketURL()
		}
	}
	conn, err := n.connect(c, embedded)
	if err != nil {
		return err
	}
	defer conn.Close() // which flushes the last replies
	// NATS queues all of a connection's messages together, so requests have their own, and players another.
	// Not so on someone else's cluster, where one could be lost while the leader still wrote by another.
	requests, players := conn, conn
	if embedded != nil {
		// The pipe keeps up with a flood better than a socket does when every core is busy.
		if requests, err = n.connect(c, embedded, embedded.InProcess()); err != nil {
			return err
		}
		defer requests.Close()
	}
	if embedded != nil && n.keys != nil {
		if players, err = n.connect(c, embedded); err != nil {
			return err
		}
		defer players.Close()
	}
	if err := n.openGate(players); err != nil {
		return err
	}
	n.options.Requests, n.options.Gate = requests, n.gate
	if n.service, err = service.New(conn, n.config, n.options); err != nil {
		return err
	}

	if n.api != nil {
		// On a connection of its own, so that its traffic never holds up the journal's.
		apiConn, err := n.connect(c, embedded)
		if err != nil {
			return err
		}
		defer apiConn.Close()
		rest := whenReady
		whenReady = func(ctx context.Context) error { return n.api.serveWhile(ctx, apiConn, rest) }
	}

	// The service outlasts whenReady, which may have tickets to cancel.
	group, failed := errgroup.WithContext(context.WithoutCancel(ctx))
	serving, stop := context.WithCancel(failed)
	group.Go(func() error { return n.service.Run(serving) })
	if n.web != nil {
		group.Go(func() error { n.runWeb(serving, c.Bool("insecure")); return nil })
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

// connect logs in as the registry: to the embedded server, if b is one.
func (n *node) connect(c *cli.Context, b *broker.Broker, more ...nats.Option) (*nats.Conn, error) {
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
	url := n.url
	if b != nil {
		// Left to itself, the connection would fail over to the cluster's other nodes.
		options = append(options, nats.IgnoreDiscoveredServers(), b.Own())
	}
	switch {
	case n.keys == nil && b == nil:
		options = append(options, credentials(c))
	case n.keys == nil: // a socket is quicker than the in-process pipe, which has no buffer
	case b != nil:
		url = strings.Replace(url, "tls://", "nats://", 1) // there is no wire to protect
		options = append(options, n.keys.Login(), b.InProcess())
	default:
		options = append(options, n.keys.Login(), n.keys.Roots(), access.Files("", c.String("ca")))
	}
	return dialAs(c, url, append(options, more...)...)
}

func (n *node) openGate(conn *nats.Conn) (err error) {
	if n.keys == nil {
		return nil
	}
	options := gate.Options{Trust: n.keys.Trust(), Issuer: n.keys.Issuer, Account: broker.Account, LoginsOnly: n.config == nil, Log: n.options.Log}
	if n.broker == nil {
		options.Account = broker.ExternalAccount
	}
	n.gate, err = gate.Open(conn, options)
	return err
}
