package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/broker"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/service"
)

const minConnections = 8

// needEmbedded names the flags that would mislead if they were ignored.
var needEmbedded = []string{"listen", "websocket", "leafnodes", "advertise", "max-connections", "cluster", "routes", "fsync"}

// embeddedFlags mean nothing with --nats.
func embeddedFlags() []cli.Flag {
	const category = "The embedded NATS server:"
	return []cli.Flag{
		&cli.StringFlag{Category: category, Name: "listen", Value: "127.0.0.1:4222", Usage: "accept clients on `HOST:PORT`", EnvVars: []string{"CAUCUS_LISTEN"}},
		&cli.StringFlag{Category: category, Name: "websocket", Usage: "accept clients by WebSocket on `HOST:PORT`", EnvVars: []string{"CAUCUS_WEBSOCKET"}},
		&cli.StringFlag{Category: category, Name: "leafnodes", Usage: "accept NATS leaf nodes on `HOST:PORT`", EnvVars: []string{"CAUCUS_LEAFNODES"}},
		&cli.StringFlag{Category: category, Name: "advertise", Usage: "tell a cluster's clients to find this node at `HOST[:PORT]`, or with none tell them nothing", DefaultText: "its own addresses", EnvVars: []string{"CAUCUS_ADVERTISE"}},
		&cli.IntFlag{Category: category, Name: "max-connections", Value: broker.DefaultConnections, Usage: "take at most `N` NATS and WebSocket clients", EnvVars: []string{"CAUCUS_MAX_CONNECTIONS"}},
		&cli.StringFlag{Category: category, Name: "data", Value: "caucus-data", Usage: "keep the journal in `DIR`", EnvVars: []string{"CAUCUS_DATA"}},
		&cli.BoolFlag{Category: category, Name: "fsync", Usage: "flush each write to the disk, to survive a power cut", EnvVars: []string{"CAUCUS_FSYNC"}, DisableDefaultText: true},
		&cli.StringFlag{Category: category, Name: "cluster", Usage: "accept the cluster's other nodes on `HOST:PORT`", EnvVars: []string{"CAUCUS_CLUSTER"}},
		&cli.StringSliceFlag{Category: category, Name: "routes", Usage: "every node's --cluster address, as `HOST:PORT,...`", EnvVars: []string{"CAUCUS_ROUTES"}},
	}
}

func serveCommand() *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "Run the registry",
		Description: `It runs on an embedded NATS server, unless --nats names one. Any further process
on the same NATS is a standby. SIGHUP reloads the config and keys; SIGTERM hands over and exits.

Examples:
  caucus serve
  caucus serve --api 127.0.0.1:4200
  caucus serve --keys caucus-keys/node --listen :4222
  caucus serve --config caucus.toml --nats nats://127.0.0.1:4222
  caucus serve --name a --data a --cluster 127.0.0.1:6221 \
      --routes 127.0.0.1:6221,127.0.0.1:6222,127.0.0.1:6223`,
		Flags: slices.Concat([]cli.Flag{
			configFlag(), watchFlag(), httpFlag(),
			&cli.StringFlag{Name: "nats", Usage: "use the NATS server at `URL`, which must have JetStream"},
			&cli.StringFlag{Name: "name", Usage: "this node's `NAME`, unique in a cluster", DefaultText: "the host's", EnvVars: []string{"CAUCUS_NAME"}},
			&cli.StringSliceFlag{Name: "shard", Usage: "serve only the shard with this `NAME`", EnvVars: []string{"CAUCUS_SHARD"}},
			&cli.IntFlag{Name: "replicas", Usage: "keep `N` copies of new streams", DefaultText: "3 on a cluster, or else 1", EnvVars: []string{"CAUCUS_REPLICAS"}},
			&cli.StringFlag{Name: "region", Usage: "be the regional fallback of one `DATACENTER`", EnvVars: []string{"CAUCUS_REGION"}},
		}, recordFlags(), credentialFlags(), logFlags(), embeddedFlags(), apiFlags(""), securityFlags()),
		Action: serve,
	}
}

func serve(c *cli.Context) error {
	path := configPath(c)
	reloads, stop := awaitReloads(c, path)
	defer stop()

	n, err := newNode(c)
	if err != nil {
		return err
	}
	if n.config, n.options.Centre, err = servedConfig(c, path); err != nil {
		return err
	}
	if n.web, err = listenWeb(c); err != nil {
		return err
	}
	if n.api, err = listenAPI(c, n); err != nil {
		return err
	}
	stopRecording, err := record(c, &n.options)
	if err != nil {
		return err
	}
	defer stopRecording()
	go paceCollector(c.Context)
	return n.run(c.Context, c, func(ctx context.Context) error {
		n.greet(c.App.Writer, path)
		for {
			select {
			case <-ctx.Done():
				return nil
			case <-reloads:
				n.reloadKeys()
				n.reload(c, path)
			}
		}
	})
}

func newNode(c *cli.Context) (*node, error) {
	log, err := newLogger(c)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // a name is a nicety
	n := &node{url: c.String("nats"), options: service.Options{
		Name: cmp.Or(c.String("name"), host), Shards: c.StringSlice("shard"), Replicas: c.Int("replicas"), Log: log,
	}}
	if n.keys, err = nodeKeys(c); err != nil {
		return nil, err
	}
	clustered := c.String("cluster") != ""
	misplaced := slices.IndexFunc(needEmbedded, func(flag string) bool {
		return c.IsSet(flag) && !slices.Contains([]string{"", "[]", "false"}, c.String(flag))
	})
	switch {
	case n.options.Replicas < 0 || n.options.Replicas > 5:
		return nil, usageError(c, "--replicas must be from 1 to 5")
	case n.url != "" && misplaced >= 0:
		return nil, usageError(c, "--%s is for the embedded server, which --nats replaces", needEmbedded[misplaced])
	case n.url != "":
		return n, nil
	case c.Int("max-connections") < minConnections:
		return nil, usageError(c, "--max-connections must be at least %d, as the registry takes some itself", minConnections)
	case c.IsSet("origin") && c.String("websocket") == "" && c.String("api") == "":
		return nil, usageError(c, "--origin needs --websocket or --api")
	case clustered != c.IsSet("routes"):
		return nil, usageError(c, "--cluster and --routes go together")
	case !clustered && n.options.Replicas > 1:
		return nil, usageError(c, "--replicas needs a cluster")
	case clustered && !c.IsSet("name"):
		return nil, usageError(c, "a node of a cluster needs a --name of its own, which it must keep")
	}
	n.options.Alone = !clustered
	n.broker = &broker.Options{
		Listen: c.String("listen"), Data: c.String("data"), Sync: c.Bool("fsync"),
		Advertise: c.String("advertise"), MaxConnections: c.Int("max-connections"), LeafNodes: c.String("leafnodes"), Domain: c.String("js-domain"),
		Name: c.String("name"), Cluster: c.String("cluster"), Routes: c.StringSlice("routes"),
		WebSocket: c.String("websocket"), Origins: c.StringSlice("origin"), Keys: n.keys, Log: log,
	}
	return n, nil
}

// servedConfig also returns the centre's shards, for a regional fallback.
func servedConfig(c *cli.Context, path string) (_ *model.Config, centre []string, _ error) {
	whole, err := loadConfig(path)
	if err != nil || c.String("region") == "" {
		return whole, nil, err
	}
	regional, err := config.Region(whole, c.String("region"))
	return regional, whole.Shards(), err
}

func (n *node) reload(c *cli.Context, path string) {
	loaded, centre, err := servedConfig(c, path)
	if err == nil && !slices.Equal(centre, n.options.Centre) {
		err = errors.New("changing the centre's shards needs a restart")
	}
	if err == nil {
		err = n.service.Reload(loaded)
	}
	if err != nil {
		n.options.Log.Error("the new config is refused, and the old one stays", "error", err)
	} else {
		n.options.Log.Info("reloaded the config", "has", describe(loaded))
	}
}

func (n *node) reloadKeys() {
	if n.keys == nil {
		return
	}
	if err := n.keys.Reload(); err != nil {
		n.options.Log.Error("the new keys are refused, and the old ones stay", "error", err)
		return
	}
	if n.gate != nil {
		n.gate.Retrust(n.keys.Trust())
	}
	if n.api != nil {
		n.api.gateway.Retrust(n.keys.Trust())
	}
	n.options.Log.Info("reloaded the keys", "revoked", len(n.keys.Trust().Revoked))
}

func (n *node) greet(w io.Writer, path string) {
	url, elsewhere := redacted(n.url), ""
	if url != nats.DefaultURL {
		elsewhere = " --nats " + url
	}
	fmt.Fprintf(w, "Caucus is serving %s (%s) on %s\n", cmp.Or(path, "its built-in config"), describe(n.config), url)
	if n.web != nil {
		fmt.Fprintf(w, "The dashboard is at %s (with /healthz, /readyz and /metrics)\n", n.webURL())
	}
	if n.api != nil {
		fmt.Fprintf(w, "The HTTP API is at %s\n", n.api.url())
	}
	if n.webSocket != "" {
		fmt.Fprintf(w, "WebSocket clients connect to %s\n", n.webSocket)
	}
	if n.keys != nil {
		fmt.Fprintf(w, "\nEveryone needs a token. Try, in another terminal:\n  caucus status%s --ca caucus-keys/ca.pem --creds operator.jwt\n", elsewhere)
		return
	}
	fmt.Fprintln(w, "\nTry, in another terminal:")
	if path == "" && len(n.config.Datacenters) > 1 {
		fmt.Fprintf(w, "  caucus register%s --queue duel --player ada --ping oregon=31,salt-lake=18 &\n", elsewhere)
		fmt.Fprintf(w, "  caucus register%s --queue duel --player bo --ping oregon=12,salt-lake=45\n", elsewhere)
	} else {
		queue, skill := n.config.Queues[0], ""
		if queue.Rules.Lineup.Skill != nil && !queue.Ratings {
			skill = " --skill 1500"
		}
		fmt.Fprintf(w, "  caucus register%s --queue %s --player ada --ping %s=30%s\n", elsewhere, queue.Name, n.config.Datacenters[0].Name, skill)
	}
	fmt.Fprintf(w, "  caucus status%s\n", elsewhere)
}
