package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

func queueFlag() cli.Flag {
	return &cli.StringFlag{Name: "queue", Aliases: []string{"q"}, Value: "casual", Usage: "the queue's `NAME`", EnvVars: []string{"CAUCUS_QUEUE"}}
}

func registerCommand() *cli.Command {
	return &cli.Command{
		Name:  "register",
		Usage: "Queue a player, and wait for their match",
		Description: `With no pings, it measures the datacenters' beacons. It accepts any ready check.
Ctrl-C cancels the ticket. It exits with 3 if the ticket ends without a match.

Examples:
  caucus register --queue duel --player ada --ping oregon=31 --ping salt-lake=18.5
  caucus register --file party.json --json`,
		Flags: slices.Concat(connectFlags(), registrationFlags(), []cli.Flag{
			queueFlag(), jsonFlag(),
			&cli.StringFlag{Name: "ticket", Usage: "a `KEY` for the ticket"},
			&cli.BoolFlag{Name: "no-wait", Usage: "print the ticket and leave it queued until its lease lapses", DisableDefaultText: true},
			&cli.DurationFlag{Name: "timeout", Usage: "cancel the ticket after this `TIME`", DefaultText: "the queue's"},
		}),
		Action: func(c *cli.Context) error {
			registration, err := readRegistration(c)
			if err != nil {
				return err
			}
			return withClient(func(c *cli.Context, registry *client.Client) error { return register(c, registry, registration) })(c)
		},
	}
}

// registrationFlags are those that readRegistration reads.
func registrationFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "player", Usage: "the player's `ID`"},
		&cli.StringSliceFlag{Name: "ping", Aliases: []string{"pings"}, Usage: "a ping, as `DATACENTER=MS`"},
		&cli.StringFlag{Name: "version", Value: "1", Usage: "the game's `VERSION`", EnvVars: []string{"CAUCUS_GAME_VERSION"}},
		&cli.Float64Flag{Name: "skill", Usage: "the player's `RATING`", DefaultText: "none"},
		&cli.StringSliceFlag{Name: "role", Usage: "a `ROLE` that the player wants, most wanted first"},
		&cli.StringSliceFlag{Name: "attribute", Usage: "something that the player states, as `NAME=VALUE`"},
		&cli.StringSliceFlag{Name: "friend", Usage: "the `ID` of a player whose running server is preferred"},
		&cli.StringFlag{Name: "file", Usage: "read the registration, such as a party's, as JSON from `FILE`, or - for standard input"},
	}
}

// readRegistration starts from the file, if there is one, and lets flags override it.
func readRegistration(c *cli.Context) (api.Registration, error) {
	own, err := bearer(c)
	r := api.Registration{Version: cmp.Or(own.Pass.Version, c.String("version"))}
	if err != nil {
		return r, err
	}
	if c.IsSet("file") {
		if err := readJSON(c, c.String("file"), &r); err != nil {
			return r, err
		}
	} else if r.Player = own.Pass.Player; cmp.Or(r.Player, c.String("player")) == "" {
		return r, usageError(c, "give --player or --file")
	}

	for flag, field := range map[string]*string{"player": &r.Player, "version": &r.Version, "ticket": &r.Ticket} {
		if c.IsSet(flag) {
			*field = c.String(flag)
		}
	}
	if c.IsSet("skill") {
		r.Skill = new(c.Float64("skill"))
	}
	if c.IsSet("role") {
		r.Roles = c.StringSlice("role")
	}
	if c.IsSet("friend") {
		r.Friends = c.StringSlice("friend")
	}
	if c.IsSet("attribute") {
		r.Attributes = api.Attributes{}
	}
	for _, attribute := range c.StringSlice("attribute") {
		name, value, ok := strings.Cut(attribute, "=")
		if !ok {
			return r, usageError(c, "--attribute takes NAME=VALUE, such as platform=pc, not %q", attribute)
		}
		r.Attributes[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	if c.IsSet("ping") {
		r.Pings = map[string]float64{}
	}
	for _, ping := range c.StringSlice("ping") {
		name, ms, _ := strings.Cut(ping, "=")
		value, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(ms, "ms")), 64)
		if err != nil {
			return r, usageError(c, "--ping takes DATACENTER=MS, such as oregon=31.5, not %q", ping)
		}
		r.Pings[strings.TrimSpace(name)] = value
	}
	return r, nil
}

func readJSON(c *cli.Context, path string, r *api.Registration) error {
	file, err := openInput(c, path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), api.MaxRequest+1))
	switch {
	case err != nil:
		return err
	case len(data) > api.MaxRequest:
		return fmt.Errorf("%s is larger than the limit of %d bytes", path, api.MaxRequest)
	}
	if err := json.Unmarshal(data, r); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// measureIfNeeded pings the datacenters for a player who gave no pings, and returns them either way.
func measureIfNeeded(c *cli.Context, registry *client.Client, r *api.Registration) ([]api.Datacenter, error) {
	datacenters, err := once(c, registry.Datacenters)
	if err == nil && r.Pings == nil && r.Party == nil {
		if r.Pings = client.Pings(c.Context, datacenters); len(r.Pings) == 0 {
			return nil, usageError(c, "no datacenter's beacon answers, so give pings, as in --ping %s=30", datacenters[0].Name)
		}
	}
	return datacenters, err
}

func register(c *cli.Context, registry *client.Client, r api.Registration) error {
	// Asking first also keeps a search from waiting for a registry that is not there.
	datacenters, err := measureIfNeeded(c, registry, &r)
	if err != nil {
		return err
	}
	queue := c.String("queue")
	if c.Bool("no-wait") {
		ticket, err := once(c, func(ctx context.Context) (api.Ticket, error) { return registry.Register(ctx, queue, r) })
		if err != nil {
			return err
		}
		return reportTicket(c, ticket)
	}

	ctx := c.Context
	if c.IsSet("timeout") {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Duration("timeout"))
		defer cancel()
	}
	match, err := registry.Find(ctx, queue, r,
		client.OnQueued(func(t api.Ticket) { printTicket(c.App.ErrWriter, t) }),
		client.WithFallback(client.Fallback{Datacenters: datacenters, Options: []nats.Option{credentials(c)}}))
	unmatched, ended := errors.AsType[*client.Unmatched](err)
	switch {
	case err == nil:
		return reportTicket(c, api.Ticket{ID: match.Ticket, State: api.Matched, Waited: match.Waited.Seconds(), Match: &match.Match, Tokens: match.Tokens})
	case ended:
		return cmp.Or[error](reportTicket(c, unmatched.Ticket), cli.Exit("", exitUnmatched))
	case c.Err() != nil:
		return cli.Exit("interrupted; the ticket is cancelled", exitInterrupted)
	case ctx.Err() != nil:
		return cli.Exit(fmt.Sprintf("no match within %v; the ticket is cancelled", c.Duration("timeout")), exitUnmatched)
	}
	return err
}

func reportTicket(c *cli.Context, ticket api.Ticket) error {
	if c.Bool("json") {
		return printJSON(c, ticket)
	}
	printTicket(c.App.Writer, ticket)
	return nil
}
