package process_test

import (
	"context"
	"log"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/fleet/process"
)

func Example() {
	conn, err := nats.Connect(nats.DefaultURL, nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	provider, err := process.Open(process.Config{
		Datacenter:  "oregon",
		Versions:    []string{"1.4.2"},
		Command:     []string{"/opt/game/{version}/server", "-port", "{port}"},
		Host:        "oregon.example.com",
		Ports:       process.Ports{First: 7000, Last: 7099},
		Dir:         "/var/lib/caucus-fleet",
		BootTimeout: 5 * time.Minute,
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	go provider.Run(ctx)
	log.Print(manager.Manager{Datacenter: "oregon", Provider: provider}.Run(ctx, conn))
}
