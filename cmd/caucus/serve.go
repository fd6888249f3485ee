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

	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/broker"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/keys"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/node"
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
		&cli.BoolFlag{Category: category, Name: "fsync", Value: true, Usage: "flush each write to the disk before acknowledging it; with --fsync=false a power cut loses the latest", EnvVars: []string{"CAUCUS_FSYNC"}},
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

Up to four of --max-connections are the registry's own. A client past it is refused, and
tries another node.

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
			&cli.StringFlag{Name: "record", Usage: "append the traffic to the trace `FILE`, for replay", EnvVars: []string{"CAUCUS_RECORD"}},
			&cli.Int64Flag{Name: "record-megabytes", Value: 1024, Usage: "move the trace to FILE.1 before it passes `N` MiB", EnvVars: []string{"CAUCUS_RECORD_MEGABYTES"}},
		}, credentialFlags(), logFlags(), embeddedFlags(), apiFlags(""), securityFlags()),
		Action: serve,
	}
}

func serve(c *cli.Context) error {
	path := configPath(c)
	reloads, stop := awaitReloads(c, path)
	defer stop()

	o, err := nodeOptions(c, keys.ReadNode)
	if err != nil {
		return err
	}
	if err := readServeFlags(c, &o); err != nil {
		return err
	}
	if o.Config, o.Service.Centre, err = servedConfig(c, path); err != nil {
		return err
	}
	if o.Web, err = listenWeb(c); err != nil {
		return err
	}
	if err := listenAPI(c, &o); err != nil {
		return err
	}
	node.AddThread()
	go node.PaceCollector(c.Context)
	return withAdvice(c, node.Run(c.Context, o, func(ctx context.Context, n *node.Node) error {
		greet(c.App.Writer, n, path)
		return onEach(ctx, reloads, func() {
			n.ReloadKeys()
			reloadConfig(c, n, path)
		})
	}))
}

// nodeOptions reads the flags that serve and gateway share.
func nodeOptions(c *cli.Context, read keyReader) (o node.Options, err error) {
	if o.Log, err = newLogger(c); err != nil {
		return o, err
	}
	if o.Keys, err = nodeKeys(c, read); err != nil {
		return o, err
	}
	if o.Gateway, err = gatewayOptions(c); err != nil {
		return o, err
	}
	if o.URL, o.AnyHost = c.String("nats"), c.Bool("insecure"); o.URL == "" {
		return o, nil
	}
	login := credentials(c)
	if o.Keys != nil {
		login = access.Files("", c.String("ca"))
	}
	o.Dial = []nats.Option{login, nats.Name(c.Command.HelpName), access.Domain(c.String("js-domain"))}
	return o, nil
}

func readServeFlags(c *cli.Context, o *node.Options) error {
	const mostMegabytes = 1 << 20
	host, _ := os.Hostname() // a name is a nicety
	o.Service = service.Options{Name: cmp.Or(c.String("name"), host), Shards: c.StringSlice("shard"), Replicas: c.Int("replicas")}
	megabytes := c.Int64("record-megabytes")
	o.Record, o.RecordBytes = c.String("record"), megabytes<<20

	clustered := c.String("cluster") != ""
	misplaced := slices.IndexFunc(needEmbedded, func(flag string) bool {
		return c.IsSet(flag) && !slices.Contains([]string{"", "[]", "false"}, c.String(flag))
	})
	switch {
	case megabytes < 1 || megabytes > mostMegabytes:
		return usageError(c, "--record-megabytes must be from 1 to %d", mostMegabytes)
	case o.Service.Replicas < 0 || o.Service.Replicas > 5:
		return usageError(c, "--replicas must be from 1 to 5")
	case o.URL != "" && misplaced >= 0:
		return usageError(c, "--%s is for the embedded server, which --nats replaces", needEmbedded[misplaced])
	case o.URL != "":
		return nil
	case c.Int("max-connections") < minConnections:
		return usageError(c, "--max-connections must be at least %d, as the registry takes some itself", minConnections)
	case c.IsSet("origin") && c.String("websocket") == "" && c.String("api") == "":
		return usageError(c, "--origin needs --websocket or --api")
	case clustered != c.IsSet("routes"):
		return usageError(c, "--cluster and --routes go together")
	case !clustered && o.Service.Replicas > 1:
		return usageError(c, "--replicas needs a cluster")
	case clustered && !c.IsSet("name"):
		return usageError(c, "a node of a cluster needs a --name of its own, which it must keep")
	}
	if !c.Bool("fsync") {
		o.Log.Warn("--fsync=false: writes are acknowledged before they are flushed, so a power cut loses the latest")
	}
	o.Broker = &broker.Options{
		Listen: c.String("listen"), Data: c.String("data"), NoFlush: !c.Bool("fsync"),
		Advertise: c.String("advertise"), MaxConnections: c.Int("max-connections"), LeafNodes: c.String("leafnodes"), Domain: c.String("js-domain"),
		Name: c.String("name"), Cluster: c.String("cluster"), Routes: c.StringSlice("routes"),
		WebSocket: c.String("websocket"), Origins: o.Gateway.Origins,
	}
	return nil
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

func reloadConfig(c *cli.Context, n *node.Node, path string) {
	loaded, centre, err := servedConfig(c, path)
	if err == nil && !slices.Equal(centre, n.Service.Centre) {
		err = errors.New("changing the centre's shards needs a restart")
	}
	if err == nil {
		err = n.Reload(loaded)
	}
	if err != nil {
		n.Log.Error("the new config is refused, and the old one stays", "error", err)
	} else {
		n.Log.Info("reloaded the config", "has", describe(loaded))
	}
}

func greet(w io.Writer, n *node.Node, path string) {
	url, elsewhere := node.Redacted(n.URL), ""
	if url != nats.DefaultURL {
		elsewhere = " --nats " + url
	}
	fmt.Fprintf(w, "Caucus is serving %s (%s) on %s\n", cmp.Or(path, "its built-in config"), describe(n.Config), url)
	if n.Web != nil {
		fmt.Fprintf(w, "The dashboard is at %s (with /healthz, /readyz and /metrics)\n", n.HTTPURL(n.Web))
	}
	if n.API != nil {
		fmt.Fprintf(w, "The HTTP API is at %s\n", n.HTTPURL(n.API))
	}
	if n.WebSocketURL() != "" {
		fmt.Fprintf(w, "WebSocket clients connect to %s\n", n.WebSocketURL())
	}
	if n.Keys != nil {
		fmt.Fprintf(w, "\nEveryone needs a token. Try, in another terminal:\n  caucus status%s --ca caucus-keys/ca.pem --creds operator.jwt\n", elsewhere)
		return
	}
	fmt.Fprintln(w, "\nTry, in another terminal:")
	if path == "" && len(n.Config.Datacenters) > 1 {
		fmt.Fprintf(w, "  caucus register%s --queue duel --player ada --ping oregon=31,salt-lake=18 &\n", elsewhere)
		fmt.Fprintf(w, "  caucus register%s --queue duel --player bo --ping oregon=12,salt-lake=45\n", elsewhere)
	} else {
		queue, skill := n.Config.Queues[0], ""
		if queue.Rules.Lineup.Skill() != nil && !queue.Ratings {
			skill = " --skill 1500"
		}
		fmt.Fprintf(w, "  caucus register%s --queue %s --player ada --ping %s=30%s\n", elsewhere, queue.Name, n.Config.Datacenters[0].Name, skill)
	}
	fmt.Fprintf(w, "  caucus status%s\n", elsewhere)
}
