// Package node is the one wiring of a Caucus process, for serve, gateway, demo and the tests: a
// NATS server or a connection to one, a registry, its gate, its HTTP API and its web page.
package node

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/caucus/caucus/registry/broker"
	"github.com/caucus/caucus/registry/gate"
	"github.com/caucus/caucus/registry/gateway"
	"github.com/caucus/caucus/registry/keys"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/service"
	"github.com/caucus/caucus/registry/trace"
)

// Options say which parts a node has.
type Options struct {
	// Config is what its registry serves. Without one the node is only a gateway.
	Config  *model.Config
	Service service.Options // the node fills in the log, and the parts that it wires

	// Broker is the NATS server that it runs. Without one it uses the server at URL, with the options in Dial.
	Broker *broker.Options
	URL    string
	Dial   []nats.Option

	Keys *keys.Node // nil to ask nobody who they are
	// Leaf has a gateway check the tokens of those who connect to its NATS server, which is a leaf node.
	Leaf bool

	API     net.Listener // nil for none
	Gateway gateway.Options

	Web net.Listener // nil for none. A gateway serves only its metrics there
	// AnyHost serves an unsecured web page under any name, and not only as localhost.
	AnyHost bool

	Record      string // the path of a trace, or empty for none
	RecordBytes int64

	Log *slog.Logger
}

// A Node is what [Run] has started.
type Node struct {
	Options
	Registry *service.Service // nil for a gateway
	Verifier *gate.Verifier   // nil without keys

	server  *broker.Broker // nil if it has none
	conn    *nats.Conn     // its first
	gate    *gate.Gate
	gateway *gateway.Gateway
	closers []func()
}

// Run starts a node, and calls whenReady once it serves. It stops when that returns, which it
// must once its context ends: at the end of ctx, or when a part fails.
func Run(ctx context.Context, o Options, whenReady func(context.Context, *Node) error) error {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.Broker != nil && o.Broker.Joins() {
		if err := prepareToGrow(ctx, o); err != nil {
			return unlessStopped(ctx, err)
		}
	}
	n := &Node{Options: o}
	if o.Keys != nil {
		n.Verifier = gate.NewVerifier(o.Keys.Trust())
	}
	if o.Config != nil {
		n.takeLogins(o.Config)
	}
	defer n.close()
	if err := n.open(ctx); err != nil {
		return err
	}

	// The registry outlasts whenReady, which may have tickets to cancel.
	group, failed := errgroup.WithContext(context.WithoutCancel(ctx))
	serving, stopServing := context.WithCancel(failed)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(failed, stop)
	if n.Registry != nil {
		group.Go(func() error { return n.Registry.Run(serving) })
	}
	if n.Web != nil && n.Registry != nil {
		group.Go(func() error { n.serveWeb(serving); return nil })
	} else if n.Web != nil {
		group.Go(func() error { n.serveMetrics(serving); return nil })
	}
	if n.Verifier != nil {
		group.Go(func() error { n.refreshLogins(serving); return nil })
	}
	group.Go(func() error {
		defer stopServing()
		if err := n.grow(ctx); err != nil {
			return unlessStopped(ctx, err)
		}
		if n.Registry != nil && n.Registry.AwaitReady(ctx) != nil {
			return nil // told to stop, or the registry's own error says why
		}
		var api errgroup.Group
		if n.gateway != nil {
			api.Go(func() error { defer stop(); return n.gateway.Serve(ctx, n.API) })
		}
		err := whenReady(ctx, n)
		stop()
		return errors.Join(err, api.Wait())
	})
	return group.Wait()
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// open gives each kind of traffic a connection of its own, since NATS queues all of a connection's messages together.
func (n *Node) open(ctx context.Context) (err error) {
	if n.Broker != nil {
		if err := n.openBroker(ctx); err != nil {
			return err
		}
	}
	conn, err := n.connect()
	if err != nil {
		return err
	}
	n.conn = conn
	if n.Keys != nil && (n.Config != nil || n.Leaf) {
		if err := n.openGate(conn); err != nil {
			return err
		}
	}
	if n.Config != nil {
		if err := n.openRegistry(conn); err != nil {
			return err
		}
	}
	if n.API != nil {
		return n.openGateway(conn)
	}
	return nil
}

func (n *Node) openBroker(ctx context.Context) (err error) {
	options := *n.Broker
	options.Keys, options.Log = n.Keys, n.Log
	if n.server, err = broker.Start(ctx, options); err == nil {
		n.URL, n.closers = n.server.URL(), append(n.closers, n.server.Close)
	}
	return err
}

func (n *Node) openGate(conn *nats.Conn) (err error) {
	options := gate.Options{Verifier: n.Verifier, Issuer: n.Keys.Issuer, Account: broker.ExternalAccount, ConnectionsOnly: n.Config == nil, Log: n.Log}
	if n.server != nil {
		options.Account = broker.Account
		if conn, err = n.connect(); err != nil {
			return err
		}
	}
	n.gate, err = gate.Open(conn, options)
	return err
}

// openRegistry hears requests on the journal's own connection if the server is someone else's. There, one of two
// could be lost while the leader still wrote by the other.
func (n *Node) openRegistry(conn *nats.Conn) (err error) {
	options := n.Service
	options.Gate, options.Log = n.gate, n.Log
	if n.Keys != nil {
		options.ServerKey = n.Keys.ServerKey
	}
	if n.server != nil {
		options.Node, options.Alone = n.server, n.Broker.Cluster == ""
		if options.Requests, err = n.connect(); err != nil {
			return err
		}
	}
	if n.Record != "" {
		if options.Recorder, err = trace.Open(n.Record, n.RecordBytes, n.Log); err != nil {
			return err
		}
		var writing sync.WaitGroup
		writing.Go(options.Recorder.Run)
		n.closers = append(n.closers, writing.Wait, options.Recorder.Stop)
	}
	if n.Registry, err = service.New(conn, n.Config, options); err == nil && n.Verifier != nil {
		n.Verifier.Logins.Register(n.Registry.Metrics())
	}
	return err
}

func (n *Node) openGateway(conn *nats.Conn) (err error) {
	options := n.Gateway
	options.Log, options.Verifier = n.Log, n.Verifier
	if n.hasTLS(n.API) {
		options.TLS = n.Keys.PublicTLS()
	}
	if n.gate != nil {
		options.Refusals = n.gate.Refusals()
	}
	if n.Config != nil { // or else its keys may only relay, and a node's gate must check what it sends
		options.Gate = n.gate
		if conn, err = n.connect(); err != nil {
			return err
		}
	}
	if n.gateway, err = gateway.New(conn, options); err == nil && n.Registry != nil {
		n.gateway.Register(n.Registry.Metrics())
	}
	return err
}

// close undoes open, last things first. Closing a connection flushes its last replies.
func (n *Node) close() {
	for _, closer := range slices.Backward(n.closers) {
		closer()
	}
}

// ReloadKeys reads the keys again, if there are any. If they are refused it logs why, and the old ones stay.
func (n *Node) ReloadKeys() {
	if n.Keys == nil {
		return
	}
	if err := n.Keys.Reload(); err != nil {
		n.Log.Error("the new keys are refused, and the old ones stay", "error", err)
		return
	}
	n.Verifier.Retrust(n.Keys.Trust())
	n.Log.Info("reloaded the keys", "revoked", len(n.Keys.Trust().Revoked))
}

// WebSocketURL returns where browsers connect, or "".
func (n *Node) WebSocketURL() string {
	if n.server == nil || n.Broker.WebSocket == "" {
		return ""
	}
	return n.server.WebSocketURL()
}

// HTTPURL returns the address of the node's API or of its web page.
func (n *Node) HTTPURL(listener net.Listener) string {
	if n.hasTLS(listener) {
		return "https://" + listener.Addr().String()
	}
	return "http://" + listener.Addr().String()
}

func (n *Node) hasTLS(listener net.Listener) bool {
	return n.Keys != nil && (listener != n.API || len(n.Gateway.Proxies) == 0)
}
