package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

func eventsCommand() *cli.Command {
	return &cli.Command{
		Name:  "events",
		Usage: "Follow the steps of tickets and matches, as JSON Lines",
		Description: `It prints the events that are kept, and then each new one until it is interrupted.
Only queues with events = true have any. An event may come twice, with the same id.

Examples:
  caucus events --queue duel --since 10m
  caucus events --name warehouse >> events.jsonl`,
		Flags: append(connectFlags(),
			&cli.StringFlag{Name: "queue", Usage: "only the queue with this `NAME`"},
			&cli.DurationFlag{Name: "since", Usage: "begin this `TIME` ago", DefaultText: "with the oldest"},
			&cli.StringFlag{Name: "name", Usage: "keep the place under this `NAME`, and go on from it next time"},
		),
		Before: func(c *cli.Context) error {
			if c.IsSet("since") && c.IsSet("name") {
				return usageError(c, "give --since or --name, not both: a name has a place of its own")
			}
			return nil
		},
		Action: withClient(followEvents),
	}
}

func followEvents(c *cli.Context, registry *client.Client) error {
	hint := sync.OnceFunc(func() {
		fmt.Fprintln(c.App.ErrWriter, "caucus: waiting for the stream of events; does a queue have events = true?")
	})
	query := client.EventQuery{Queue: c.String("queue"), Subscriber: c.String("name"), Waiting: func(err error) {
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			hint()
		}
	}}
	if c.IsSet("since") {
		query.Since = time.Now().Add(-c.Duration("since"))
	}
	lines := json.NewEncoder(c.App.Writer)
	if err := registry.Events(c.Context, query, func(e api.Event) error { return lines.Encode(e) }); c.Err() == nil {
		return err
	}
	return nil
}
