package main

import (
	"errors"
	"io/fs"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/model"
)

const defaultConfig = "caucus.toml"

func configFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "config", Aliases: []string{"c"}, Usage: "the config `FILE`", EnvVars: []string{"CAUCUS_CONFIG"},
		DefaultText: defaultConfig + " if there is one, or else the built-in config",
	}
}

// configPath returns "" for the built-in config.
func configPath(c *cli.Context) string {
	if path := c.String("config"); path != "" {
		return path
	}
	if _, err := os.Stat(defaultConfig); errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return defaultConfig
}

func loadConfig(path string) (*model.Config, error) {
	if path == "" {
		return config.Builtin(), nil
	}
	return config.Load(path)
}
