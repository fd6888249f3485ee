package log_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/log"
	"github.com/caucus/caucus/internal/loopback"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/internal/streams"
	"github.com/caucus/caucus/registry/broker"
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

// follow returns the sequence of the last entry that was read.
func follow(t *testing.T, l *log.Log, after uint64, patience time.Duration) (readTo uint64, err error) {
	state := must(l.State(t.Context()))
	err = l.Follow(t.Context(), state, after, func(e log.Entry) error {
		if last := cmp.Or(readTo, after, state.FirstSeq-1); !reflect.DeepEqual(e, entry(last+1)) {
			t.Errorf("after %d came %+v", last, e)
		}
		readTo = e.Sequence
		return nil
	}, func() time.Duration { return patience })
	return readTo, err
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
	for _, last := range []uint64{6, 30} { // a few entries are read one by one, and many through a consumer
		js, l := filled(t, last)
		must(0, errors.Join(l.Trim(t.Context(), 3), must(js.Stream(t.Context(), config.Name)).DeleteMsg(t.Context(), 5)))
		for _, c := range []struct {
			after, readTo uint64
			want          error
		}{{0, 4, log.ErrDamaged}, {3, 4, log.ErrDamaged}, {1, 0, log.ErrOvertaken}, {5, last, nil}, {last + 1, 0, log.ErrOvertaken}} {
			if readTo, err := follow(t, l, c.after, 0); !errors.Is(err, c.want) || readTo != c.readTo {
				t.Errorf("after %d of %d: read to %d and got %v; want %d and %v", c.after, last, readTo, err, c.readTo, c.want)
			}
		}
	}
}

func TestAReaderRefusesAWrongChecksum(t *testing.T) {
	js, l := filled(t, 2)
	must(js.PublishMsg(t.Context(), &nats.Msg{Subject: "log", Header: nats.Header{"Caucus-Checksum": {"3:00000000"}}, Data: []byte("changed")}))
	for after := range uint64(2) {
		if readTo, err := follow(t, l, after, 0); readTo != 2 || !errors.Is(err, log.ErrDamaged) {
			t.Errorf("after %d: read to %d and got %v", after, readTo, err)
		}
	}
}

// An electing stream is one whose cluster has no leader to make a consumer.
type electing struct {
	jetstream.Stream
	refusal error
}

func (s electing) CreateConsumer(context.Context, jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	return nil, s.refusal
}

func TestAReaderThatIsJustBehindNeedsNoConsumer(t *testing.T) {
	js, _ := filled(t, 30)
	for _, refusal := range []error{context.DeadlineExceeded, &jetstream.APIError{ErrorCode: 10008}} {
		l := must(log.Open(t.Context(), &stale{js, electing{must(js.Stream(t.Context(), config.Name)), refusal}, 1}, config, false))
		const patience = 100 * time.Millisecond
		began := time.Now()
		if readTo, err := follow(t, l, 28, patience); readTo != 30 || err != nil || time.Since(began) < patience {
			t.Errorf("read to %d and got %v, after %v", readTo, err, time.Since(began))
		}
		if readTo, err := follow(t, l, 1, patience); readTo != 0 || !errors.Is(err, refusal) {
			t.Errorf("far behind, it read to %d and got %v", readTo, err)
		}
	}
}

func TestANewReaderOfAShortLogNeedsNoConsumer(t *testing.T) {
	js, l := filled(t, 5)
	must(0, l.Trim(t.Context(), 3))
	l = must(log.Open(t.Context(), &stale{js, electing{must(js.Stream(t.Context(), config.Name)), context.DeadlineExceeded}, 1}, config, false))
	if readTo, err := follow(t, l, 0, 0); readTo != 5 || err != nil {
		t.Errorf("read to %d and got %v", readTo, err)
	}
}

// A stale JetStream describes a stream as it once was, so many times.
type stale struct {
	jetstream.JetStream
	was   jetstream.Stream
	times int
}

func (js *stale) Stream(ctx context.Context, name string) (jetstream.Stream, error) {
	if js.times--; js.times < 0 {
		return js.JetStream.Stream(ctx, name)
	}
	return js.was, nil
}

func TestAStaleStateDoesNotMakeATrimLookLikeDamage(t *testing.T) {
	js, writer := filled(t, 6)
	was := must(js.Stream(t.Context(), config.Name))
	must(0, writer.Trim(t.Context(), 3))
	for after := range uint64(2) {
		l := must(log.Open(t.Context(), &stale{js, was, 3}, config, false))
		if _, err := follow(t, l, after, 0); !errors.Is(err, log.ErrOvertaken) {
			t.Errorf("after %d: got %v", after, err)
		}
	}
}

func TestAFirstEntryThatCannotBeReadIsDamage(t *testing.T) {
	folder := t.TempDir()
	open := func() (*broker.Broker, *log.Log) {
		b := must(broker.Start(t.Context(), broker.Options{Listen: "127.0.0.1:0", Data: folder}))
		return b, must(log.Open(t.Context(), must(jetstream.New(registrytest.Connect(t, b.URL()))), config, true))
	}
	b, l := open()
	must(0, errors.Join(l.Append(t.Context(), entry(1)), l.Append(t.Context(), entry(2))))
	b.Close()
	block := filepath.Join(folder, "jetstream", "$G", "streams", config.Name, "msgs", "1.blk")
	must(0, os.WriteFile(block, bytes.Replace(must(os.ReadFile(block)), []byte("entry 1"), []byte("entry X"), 1), 0o600))

	b, l = open()
	defer b.Close()
	if readTo, err := follow(t, l, 0, 0); readTo != 0 || !errors.Is(err, log.ErrDamaged) {
		t.Errorf("read to %d and got %v", readTo, err)
	}
}

func TestAReplicaWithoutALeaderIsNotBelieved(t *testing.T) {
	routes := []string{must(loopback.FreeAddress()), must(loopback.FreeAddress())}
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
