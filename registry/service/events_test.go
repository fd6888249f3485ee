package service_test

import (
	"context"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

func TestEventsThatCannotBeStoredAreReportedAndKept(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, "datacenter = [{name = 'west'}]\nqueue = [{name = 'duel', team_size = 1, events = true}]")
	js, c := must(jetstream.New(registrytest.Connect(t, r.URL))), registrytest.Client(t, r.URL)
	registrytest.Eventually(t, "the stream is sealed", func() bool {
		stream, err := js.Stream(t.Context(), api.EventStream)
		if err != nil {
			return false
		}
		config := stream.CachedInfo().Config
		config.Sealed = true
		return must(js.UpdateStream(t.Context(), config)) != nil
	})
	reported := func() bool {
		return slices.ContainsFunc(r.Status(t.Context()).Problems, func(p api.Problem) bool { return p.Kind == "events_unwritten" })
	}

	for i, player := range []string{"ada", "bo"} {
		ticket := must(c.Register(t.Context(), "duel", api.Registration{Player: player, Version: "1", Pings: map[string]float64{"west": 20}}))
		if i == 1 && ticket.State != api.Matched {
			t.Fatalf("without a stream for events, bo is %s", ticket.State)
		}
	}
	registrytest.Eventually(t, "the fault is reported", reported)

	must(0, js.DeleteStream(t.Context(), api.EventStream))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got []api.EventType
	_ = c.Events(ctx, client.EventQuery{}, func(e api.Event) error {
		if got = append(got, e.Type); len(got) == 4 {
			return io.EOF
		}
		return nil
	})
	if want := []api.EventType{api.EventQueued, api.EventQueued, api.EventMatched, api.EventMatched}; !slices.Equal(got, want) {
		t.Errorf("the events are %v, want %v", got, want)
	}
	registrytest.Eventually(t, "the report is withdrawn", func() bool { return !reported() })
}
