package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

func ExampleClient_Find() {
	ctx := context.Background()
	c, err := client.Connect("nats://127.0.0.1:4222")
	if err != nil {
		log.Print(err)
		return
	}
	defer c.Close()

	match, err := c.Find(ctx, "casual", api.Registration{
		Player:  "ada",
		Version: "1.4.2",
		Pings:   map[string]float64{"oregon": 31, "salt-lake": 18.5},
	})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println("play in", match.Datacenter, "at", match.Address)
}

func ExampleClient_Allocations() {
	c, err := client.Connect("nats://127.0.0.1:4222")
	if err != nil {
		log.Print(err)
		return
	}
	defer c.Close()

	log.Print(c.Allocations(context.Background(), "oregon", "my-fleet", func(a api.Allocation) error {
		fmt.Println("start a server for", a.ID, a.Teams)
		return nil
	}))
}
