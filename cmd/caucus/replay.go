package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/bench"
)

const maxTraces = 256

func replayCommand() *cli.Command {
	return &cli.Command{
		Name:      "replay",
		Usage:     "Run a trace through the real engine in virtual time",
		ArgsUsage: "TRACE...",
		Description: `A trace is JSON Lines: a registration with "at" (seconds) and "queue", or
{"at", "queue", "cancel": PLAYER}. 'serve --record' writes one. Several are merged
by time, and - is standard input. What happens goes to standard output as JSON
Lines, and a summary to standard error.

Example:
  caucus replay --config caucus.toml yesterday.jsonl > outcomes.jsonl`,
		Flags: []cli.Flag{
			configFlag(), jsonFlag(), stayFlag(""), matchLengthFlag(""),
			&cli.BoolFlag{Name: "events", Usage: "write the events that the queues would publish, in place of the outcomes"},
		},
		Action: replay,
	}
}

func stayFlag(category string) cli.Flag {
	return &cli.DurationFlag{Category: category, Name: "stay", Value: bench.DefaultStay, Usage: "half would leave a running server within this `TIME`"}
}

func matchLengthFlag(category string) cli.Flag {
	return &cli.DurationFlag{Category: category, Name: "match-length", Value: bench.DefaultMatchLength, Usage: "a match lasts this `TIME`, where its end matters"}
}

func stays(c *cli.Context) bench.Stays {
	return bench.Stays{Stay: c.Duration("stay"), MatchLength: c.Duration("match-length")}
}

func replay(c *cli.Context) error {
	if c.NArg() < 1 || c.NArg() > maxTraces {
		return usageError(c, "replay takes from 1 to %d traces", maxTraces)
	}
	options := bench.ReplayOptions{Stays: stays(c), Events: c.Bool("events")}
	if err := options.Stays.Check(); err != nil {
		return usageError(c, "%v", err)
	}
	signal.Reset(os.Interrupt, syscall.SIGTERM) // there is nothing to clean up
	config, err := loadConfig(configPath(c))
	if err != nil {
		return err
	}
	var traces []bench.Trace
	for _, path := range c.Args().Slice() {
		file, err := openInput(c, path)
		if err != nil {
			return err
		}
		defer file.Close()
		traces = append(traces, bench.Trace{Name: path, Reader: file})
	}

	s, err := bench.Replay(config, options, c.App.Writer, traces...)
	if c.Bool("json") {
		_ = json.NewEncoder(c.App.ErrWriter).Encode(s) // there is nowhere left to report to
	} else {
		warnIgnored(c, "the trace", s.Ignored)
		fmt.Fprintf(c.App.ErrWriter, "matches: %d; players: %d matched, %d expired, %d cancelled; lines refused: %d\n",
			s.Matches, s.Matched, s.Expired, s.Cancelled, s.Refused)
		fmt.Fprintf(c.App.ErrWriter, "means over matched players: wait %.1f s, ping %.1f ms, of which %.1f ms is over their best datacenter\n",
			s.Wait, s.Ping, s.ExtraPing)
		if h := s.Hosting; h != nil {
			fmt.Fprintf(c.App.ErrWriter, "running servers: %.1f hours, with a mean of %.1f players; %.0f%% joined one that was open\n", h.ServerHours, h.PlayersPerServer, h.Joined)
		}
	}
	return err
}
