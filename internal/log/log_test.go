package log_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/log"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/broker"
	"github.com/caucus/caucus/registry/registrytest"
)

var config = jetstream.StreamConfig{Name: "LOG", Subjects: []string{"log"}}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func entry(sequence uint64) log.Entry {
	return log.Entry{Sequence: sequence, Format: "1", Data: fmt.Append(nil, "entry ", sequence)}
}

func filled(t testing.TB, entries uint64) (jetstream.JetStream, *log.Log) {
	js := must(jetstream.New(registrytest.Connect(t, registrytest.NATS(t))))
	l := must(log.Open(t.Context(), js, config, true))
	for i := range entries {
		if err := l.Append(t.Context(), entry(i+1)); err != nil {
			t.Fatal(err)
		}
	}
	return js, l
}

func TestAWriteCanBeRepeatedButNotReplaced(t *testing.T) {
	js, l := filled(t, 2)
	if err := log.Try(t.Context(), l, entry(2)); err != nil {
		t.Errorf("a repeat: %v", err)
	}
	if err := log.Try(t.Context(), l, log.Entry{Sequence: 2, Data: []byte("a rival's")}); !errors.Is(err, log.ErrFenced) {
		t.Errorf("a rival's write: %v", err)
	}
	if err := js.DeleteStream(t.Context(), config.Name); err != nil {
		t.Fatal(err)
	}
	if err := log.Try(t.Context(), l, entry(3)); !errors.Is(err, log.ErrFenced) {
		t.Errorf("a write to a deleted stream: %v", err)
	}
	if _, err := log.Open(t.Context(), js, config, false); !errors.Is(err, jetstream.ErrStreamNotFound) {
		t.Errorf("opening it without creating it: %v", err)
	}
}

func TestAReaderTellsATrimFromAGap(t *testing.T) {
	js, l := filled(t, 6)
	if err := errors.Join(l.Trim(t.Context(), 3), must(js.Stream(t.Context(), config.Name)).DeleteMsg(t.Context(), 5)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		after uint64
		read  []uint64
		want  error
	}{{0, []uint64{3, 4}, log.ErrDamaged}, {1, nil, log.ErrOvertaken}, {5, []uint64{6}, nil}, {7, nil, log.ErrOvertaken}} {
		var read []uint64
		err := l.Follow(t.Context(), must(l.State(t.Context())), c.after, func(e log.Entry) error {
			read = append(read, e.Sequence)
			return nil
		}, func() time.Duration { return 0 })
		if !errors.Is(err, c.want) || !slices.Equal(read, c.read) {
			t.Errorf("after %d: read %v and got %v; want %v and %v", c.after, read, err, c.read, c.want)
		}
	}
}

// A stale JetStream describes a stream as it once was.
type stale struct {
	jetstream.JetStream
	was jetstream.Stream
}

func (js stale) Stream(context.Context, string) (jetstream.Stream, error) { return js.was, nil }

func TestAStaleStateDoesNotMakeATrimLookLikeDamage(t *testing.T) {
	js, writer := filled(t, 6)
	l := must(log.Open(t.Context(), stale{js, must(js.Stream(t.Context(), config.Name))}, config, false))
	must(0, writer.Trim(t.Context(), 3))
	err := l.Follow(t.Context(), must(l.State(t.Context())), 0, func(log.Entry) error { return nil }, func() time.Duration { return 0 })
	if !errors.Is(err, log.ErrOvertaken) {
		t.Errorf("got %v", err)
	}
}

func TestAReplicaWithoutALeaderIsNotBelieved(t *testing.T) {
	var routes []string
	for range 2 {
		free := must(net.Listen("tcp", "127.0.0.1:0"))
		routes = append(routes, free.Addr().String())
		must(0, free.Close())
	}
	start := func(node int) *broker.Broker {
		return must(broker.Start(t.Context(), broker.Options{Listen: "127.0.0.1:0", Data: t.TempDir(), Name: fmt.Sprint(node), Cluster: routes[node], Routes: routes}))
	}
	staying, leaving := start(0), start(1)
	defer staying.Close()
	leave := sync.OnceFunc(leaving.Close)
	defer leave()
	js, replicated := must(jetstream.New(registrytest.Connect(t, staying.URL()), jetstream.WithDefaultTimeout(time.Second))), config
	replicated.Replicas = 2
	var l *log.Log
	registrytest.Eventually(t, "the stream is made", func() bool {
		l, _ = log.Open(context.Background(), js, replicated, true)
		return l != nil
	})

	leave()
	registrytest.Eventually(t, "the replica's own answer is refused", func() bool {
		_, err := l.State(context.Background())
		return errors.Is(err, streams.ErrNoLeader)
	})
	if _, err := log.Open(context.Background(), js, replicated, true); err == nil {
		t.Error("it was opened")
	}
}

// BenchmarkAppend compares the log with the bare conditional publish under it.
func BenchmarkAppend(b *testing.B) {
	js, l := filled(b, 0)
	page := make([]byte, 16<<10)
	var sequence uint64
	var logged, bare time.Duration
	for b.Loop() {
		began := time.Now()
		must(js.Publish(b.Context(), "log", page, jetstream.WithExpectLastSequence(sequence)))
		between := time.Now()
		if sequence += 2; l.Append(b.Context(), log.Entry{Sequence: sequence, Data: page}) != nil {
			b.Fatal("the append failed")
		}
		bare, logged = bare+between.Sub(began), logged+time.Since(between)
	}
	b.ReportMetric(float64(logged)/float64(bare), "log/bare")
}
