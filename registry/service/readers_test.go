package service_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/fleet/simulated"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

const smallStreams = `
datacenter = [{name = "west"}, {name = "east"}]
queue = [{name = "busy", team_size = 1, events = true}, {name = "quiet", team_size = 1, events = true}]
limits = {event_megabytes = 1, allocation_megabytes = 1}`

// A streamRig writes to a registry's streams as its leaders do, and reads them.
type streamRig struct {
	*registrytest.Registry
	t      *testing.T
	js     jetstream.JetStream
	client *client.Client
}

func startStreams(t *testing.T) *streamRig {
	t.Parallel()
	r := registrytest.Start(t, smallStreams)
	return &streamRig{r, t, must(jetstream.New(registrytest.Connect(t, r.URL))), registrytest.Client(t, r.URL)}
}

// put stores messages with these ids. Forty fill a stream.
func (r *streamRig) put(subject string, ids ...string) {
	for _, id := range ids {
		must(r.js.Publish(r.t.Context(), subject, fmt.Appendf(nil, `{"id": %q, "padding": "%027000d"}`, id, 0)))
	}
}

// flood replaces all that a stream has, though never before the registry has seen it.
func (r *streamRig) flood(subject string) {
	stream := must(r.js.Stream(r.t.Context(), must(r.js.StreamNameBySubject(r.t.Context(), subject))))
	// It follows the stream only for the sake of a reader of some subjects.
	seen := func() bool {
		needed, current, last := false, false, must(stream.Info(r.t.Context())).State.LastSeq
		for consumer := range stream.ListConsumers(r.t.Context()).Info() {
			filter := consumer.Config.FilterSubject + strings.Join(consumer.Config.FilterSubjects, "")
			needed = needed || filter != "" && !strings.ContainsAny(filter, "*>")
			current = current || consumer.Config.HeadersOnly && consumer.NumWaiting > 0 && consumer.Delivered.Stream >= last // its count of those pending lags
		}
		return current || !needed
	}
	for range 5 {
		registrytest.Eventually(r.t, "the registry has seen what the stream has", seen)
		r.put(subject, slices.Repeat([]string{"flood"}, 20)...)
	}
	registrytest.Eventually(r.t, "the registry has seen the last of them", seen)
}

func (r *streamRig) restart(meanwhile func()) {
	r.Stop()
	meanwhile()
	r.Registry = registrytest.Join(r.t, r.URL, smallStreams)
}

// read returns the ids up to the last, with "lost" for a gap and no flood.
func (r *streamRig) read(q client.EventQuery, last string, each func(id string)) string {
	ctx, stop := context.WithTimeout(r.t.Context(), time.Minute)
	defer stop()
	var ids []string
	_ = r.client.Events(ctx, q, func(e api.Event) error {
		if e.Type == api.EventLost {
			if e.ID = "lost"; e.Queue != q.Queue || e.Time.IsZero() || e.Reason == "" {
				r.t.Errorf("%+v got %+v", q, e)
			}
		}
		if each != nil {
			each(e.ID)
		}
		if e.ID != "flood" {
			ids = append(ids, e.ID)
		}
		if e.ID == last {
			stop()
		}
		return nil
	})
	return strings.Join(ids, " ")
}

// want has a named reader come back, and checks all that it gets.
func (r *streamRig) want(queue, ids string) {
	r.t.Helper()
	if got := r.read(client.EventQuery{Subscriber: "r", Queue: queue}, ids[strings.LastIndex(ids, " ")+1:], nil); got != ids {
		r.t.Errorf("the reader of %q got %q, want %q", queue, got, ids)
	}
}

var busy, quiet = api.Events.For("busy"), api.Events.For("quiet")

func TestAReaderThatWasAwayIsToldOnceOfWhatItLost(t *testing.T) {
	for name, drop := range map[string]func(*streamRig){
		"size": func(r *streamRig) { r.flood(busy) },
		"age": func(r *streamRig) {
			stream := must(r.js.Stream(r.t.Context(), api.EventStream))
			config := stream.CachedInfo().Config
			brief := config
			brief.MaxAge, brief.Duplicates = 100*time.Millisecond, 100*time.Millisecond
			must(r.js.UpdateStream(r.t.Context(), brief))
			registrytest.Eventually(r.t, "they are too old", func() bool { return must(stream.Info(r.t.Context())).State.Msgs == 0 })
			must(r.js.UpdateStream(r.t.Context(), config))
		},
		"a new stream, with no registry running": func(r *streamRig) {
			r.restart(func() { must(0, r.js.DeleteStream(r.t.Context(), api.EventStream)) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := startStreams(t)
			r.put(quiet, "a")
			r.want("", "a")
			r.want("quiet", "a")
			r.put(quiet, "b")
			drop(r)
			awaitProblem(t, r.Registry, "events_lost", "r@, r@quiet")
			r.put(quiet, "c")
			r.want("", "lost c")
			r.want("quiet", "lost c")
			r.put(quiet, "d")
			r.want("", "d")
			r.want("quiet", "d")
		})
	}
}

func TestAReaderThatIsFarBehindAsksForMoreAtOnce(t *testing.T) {
	r := startStreams(t)
	r.put(busy, "first")
	r.want("", "first")
	ids := make([]string, 5000)
	for i := range ids {
		ids[i] = fmt.Sprint(i)
		must(r.js.PublishAsync(busy, fmt.Appendf(nil, `{"id": "%d"}`, i)))
	}
	<-r.js.PublishAsyncComplete()
	pulls := must(r.js.Conn().SubscribeSync("$JS.API.CONSUMER.MSG.NEXT." + api.EventStream + ".r@"))
	must(0, r.js.Conn().Flush())

	r.want("", strings.Join(ids, " "))
	must(0, r.js.Conn().Flush())
	if n, _, _ := pulls.Pending(); n == 0 || n >= len(ids)/256 {
		t.Errorf("it made %d pulls", n)
	}
}

func TestAnotherQueuesEventsAreNoLoss(t *testing.T) {
	r := startStreams(t)
	r.flood(busy)
	r.put(quiet, "a")
	r.want("", "a") // it is new, and the stream has dropped some already
	r.want("quiet", "a")
	r.flood(busy)
	r.put(quiet, "b")
	r.want("quiet", "b")
	r.flood(busy)
	awaitProblem(t, r.Registry, "events_lost", "")
	r.restart(func() {})
	r.put(quiet, "c")
	r.want("quiet", "c")
	awaitProblem(t, r.Registry, "events_lost", "")
	if text := r.Status(t.Context()).Problems[0].Text; !strings.HasSuffix(text, "by r@") {
		t.Errorf("the problem is %q", text)
	}
}

func TestAReaderThatAsksForMoreThanIsKeptIsTold(t *testing.T) {
	r := startStreams(t)
	began := time.Now()
	r.flood(busy)
	later := time.Now()
	r.put(quiet, "a")
	for since, want := range map[time.Time]string{began: "lost a", later: "a"} {
		if got := r.read(client.EventQuery{Since: since}, "a", nil); got != want {
			t.Errorf("from %v it got %q, want %q", since.Sub(began), got, want)
		}
	}
	if problems := r.Status(t.Context()).Problems; len(problems) > 0 {
		t.Errorf("that is a problem: %+v", problems)
	}
}

func TestWhatWasDeliveredAndNeverHandledIsLost(t *testing.T) {
	r := startStreams(t)
	r.put(quiet, "a", "b")
	_ = r.client.Events(t.Context(), client.EventQuery{Subscriber: "r"}, func(api.Event) error { return io.EOF })
	must(0, must(r.js.Stream(t.Context(), api.EventStream)).Purge(t.Context()))
	r.want("", "lost")
}

func TestAnUnnamedReaderIsToldWhenItFallsBehindOrItsStreamIsReplaced(t *testing.T) {
	r := startStreams(t)
	r.put(quiet, "a")
	got := r.read(client.EventQuery{}, "c", func(id string) {
		switch id {
		case "a": // it stalls for longer than its pull lasts
			stream := must(r.js.Stream(t.Context(), api.EventStream))
			registrytest.Eventually(t, "the pull ends", func() bool { return (<-stream.ListConsumers(t.Context()).Info()).NumWaiting == 0 })
			r.flood(busy)
			r.put(quiet, "b")
		case "b":
			must(0, r.js.DeleteStream(t.Context(), api.EventStream))
			r.restart(func() {})
			r.put(quiet, "c")
		}
	})
	if got != "a lost b lost c" {
		t.Errorf("it got %q", got)
	}
}

func TestAFleetIsToldOfItsOwnLostAllocationsOnly(t *testing.T) {
	r := startStreams(t)
	west, east := api.Allocations.For("west"), api.Allocations.For("east")
	told := make(chan error, 8)
	c := must(client.New(registrytest.Connect(t, r.URL, nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { told <- err }))))
	defer c.Close()
	read := func(id string) (lost int) {
		r.put(west, id)
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		_ = c.Allocations(ctx, "west", "fleet", func(a api.Allocation) error {
			if stop(); a.ID != id {
				t.Errorf("got match %s, want %s", a.ID, id)
			}
			return nil
		})
		return len(told)
	}
	read("a")
	if r.flood(east); read("b") != 0 {
		t.Errorf("another datacenter's matches were told as %v", <-told)
	}
	r.put(west, "unread")
	r.flood(east)
	if read("c") != 1 || !errors.Is(<-told, client.ErrLost) {
		t.Error("its loss was not told once")
	}
	awaitProblem(t, r.Registry, "allocations_lost", "fleet@west")
}

// An errorCount is a log that counts its errors.
type errorCount struct{ atomic.Int32 }

func (c *errorCount) Write(line []byte) (int, error) {
	if strings.Contains(string(line), `level=ERROR msg="allocations were lost`) {
		c.Add(1)
	}
	return len(line), nil
}

func TestAManagerThatReadsTheStreamLogsAGap(t *testing.T) {
	r := startStreams(t)
	var logged errorCount
	manage := func() (stop func()) {
		ctx, cancel := context.WithCancel(t.Context())
		m := manager.Manager{Datacenter: "west", Provider: simulated.New(simulated.Config{}), Log: slog.New(slog.NewTextHandler(&logged, nil))}
		var running sync.WaitGroup
		conn := registrytest.Connect(t, r.URL)
		running.Go(func() { _ = m.Run(ctx, conn) })
		return func() { cancel(); running.Wait() }
	}
	stop := manage()
	registrytest.Eventually(t, "the registry knows the reader", func() bool { _, err := r.js.Stream(t.Context(), "CAUCUS_NOTES"); return err == nil })
	stop()
	r.put(api.Allocations.For("west"), "unread")
	r.flood(api.Allocations.For("east"))
	defer manage()()
	registrytest.Eventually(t, "the manager logs it", func() bool { return logged.Load() == 1 })
	awaitProblem(t, r.Registry, "allocations_lost", "fleet-west")
}

func TestAFleetInEachOfAThousandDatacentersCanRead(t *testing.T) {
	t.Parallel()
	js, _ := jetstream.New(registrytest.Connect(t, registrytest.Start(t, manyShards(1, 1, "")).URL))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for i := range 1010 { // with some backends
		config := jetstream.ConsumerConfig{Name: fmt.Sprint("reader", i), MemoryStorage: true, InactiveThreshold: time.Hour}
		if _, err := js.CreateConsumer(ctx, api.AllocationStream, config); err != nil {
			t.Fatalf("reader %d: %v", i, err)
		}
	}
}
