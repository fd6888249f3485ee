package streams_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/streams"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startAccount(t *testing.T, limits server.JSLimitOpts) *streams.Account {
	s := must(server.NewServer(&server.Options{DontListen: true, NoSigs: true, JetStream: true, StoreDir: t.TempDir(), JetStreamLimits: limits}))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	conn := must(nats.Connect("", nats.InProcessServer(s)))
	t.Cleanup(conn.Close)
	js := must(streams.Open(conn, jetstream.WithPublishAsyncTimeout(time.Minute)))
	return &streams.Account{JetStream: js, Needs: func() []streams.Need { return nil }}
}

func numbered(from, to int) (messages []streams.Message) {
	for n := from; n < to; n++ {
		messages = append(messages, streams.Message{Subject: "S", ID: fmt.Sprint(n), Data: fmt.Sprint(n)})
	}
	return messages
}

func TestAPublisherStoresEachMessageOnceAndInOrder(t *testing.T) {
	sized := func(bytes int) []streams.Message {
		return slices.Insert(numbered(0, 40), 20, streams.Message{Subject: "S", ID: "large", Data: string(make([]byte, bytes))})
	}
	for name, c := range map[string]struct {
		noBatches       bool
		limits          server.JSLimitOpts
		calls           [][]streams.Message
		batched, failed int
	}{
		"many":                       {calls: [][]streams.Message{numbered(0, 40)}, batched: 40},
		"few, and then many":         {calls: [][]streams.Message{numbered(0, 3), numbered(3, 40)}, batched: 37},
		"some that are stored":       {calls: [][]streams.Message{numbered(0, 3), numbered(0, 20), numbered(20, 40)}, batched: 20},
		"one twice":                  {calls: [][]streams.Message{append(numbered(0, 40), numbered(7, 8)...)}},
		"too large for the stream":   {calls: [][]streams.Message{sized(2000)}, failed: 1},
		"too large for NATS":         {calls: [][]streams.Message{sized(2 << 20)}, failed: 1},
		"a stream without batches":   {calls: [][]streams.Message{numbered(0, 40)}, noBatches: true},
		"a server with tiny batches": {calls: [][]streams.Message{numbered(0, 20), numbered(20, 40)}, limits: server.JSLimitOpts{MaxBatchSize: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			js := startAccount(t, c.limits)
			// The stream is as a release without batches made it.
			config := jetstream.StreamConfig{Name: "S", MaxMsgSize: 1000, MaxBytes: 1 << 20}
			stream := must(js.CreateStream(t.Context(), config))
			config.AllowAtomicPublish = !c.noBatches
			must(0, js.Keep(t.Context(), config))

			publisher, failed, batched := streams.Publisher{JetStream: js, Stream: "S"}, 0, 0
			for _, messages := range c.calls {
				for i, err := range publisher.Publish(t.Context(), messages) {
					if err != nil {
						if failed++; messages[i].ID != "large" || !strings.Contains(err.Error(), "maximum") {
							t.Errorf("message %s: %v", messages[i].ID, err)
						}
					}
				}
			}
			for i, want := range numbered(0, 40) {
				got := must(stream.GetMsg(t.Context(), uint64(i+1)))
				if string(got.Data) != want.ID {
					t.Fatalf("message %d is %q", i, got.Data)
				}
				batched += len(got.Header.Values("Nats-Batch-Id"))
			}
			if stored := must(stream.Info(t.Context())).State.Msgs; stored != 40 || failed != c.failed || batched != c.batched {
				t.Errorf("%d are stored, %d in batches, and %d failed", stored, batched, failed)
			}
		})
	}
}

func inPlace(n int) []streams.Message {
	all := numbered(0, n)
	for i := range all {
		all[i].InPlace = true
	}
	return all
}

func TestABatchThatLacksItsEndIsAppendedAgain(t *testing.T) {
	js := startAccount(t, server.JSLimitOpts{})
	stream := must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "S", AllowAtomicPublish: true}))
	all := inPlace(40)
	must((&streams.Publisher{JetStream: js, Stream: "S"}).Append(t.Context(), all))
	must(0, stream.DeleteMsg(t.Context(), 40))

	for successor := (streams.Publisher{JetStream: js, Stream: "S"}); len(all) > 0; {
		all = all[must(successor.Append(t.Context(), all)):]
	}
	if last := must(stream.GetLastMsgForSubject(t.Context(), "S")); string(last.Data) != "39" {
		t.Errorf("the last message is %q", last.Data)
	}
}

func TestAppendingFromAnyEarlierPlaceRepeatsNothingAndLosesNothing(t *testing.T) {
	js := startAccount(t, server.JSLimitOpts{})
	stream := must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "S", AllowAtomicPublish: true}))
	all := inPlace(600)
	// Two reports come again, of which one began a batch.
	all[20].InPlace, all[59].InPlace = false, false
	sent := slices.Concat(all[:60], all[20:21], all[60:98], all[59:60], all[98:])

	// Two take turns, as a leader does with one that was deposed. A new one begins where either has been.
	rng := rand.New(rand.NewPCG(1, 2))
	publishers, at, been := [2]streams.Publisher{}, [2]int{}, []int{0}
	step := func(who, length int) {
		publishers[who].JetStream, publishers[who].Stream = js, "S"
		at[who] += must(publishers[who].Append(t.Context(), sent[at[who]:min(len(sent), at[who]+length)]))
		been = append(been, at[who])
	}
	for _, length := range []int{20, 40, 40} {
		step(0, length)
	}
	for max(at[0], at[1]) < len(sent) {
		who := rng.IntN(2)
		if rng.IntN(8) == 0 {
			publishers[who], at[who] = streams.Publisher{}, been[max(0, len(been)-1-rng.IntN(6))]
		}
		if at[who] < max(at[0], at[1], slices.Max(been)) { // it knows of all that the other has sent
			step(who, len(sent))
		} else {
			step(who, 1+rng.IntN(40))
		}
	}

	withIDs := 0
	for i, want := range all {
		got := must(stream.GetMsg(t.Context(), uint64(i+1)))
		if string(got.Data) != want.ID {
			t.Fatalf("message %d is %q", i, got.Data)
		}
		withIDs += len(got.Header.Values(jetstream.MsgIDHeader))
	}
	if stored := must(stream.Info(t.Context())).State.Msgs; stored != 600 || withIDs > 450 {
		t.Errorf("%d are stored, %d of them with ids", stored, withIDs)
	}
}

// An olderServer says that it is nats-server 2.11, which would refuse or ignore a stream's batches.
type olderServer struct{ jetstream.JetStream }

func (s olderServer) AccountInfo(ctx context.Context) (*jetstream.AccountInfo, error) {
	info := must(s.JetStream.AccountInfo(ctx))
	info.API.Level = 1
	return info, nil
}

func TestAnOlderServerIsNotAskedForBatches(t *testing.T) {
	js := startAccount(t, server.JSLimitOpts{})
	js.JetStream = olderServer{js.JetStream}
	for range 2 { // to create it, and to update it
		must(0, js.Keep(t.Context(), jetstream.StreamConfig{Name: "S", MaxBytes: 1 << 20, AllowAtomicPublish: true}))
		if must(js.Stream(t.Context(), "S")).CachedInfo().Config.AllowAtomicPublish {
			t.Error("it was")
		}
	}
}

func TestAKeptStreamGainsSubjectsAndLosesNone(t *testing.T) {
	js := startAccount(t, server.JSLimitOpts{})
	for _, subjects := range [][]string{{"a", "b"}, {"b", "c"}, {"c"}} {
		must(0, js.Keep(t.Context(), jetstream.StreamConfig{Name: "S", MaxBytes: 1 << 20, Subjects: subjects}))
	}
	if got := fmt.Sprint(must(js.Stream(t.Context(), "S")).CachedInfo().Config.Subjects); got != "[a b c]" {
		t.Errorf("it has %s", got)
	}
}
