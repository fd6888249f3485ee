package main

import (
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/caucus/caucus/registry/service"
	"github.com/caucus/caucus/registry/trace"
)

func recordFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "record", Usage: "append the traffic to the trace `FILE`, for replay", EnvVars: []string{"CAUCUS_RECORD"}},
		&cli.Int64Flag{Name: "record-megabytes", Value: 1024, Usage: "move the trace to FILE.1 before it passes `N` MiB", EnvVars: []string{"CAUCUS_RECORD_MEGABYTES"}},
	}
}

// record gives the service a recorder, if one is asked for. Call finish once the service has stopped.
func record(c *cli.Context, options *service.Options) (finish func(), err error) {
	const most = 1 << 20
	megabytes := c.Int64("record-megabytes")
	if megabytes < 1 || megabytes > most {
		return nil, usageError(c, "--record-megabytes must be from 1 to %d", most)
	}
	if c.String("record") == "" {
		return func() {}, nil
	}
	recorder, err := trace.Open(c.String("record"), megabytes<<20, options.Log)
	if err != nil {
		return nil, err
	}
	options.Recorder = recorder
	var writing sync.WaitGroup
	writing.Go(recorder.Run)
	return func() {
		recorder.Stop()
		writing.Wait()
	}, nil
}
