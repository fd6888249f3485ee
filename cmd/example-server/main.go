// Example-server is the smallest game that Caucus can run. Package game has its
// rules and its protocol.
//
// Under "caucus fleet process" it waits for a match, lets its players in by
// their tokens, plays, and exits. With -drop-in it instead stays open, for a
// drop-in queue or an open world, until it is empty. With -queue it needs no
// fleet: it offers itself to that queue until it is interrupted.
package main

import (
	"cmp"
	"context"
	"flag"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/cmd/example-server/game"
	"github.com/caucus/caucus/fleet/gameserver"
	"github.com/caucus/caucus/fleet/join"
	"github.com/caucus/caucus/registry/access"
)

type options struct {
	game.Rules
	gameserver.Config
	host, nats string
	dropIn     bool
}

func main() {
	var o options
	flag.StringVar(&o.host, "host", "127.0.0.1", "the interface to listen on")
	flag.DurationVar(&o.Length, "length", 10*time.Second, "how long a match lasts")
	flag.DurationVar(&o.Patience, "patience", time.Minute, "how long to wait for missing players, or to stay open with none")
	flag.DurationVar(&o.KeepSeat, "keep-seat", 0, "how long a dropped player's seat waits for them, with -drop-in or -queue")
	flag.BoolVar(&o.dropIn, "drop-in", false, "stay open for players to come and go")
	flag.StringVar(&o.nats, "nats", cmp.Or(os.Getenv("CAUCUS_NATS"), nats.DefaultURL), "where the registry is, with -drop-in or -queue")
	flag.StringVar(&o.Queue, "queue", "", "run without a fleet, and take the players of this queue")
	flag.StringVar(&o.Datacenter, "datacenter", "", "where this server is, with -queue")
	flag.StringVar(&o.Version, "version", "1", "the game's version, with -queue")
	flag.Parse()
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func run(o options) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(o.host, os.Getenv(join.EnvPort)))
	if err != nil {
		return err
	}
	defer listener.Close()

	if o.Queue != "" {
		o.Address = listener.Addr().String()
		log.Printf("open to queue %q at %s", o.Queue, o.Address)
		return host(listener, o.nats, o.Config, 0)
	}
	roster, err := join.Await(context.Background())
	if err != nil {
		return err
	}
	log.Printf("hosting match %q for %q", roster.ID, roster.Teams)
	if o.dropIn {
		config := gameserver.ForMatch(roster)
		config.KeepSeat = o.KeepSeat
		return host(listener, o.nats, config, o.Patience)
	}
	game.Play(listener, roster, o.Rules)
	return nil
}

func host(listener net.Listener, url string, config gameserver.Config, patience time.Duration) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	conn, err := nats.Connect(url, nats.MaxReconnects(-1), access.FromEnv())
	if err != nil {
		return err
	}
	defer conn.Close()
	return game.Host(ctx, listener, conn, config, patience)
}
