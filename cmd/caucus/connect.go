package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

const requestTimeout = 5 * time.Second

// connectFlags are for every command that talks to a running registry.
func connectFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "nats", Value: nats.DefaultURL, Usage: "the NATS server's `URL`, or several with commas", EnvVars: []string{"CAUCUS_NATS", "NATS_URL"}},
	}
}

// dial connects to NATS. Once it has, the connection is restored however long it is down.
func dial(c *cli.Context, servers string, options ...nats.Option) (*nats.Conn, error) {
	defaults := []nats.Option{
		nats.Name(c.Command.HelpName),
		nats.MaxReconnects(-1), nats.ReconnectWait(100 * time.Millisecond), nats.ReconnectBufSize(-1),
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(5 * time.Second),
	}
	conn, err := nats.Connect(servers, append(defaults, options...)...)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", redacted(servers), err)
	}
	return conn, nil
}

// redacted drops any credentials from a list of URLs.
func redacted(servers string) string {
	list := strings.Split(servers, ",")
	for i, server := range list {
		if u, err := url.Parse(server); err == nil && u.User != nil {
			u.User = nil
			list[i] = u.String()
		}
	}
	return strings.Join(list, ",")
}

// withClient makes an action that has a client.
func withClient(act func(*cli.Context, *client.Client) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		conn, err := dial(c, c.String("nats"))
		if errors.Is(err, nats.ErrNoServers) {
			return fmt.Errorf("%w\nstart one with 'caucus serve', or name one with --nats", err)
		} else if err != nil {
			return err
		}
		defer conn.Close()
		registry, err := client.New(conn)
		if err != nil {
			return err
		}
		defer registry.Close()

		err = act(c, registry)
		if refusal, ok := errors.AsType[*api.Error](err); ok && c.Bool("json") {
			return errors.Join(err, printJSON(c, api.Refusal{Error: refusal}))
		}
		if errors.Is(err, client.ErrNoRegistry) {
			return fmt.Errorf("NATS is up at %s, but %w", conn.ConnectedUrlRedacted(), err)
		}
		return err
	}
}

// once makes one request, and repeats it for long enough to ride out a failover.
func once[Reply any](c *cli.Context, request func(context.Context) (Reply, error)) (Reply, error) {
	for deadline := time.Now().Add(requestTimeout / 2); ; time.Sleep(100 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(c.Context, requestTimeout)
		reply, err := request(ctx)
		cancel()
		if !errors.Is(err, api.ErrBusy) && !errors.Is(err, nats.ErrNoResponders) || time.Now().After(deadline) {
			return reply, err
		}
	}
}
