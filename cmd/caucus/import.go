package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/config/flexmatch"
	"github.com/caucus/caucus/registry/view/terminal"
)

func importCommand() *cli.Command {
	return &cli.Command{
		Name:  "import",
		Usage: "Write the config for another matchmaker's rules",
		Subcommands: []*cli.Command{{
			Name:      "flexmatch",
			Usage:     "Write the config for a FlexMatch rule set",
			ArgsUsage: "FILE",
			Description: `The config goes to standard output. Each part that was changed, or could not be
carried over, is named in it and on standard error. FILE may be - for standard input.

Examples:
  caucus import flexmatch rules.json --datacenter us-east-1,eu-west-1 > caucus.toml
  aws gamelift describe-matchmaking-rule-sets | caucus import flexmatch -`,
			Flags: []cli.Flag{
				&cli.StringSliceFlag{Name: "datacenter", Value: cli.NewStringSlice("us-east-1"), Usage: "the `NAME` of a location to which players report a latency"},
			},
			Action: importFlexMatch,
		}},
	}
}

func importFlexMatch(c *cli.Context) error {
	if c.NArg() != 1 {
		return usageError(c, "import flexmatch takes one file")
	}
	path := c.Args().First()
	options := flexmatch.Options{Queue: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))}
	for _, name := range c.StringSlice("datacenter") {
		if name = text.Normal(name); !api.ValidName(name) {
			return usageError(c, "--datacenter takes names of letters, digits, - and _, and not %q", name)
		}
		options.Datacenters = append(options.Datacenters, name)
	}
	data, err := readInput(c, path, flexmatch.MaxFileSize)
	if err != nil {
		return err
	}
	config, notes, err := flexmatch.Import(data, options)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if _, err := c.App.Writer.Write(config); err != nil {
		return err
	}
	differences := 0
	for _, note := range notes {
		if note.Kind != flexmatch.Send {
			differences++
			warn(c, note.Queue, note.String())
		}
	}
	if differences == 0 {
		fmt.Fprintln(c.App.ErrWriter, "Every part was carried over. The config's comments say what to send.")
	} else {
		fmt.Fprintf(c.App.ErrWriter, "It has %s. The config's comments say what to send.\n", terminal.Count(differences, "difference"))
	}
	return nil
}
