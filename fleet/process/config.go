package process

import (
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caucus/caucus/registry/api"
)

// maxVersions is as many as an [api.Capacity] may list.
const maxVersions = 256

// Config says what to run. Only Kind, Env, Heartbeat, KeepSpares and Log may be left out.
type Config struct {
	Datacenter string
	Kind       string   // of its servers, which is only passed on to them
	Versions   []string // until [Provider.SetVersions]
	// Command is a program and its arguments, in which {port}, {version} and {kind}
	// are replaced. It is not given to a shell, and must stay in the foreground.
	Command []string
	Env     []string // NAME=value, beside this process's own
	Host    string   // what players are told to connect to
	Ports   Ports
	Dir     string // for the servers' state and logs

	BootTimeout time.Duration // after which a server that is not ready is replaced
	// Heartbeat replaces a spare server that has not touched its ready file
	// for this long. Zero turns that off.
	Heartbeat time.Duration
	// KeepSpares leaves even idle servers running when Run returns, so that
	// the next manager has them at once.
	KeepSpares bool

	Log *slog.Logger
}

func (c Config) validate() error {
	var faults []error
	require := func(ok bool, fault string) {
		if !ok {
			faults = append(faults, errors.New(fault))
		}
	}
	require(len(c.Versions) > 0, "no version to run")
	require(len(slices.Compact(slices.Sorted(slices.Values(c.Versions)))) == len(c.Versions), "a version is listed twice")
	require(len(c.Versions) <= maxVersions, fmt.Sprintf("%d versions are listed; the limit is %d", len(c.Versions), maxVersions))
	require(!slices.ContainsFunc(c.Versions, func(v string) bool { return len(v) > api.MaxText }), fmt.Sprintf("a version is longer than %d bytes", api.MaxText))
	require(len(c.Command) > 0, "no command to run")
	require(c.Host != "", "no host to tell players")
	require(c.Ports.valid(), "the ports must be a range within 1-65535")
	require(c.Dir != "", "no directory for the servers' state")
	require(c.BootTimeout > 0, "the boot timeout must be more than zero")
	require(c.Heartbeat >= 0, "the heartbeat must not be negative")
	if len(faults) > 0 {
		return errors.Join(faults...)
	}
	for _, version := range c.Versions {
		if _, err := exec.LookPath(c.command(version, c.Ports.First)[0]); err != nil {
			faults = append(faults, fmt.Errorf("version %q: %w", version, err))
		}
	}
	return errors.Join(faults...)
}

func (c Config) command(version string, port int) []string {
	fill := strings.NewReplacer("{version}", version, "{kind}", c.Kind, "{port}", strconv.Itoa(port))
	command := make([]string, len(c.Command))
	for i, word := range c.Command {
		command[i] = fill.Replace(word)
	}
	return command
}
