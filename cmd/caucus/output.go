package main

import (
	"encoding/json"
	"log/slog"

	"github.com/urfave/cli/v2"
)

func jsonFlag() cli.Flag {
	return &cli.BoolFlag{Name: "json", Usage: "print JSON", EnvVars: []string{"CAUCUS_JSON"}, DisableDefaultText: true}
}

func printJSON[T any](c *cli.Context, value T) error {
	return json.NewEncoder(c.App.Writer).Encode(value)
}

func logFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "log-level", Value: "info", Usage: "`LEVEL`: debug, info, warn or error", EnvVars: []string{"CAUCUS_LOG_LEVEL"}},
		&cli.BoolFlag{Name: "log-json", Usage: "log JSON Lines", EnvVars: []string{"CAUCUS_LOG_JSON"}, DisableDefaultText: true},
	}
}

func newLogger(c *cli.Context) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(c.String("log-level"))) != nil {
		return nil, usageError(c, "--log-level must be debug, info, warn or error, not %q", c.String("log-level"))
	}
	if c.Bool("log-json") {
		return slog.New(slog.NewJSONHandler(c.App.ErrWriter, &slog.HandlerOptions{Level: level})), nil
	}
	return slog.New(slog.NewTextHandler(c.App.ErrWriter, &slog.HandlerOptions{Level: level})), nil
}
