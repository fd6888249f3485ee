package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/journal"
)

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func versionCommand() *cli.Command {
	return &cli.Command{
		Name:  "version",
		Usage: "Print the version, and the journal format that it writes",
		Flags: []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error {
			if c.Bool("json") {
				return printJSON(c, struct {
					Version string `json:"version"`
					Go      string `json:"go"`
					Journal int    `json:"journal_format"`
				}{version(), runtime.Version(), journal.Format})
			}
			fmt.Fprintf(c.App.Writer, "caucus %s, built with %s, journal format %d\n", version(), runtime.Version(), journal.Format)
			return nil
		},
	}
}
