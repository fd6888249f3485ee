package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/caucus/caucus/bench/world"
	"github.com/caucus/caucus/fleet"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/fleet/simulated"
	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/broker"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/service"
)

// The demo's servers live fast, so that there is scaling to see.
const (
	demoVersion     = "1"
	demoBoot        = 2 * time.Second
	demoMatchLength = 8 * time.Second
	maxDemoRate     = 2000
)

func demoCommand() *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "Watch Caucus match a made-up world of players",
		Description: `It runs the real registry, fleet managers and clients over a real NATS server on
loopback. Only the players and the game servers are simulated. It keeps nothing.

Examples:
  caucus demo
  caucus demo --rate 2 --duration 3m     a quiet night, when datacenters are eliminated
  caucus demo --show drop-in             players join servers that are already running
  caucus demo --show open-world          players are moved between servers as they roam`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "show", Value: "match", Usage: "the `MODE` to show: match, drop-in or open-world"},
			&cli.Float64Flag{Name: "rate", Usage: "`PLAYERS` who arrive each second", DefaultText: "25, or a few in the other modes"},
			&cli.DurationFlag{Name: "duration", Value: 20 * time.Second, Usage: "stop after this `TIME`; 0 runs until Ctrl-C"},
			&cli.Uint64Flag{Name: "seed", Value: 1, Usage: "the `NUMBER` that picks the players"},
			httpFlag(), insecureFlag(), jsonFlag(),
		},
		Action: runDemo,
	}
}

type demo struct {
	*cli.Context
	node   *node
	conn   *nats.Conn
	client *client.Client
	output sync.Mutex
	script
}

// A script is what differs between the modes that the demo shows.
type script struct {
	queue         *model.Queue
	game          string // what the players come to do
	rate, maxRate float64
	within        float64 // if not zero, players live within so many ms of the first datacenter

	fleet    func(context.Context, manager.Manager) error // gives the manager a provider, and runs it
	player   func(context.Context, api.Registration, *rand.Rand)
	backdrop func(context.Context) // may be nil
}

func (d *demo) choose(mode string) (script, error) {
	switch mode {
	case "match":
		return script{queue: config.Builtin().Queues[0], game: "play 6v6", rate: 25, maxRate: maxDemoRate, fleet: d.simulateFleet, player: d.seek}, nil
	case "drop-in":
		return visitScript(d, "plaza", dropInTOML)
	case "open-world":
		return visitScript(d, "frontier", openWorldTOML)
	}
	return script{}, usageError(d.Context, "--show must be match, drop-in or open-world, not %q", mode)
}

func runDemo(c *cli.Context) (err error) {
	if err := checkExposure(c, "pass --insecure to allow that"); err != nil {
		return err
	}
	d := &demo{Context: c}
	if d.script, err = d.choose(strings.ToLower(c.String("show"))); err != nil {
		return err
	}
	if c.IsSet("rate") {
		d.rate = c.Float64("rate")
	}
	if !(d.rate > 0 && d.rate <= d.maxRate) || c.Duration("duration") < 0 {
		return usageError(c, "--rate must be over 0 and at most %v, and --duration must not be negative", d.maxRate)
	}
	data, err := os.MkdirTemp("", "caucus-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)

	log := slog.New(slog.NewTextHandler(c.App.ErrWriter, &slog.HandlerOptions{Level: slog.LevelError}))
	d.node = &node{
		config:  demoConfig(d.queue),
		options: service.Options{Name: "demo", Alone: true, Log: log},
		broker:  &broker.Options{Listen: "127.0.0.1:0", Data: data, Log: log},
	}
	if d.node.web, err = listenWeb(c); err != nil {
		return err
	}
	return d.node.run(c.Context, c, d.play)
}

func demoConfig(queue *model.Queue) *model.Config {
	c := config.Builtin()
	c.Queues = []*model.Queue{queue}
	for i := range c.Datacenters {
		c.Datacenters[i].Managed = true
		c.Datacenters[i].Scaling = fleet.Policy{Buffer: 1, Boot: demoBoot, Calm: demoMatchLength}
	}
	return c
}

func (d *demo) play(ctx context.Context) (err error) {
	if d.conn, err = dial(d.Context, d.node.url); err != nil {
		return err
	}
	defer d.conn.Close()
	if d.client, err = client.New(d.conn); err != nil {
		return err
	}
	defer d.client.Close()
	d.greet()

	// The actors go on until the last status has been taken.
	acting, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	actors, acting := errgroup.WithContext(acting)
	for _, site := range d.node.config.Datacenters {
		actors.Go(func() error {
			return d.fleet(acting, manager.Manager{Datacenter: site.Name, Host: "demo", Log: d.node.options.Log})
		})
	}
	if d.backdrop != nil {
		actors.Go(func() error { d.backdrop(acting); return nil })
	}
	actors.Go(func() error { return d.crowd(acting) })

	err = d.narrate(ctx, acting)
	stop()
	return cmp.Or(err, actors.Wait())
}

func (d *demo) simulateFleet(ctx context.Context, m manager.Manager) error {
	m.Provider = simulated.New(simulated.Config{Versions: []string{demoVersion}, Ready: 2, Boot: demoBoot, MatchLength: demoMatchLength})
	return m.Run(ctx, d.conn)
}

func (d *demo) greet() {
	from := "all over the world"
	if d.within > 0 {
		from = "around " + d.node.config.Datacenters[0].Name
	}
	w := d.App.ErrWriter
	fmt.Fprintf(w, "%v players a second are arriving from %s, to %s in %s.\n",
		d.rate, from, d.game, count(len(d.node.config.Datacenters), "datacenter"))
	fmt.Fprintf(w, "Watch from another terminal with: caucus top --nats %s\n", d.node.url)
	if d.node.web != nil {
		fmt.Fprintf(w, "Or in a browser: http://%s\n", d.node.web.Addr())
	}
	fmt.Fprintln(w)
}

// narrate shows the load now and then, and when the demo ends.
func (d *demo) narrate(ctx, acting context.Context) error {
	var end <-chan time.Time
	if d.Duration("duration") > 0 {
		end = time.After(d.Duration("duration"))
	}
	for every := time.Tick(30 * time.Second); ; {
		select {
		case <-acting.Done():
			return nil
		case <-every:
			if err := d.showStatus(acting); err != nil {
				return err
			}
			continue
		case <-ctx.Done():
		case <-end:
		}
		return d.showStatus(acting)
	}
}

func (d *demo) showStatus(ctx context.Context) error {
	d.output.Lock()
	defer d.output.Unlock()
	s := d.node.service.Status(ctx)
	if d.Bool("json") {
		return printJSON(d.Context, s)
	}
	fmt.Fprintln(d.App.Writer)
	defer fmt.Fprintln(d.App.Writer)
	return printStatus(d.App.Writer, s)
}

// crowd has players arrive at random, and each search with the Go client.
func (d *demo) crowd(ctx context.Context) error {
	datacenters, err := d.client.Datacenters(ctx)
	if err != nil {
		return err
	}
	earth, err := world.Builtin(datacenters)
	if err != nil {
		return err
	}
	if d.within > 0 {
		earth = world.New(earth.Datacenters, slices.DeleteFunc(earth.Cities, func(c world.City) bool { return c.Pings[0] > d.within }))
	}
	var players sync.WaitGroup
	defer players.Wait()
	rng := rand.New(rand.NewPCG(d.Uint64("seed"), 0))
	for n, next := 1, time.Now(); ; n++ {
		next = next.Add(time.Duration(min(rng.ExpFloat64()/d.rate, 1e6) * float64(time.Second)))
		if !retry.Sleep(ctx, time.Until(next)) {
			return nil
		}
		city := earth.Pick(rng)
		r := api.Registration{Player: fmt.Sprintf("%s#%d", city.Name, n), Version: demoVersion, Pings: earth.Named(city.Player(rng))}
		players.Go(func() { d.player(ctx, r, rand.New(rand.NewPCG(d.Uint64("seed"), uint64(n)))) })
	}
}

// seek finds a match, for which its first player speaks.
func (d *demo) seek(ctx context.Context, r api.Registration, _ *rand.Rand) {
	if match, err := d.client.Find(ctx, d.queue.Name, r); err == nil && slices.Concat(match.Teams...)[0] == r.Player && ctx.Err() == nil {
		d.showMatch(match)
	}
}

func (d *demo) showMatch(match *client.Match) {
	d.output.Lock()
	defer d.output.Unlock()
	if d.Bool("json") {
		_ = printJSON(d.Context, match.Match) // the last status reports a broken output
		return
	}
	var cities []string
	for _, player := range slices.Concat(match.Teams...) {
		if city, _, _ := strings.Cut(player, "#"); !slices.Contains(cities, city) {
			cities = append(cities, city)
		}
	}
	fmt.Fprintf(d.App.Writer, "%s  match in %-12s  from %s\n", time.Now().Format(time.TimeOnly), match.Datacenter, strings.Join(cities, ", "))
}
