package backup

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/log"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/broker"
	"github.com/caucus/caucus/registry/rating/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startJetStream(t *testing.T) jetstream.JetStream {
	b := must(broker.Start(t.Context(), broker.Options{Listen: "127.0.0.1:0", Data: t.TempDir(), NoFlush: true}))
	t.Cleanup(b.Close)
	conn := must(nats.Connect(b.URL(), b.InProcess()))
	t.Cleanup(conn.Close)
	return must(jetstream.New(conn))
}

// A trimmed JetStream loses a stream's oldest message before each of the first few looks at it.
type trimmed struct {
	jetstream.JetStream
	times int
}

func (js *trimmed) Stream(ctx context.Context, name string) (jetstream.Stream, error) {
	if js.times > 0 {
		js.times--
		stream := must(js.JetStream.Stream(ctx, name))
		must(0, stream.Purge(ctx, jetstream.WithPurgeSequence(stream.CachedInfo().State.FirstSeq+1)))
	}
	return js.JetStream.Stream(ctx, name)
}

func TestASnapshotIsTakenAgainIfItsStreamWasTrimmed(t *testing.T) {
	js, name := startJetStream(t), store.StreamName("ranked")
	stream := must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: name, Subjects: []string{"results"}}))
	for range 20 {
		must(js.Publish(t.Context(), "results", []byte("a result")))
	}
	var file bytes.Buffer
	must(Write(t.Context(), &trimmed{js, 2}, []string{name}, api.Status{}, &file))
	if _, err := Write(t.Context(), &trimmed{js, attempts}, []string{name}, api.Status{}, io.Discard); err == nil || !strings.Contains(err.Error(), "trimmed") {
		t.Errorf("a stream that was trimmed every time gave %v", err)
	}

	b := must(Open(written(t, file.Bytes())))
	defer b.Close()
	hold := must(HoldAll(t.Context(), js, b.Names()))
	must(0, errors.Join(b.Restore(t.Context(), hold, b.Streams[0]), hold.Release(t.Context())))
	if state := must(stream.Info(t.Context())).State; state.FirstSeq != 3 || state.Msgs != 18 {
		t.Errorf("the restored stream is %+v", state)
	}
}

func written(t *testing.T, data []byte) (path string) {
	path = filepath.Join(t.TempDir(), "backup.zip")
	must(0, os.WriteFile(path, data, 0o600))
	return path
}

// Whatever opens has only streams that may be restored, each of which can be read.
func FuzzOpen(f *testing.F) {
	f.Add(`{"format": 1, "drains": [{"queue": "duel"}], "streams": [{"file": "s", "config": {"name": "CAUCUS_RATINGS_a"}}]}`, uint16(0), byte(0))
	f.Add(`{"format": 1, "streams": [{"file": "s", "config": {"name": "CAUCUS_RATINGS_a.>"}}]}`, uint16(0), byte(0))
	f.Add(`{"format": 1, "streams": [{"file": "../s", "config": {"name": "CAUCUS_RATINGS_a"}}]}`, uint16(40), byte(1))
	f.Fuzz(func(t *testing.T, manifest string, at uint16, flip byte) {
		var file bytes.Buffer
		archive := zip.NewWriter(&file)
		must(io.WriteString(must(archive.Create("s")), "a snapshot"))
		must(io.WriteString(must(archive.Create(manifestFile)), manifest))
		must(0, archive.Close())
		file.Bytes()[int(at)%file.Len()] ^= flip

		b, err := Open(written(t, file.Bytes()))
		if err != nil {
			return
		}
		defer b.Close()
		for _, s := range b.Streams {
			var copied bytes.Buffer
			err := b.read(s.File, func(r io.Reader) error { _, err := copied.ReadFrom(r); return err })
			if s.File == "s" && copied.String() != "a snapshot" {
				err = errors.Join(err, errors.New("it has changed"))
			}
			if queue, ok := strings.CutPrefix(s.Config.Name, store.StreamPrefix); !ok || !api.ValidName(queue) || err != nil {
				t.Errorf("it opened with the stream %q in %q: %v", s.Config.Name, s.File, err)
			}
		}
	})
}

// A late JetStream has a leader's stream appear just after the first look for it.
type late struct {
	jetstream.JetStream
	create func()
}

func (js late) Stream(ctx context.Context, name string) (jetstream.Stream, error) {
	defer js.create()
	return js.JetStream.Stream(ctx, name)
}

func TestAStreamThatIsMadeAsARestoreBeginsIsHeldToo(t *testing.T) {
	js, config := startJetStream(t), jetstream.StreamConfig{Name: store.StreamName("ranked"), Subjects: []string{"results"}}
	must(js.CreateStream(t.Context(), config))
	must(js.Publish(t.Context(), "results", []byte("a result")))
	var file bytes.Buffer
	must(Write(t.Context(), js, []string{config.Name}, api.Status{}, &file))
	must(0, js.DeleteStream(t.Context(), config.Name))
	b := must(Open(written(t, file.Bytes())))
	defer b.Close()

	var leader sync.WaitGroup
	defer leader.Wait()
	hold := must(HoldAll(t.Context(), late{js, sync.OnceFunc(func() {
		must(js.CreateStream(t.Context(), config))
		leader.Go(func() {
			open := func() error { _, err := log.Open(t.Context(), js, config, true); return err }
			for open() == nil {
				time.Sleep(10 * time.Millisecond)
			}
		})
	})}, b.Names()))
	if _, err := js.Publish(t.Context(), "results", []byte("another")); err == nil {
		t.Error("a result was stored in spite of the hold")
	}
	must(0, errors.Join(b.Restore(t.Context(), hold, b.Streams[0]), hold.Release(t.Context())))
	if next := must(js.Publish(t.Context(), "results", []byte("another"))); next.Sequence != 2 {
		t.Errorf("the next result is number %d", next.Sequence)
	}
}
