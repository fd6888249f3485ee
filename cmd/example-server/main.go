// Example-server is the smallest game that "caucus fleet process" can run. It
// waits for a match, lets its players in by their tokens, plays, and exits.
//
// A player connects over TCP and sends one line of JSON:
//
//	{"player": "ada", "token": "…"}
//
// The server answers with events, one a line: "welcome" or "refused", then
// "start" when everyone is there, and "end".
package main

import (
	"context"
	"flag"
	"log"
	"net"
	"os"
	"time"

	"github.com/caucus/caucus/fleet/join"
)

func main() {
	var rules rules
	host := flag.String("host", "127.0.0.1", "the interface to listen on")
	flag.DurationVar(&rules.length, "length", 10*time.Second, "how long a match lasts")
	flag.DurationVar(&rules.patience, "patience", time.Minute, "how long to wait for missing players")
	flag.Parse()
	if err := run(*host, rules); err != nil {
		log.Fatal(err)
	}
}

func run(host string, rules rules) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, os.Getenv(join.EnvPort)))
	if err != nil {
		return err
	}
	defer listener.Close()

	roster, err := join.Await(context.Background())
	if err != nil {
		return err
	}
	log.Printf("hosting match %q for %q", roster.ID, roster.Teams)
	play(admit(listener, roster), roster, rules)
	return nil
}
