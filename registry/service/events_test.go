package service_test

import (
	"context"
	"fmt"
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

func TestLeadersWhoFollowOneAnotherStoreEachEventOnce(t *testing.T) {
	t.Parallel()
	const toml, terms, players = "datacenter = [{name = 'west'}]\nqueue = [{name = 'duel', team_size = 1, events = true}]", 4, 100
	url := registrytest.NATS(t)
	js := must(jetstream.New(registrytest.Connect(t, url)))
	stored := func() uint64 {
		stream, err := js.Stream(t.Context(), api.EventStream)
		if err != nil {
			return 0
		}
		return stream.CachedInfo().State.LastSeq
	}
	var want uint64
	for term := range terms {
		r, all := registrytest.Join(t, url, toml), make([]api.Registration, players)
		for i := range all {
			all[i] = api.Registration{Ticket: fmt.Sprint("t", term, "-", i), Player: fmt.Sprint("p", term, "-", i), Version: "1", Pings: map[string]float64{"west": 20}}
		}
		registerAll(t, registrytest.Client(t, url), "duel", all...)
		want += 2*players + players/2 // each is queued and matched, and each duel is started
		registrytest.Eventually(t, "the events are stored", func() bool { return stored() >= want })
		r.Stop() // most likely before its journal says so
	}
	if got := stored(); got != want {
		t.Errorf("%d events are stored, not %d", got, want)
	}
}
