package gameserver_test

import (
	"context"
	"fmt"
	"log"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/fleet/gameserver"
	"github.com/caucus/caucus/registry/api"
)

func Example() {
	conn, err := nats.Connect(nats.DefaultURL, nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	server := gameserver.New(conn, gameserver.Config{
		Queue: "frontier", Datacenter: "oregon", Version: "1", Address: "10.0.0.7:7777",
		Transfer: func(t api.Transfer) { fmt.Println("tell", t.Player, "to show", t.Token, "at", t.Address) },
		Dismiss:  func(d api.Dismissal) { fmt.Println("disconnect", d.Player) },
	})
	ctx := context.Background()
	go func() { log.Println(server.Run(ctx)) }()

	// For each player who connects:
	if _, err := server.Admit(ctx, "ada", "the token that she shows"); err != nil {
		return
	}
	defer server.Leave("ada")
	server.Move("ada", 1250.5, 310)
}
