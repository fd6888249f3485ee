//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

// BenchmarkReaders times a backend that catches up with a lone node's events, from beside it and from afar.
func BenchmarkReaders(b *testing.B) {
	const events = 200_000
	dir := workspace(b, `datacenter = [{name = "west"}, {name = "east"}]`+"\n"+`queue = [{name = "casual", events = true}]`)
	url := start(b, dir, "serve", "--listen", "127.0.0.1:0", "--http", "").url()
	if load := finish(b, dir, "bench", "--nats", url, "--queue", "casual", "--rate", "10000", "--duration", "12s"); load.exitCode() != 0 {
		b.Fatal(load.stderr.String())
	}

	errEnough := errors.New("enough were read")
	for _, roundTrip := range []time.Duration{0, 50 * time.Millisecond} {
		address := (&distance{roundTrip: roundTrip}).across(b, []string{strings.TrimPrefix(url, "nats://")})[0]
		c := registrytest.Client(b, "nats://"+address)
		measure := func(how string, read func(ctx context.Context, count func(int) error) error) {
			b.Run(fmt.Sprint(how, "/", roundTrip), func(b *testing.B) {
				for b.Loop() {
					ctx, cancel := context.WithTimeout(b.Context(), 3*time.Minute)
					got, began := 0, time.Now()
					err := read(ctx, func(more int) error {
						if got += more; got < events {
							return nil
						}
						b.ReportMetric(float64(got)/time.Since(began).Seconds(), "events/s")
						return errEnough
					})
					if cancel(); !errors.Is(err, errEnough) {
						b.Fatalf("after %d events: %v", got, err)
					}
				}
			})
		}
		measure("stream", func(ctx context.Context, count func(int) error) error {
			return c.Events(ctx, client.EventQuery{}, func(api.Event) error { return count(1) })
		})
		measure("cursor", func(ctx context.Context, count func(int) error) error {
			return c.FollowEvents(ctx, api.EventPoll{}, func(page api.EventPage) error { return count(len(page.Events)) })
		})
	}
}
