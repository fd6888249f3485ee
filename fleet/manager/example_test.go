package manager_test

import (
	"context"
	"log"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/fleet/simulated"
)

func ExampleManager() {
	conn, err := nats.Connect(nats.DefaultURL, nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()

	provider := simulated.New(simulated.Config{Versions: []string{"1.4.2"}, Boot: time.Minute, MatchLength: 10 * time.Minute})
	oregon := manager.Manager{Datacenter: "oregon", Provider: provider}
	log.Print(oregon.Run(context.Background(), conn))
}
