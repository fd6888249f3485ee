package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/datacenter/ping"
	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/view/terminal"
)

func pingCommand() *cli.Command {
	return &cli.Command{
		Name:      "ping",
		Usage:     "Measure the ping to each datacenter",
		ArgsUsage: "[NAME=HOST:PORT...]",
		Description: `With no arguments, it asks the registry for the beacons. It also reads those of
Agones, GameLift and PlayFab. The JSON is a registration's pings, without the
datacenters that did not answer. It fails if none does.

Examples:
  caucus ping
  caucus ping oregon=127.0.0.1:7770 --json`,
		Flags: append(connectFlags(), jsonFlag()),
		Action: func(c *cli.Context) error {
			if c.NArg() == 0 {
				return withClient(pingListed)(c)
			}
			return pingGiven(c)
		},
	}
}

func pingListed(c *cli.Context, registry *client.Client) error {
	datacenters, err := once(c, registry.Datacenters)
	if err != nil {
		return err
	}
	beacons := map[string]string{}
	for _, d := range datacenters {
		if d.Beacon != "" {
			beacons[d.Name] = d.Beacon
		}
	}
	if len(beacons) == 0 {
		return errors.New("no datacenter in the registry's config has a beacon\nrun 'caucus beacon' in each, and set beacon = \"HOST:PORT\"")
	}
	return survey(c, beacons)
}

func pingGiven(c *cli.Context) error {
	beacons := map[string]string{}
	for _, arg := range c.Args().Slice() {
		name, address, named := strings.Cut(arg, "=")
		if !named {
			address = name
		}
		if name, address = text.Normal(name), text.Trim(address); !strings.Contains(address, ":") || beacons[name] != "" {
			return usageError(c, "give each beacon once, as NAME=HOST:PORT or HOST:PORT, not %q", arg)
		}
		beacons[name] = address
	}
	return survey(c, beacons)
}

func survey(c *cli.Context, beacons map[string]string) error {
	results := ping.Survey(c.Context, beacons)
	if c.Err() != nil {
		return errInterrupted
	}
	pings := map[string]float64{}
	for name, result := range results {
		if result.Err == nil {
			pings[name] = datacenter.PingOf(float64(result.Ping) / float64(time.Millisecond)).Milliseconds()
		}
	}

	var err error
	if c.Bool("json") {
		err = printJSON(c, pings)
	} else {
		err = printSurvey(c, beacons, results, pings)
	}
	if len(pings) == 0 {
		return errors.New("no beacon answered")
	}
	return err
}

// printSurvey lists the nearest first, and the unreachable last.
func printSurvey(c *cli.Context, beacons map[string]string, results map[string]ping.Result, pings map[string]float64) error {
	distance := func(name string) time.Duration { return cmp.Or(results[name].Ping, time.Hour) }
	names := slices.SortedFunc(maps.Keys(beacons), func(a, b string) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(a, b))
	})
	t := terminal.NewTable(c.App.Writer, "DATACENTER", "BEACON", "LOST", "PING")
	for _, name := range names {
		outcome := fmt.Sprintf("%.1f ms", pings[name])
		if err := results[name].Err; err != nil {
			outcome = "unreachable: " + err.Error()
		}
		t.Row(name, beacons[name], strconv.Itoa(results[name].Lost), outcome)
	}
	return t.Flush()
}
