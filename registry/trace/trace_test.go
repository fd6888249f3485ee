package trace

import (
	"bytes"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

func queued(second int, players ...string) *ledger.Queued {
	q := &ledger.Queued{Ticket: "secret", Pool: model.PoolKey{Queue: "duel", Version: "1"}, Arrived: time.Duration(second) * time.Second}
	for _, p := range players {
		q.Members = append(q.Members, model.Member{ID: p, Skill: math.NaN(), Pings: datacenter.Pings{185, datacenter.Unreachable}})
	}
	return q
}

func ended(second int, state api.State, player string) *ledger.Ended {
	return &ledger.Ended{At: time.Duration(second) * time.Second, Queue: "duel", State: state, Tickets: []ledger.TicketSummary{{ID: "secret", Players: []string{player}}}}
}

func cancels(second int, player string) string {
	return fmt.Sprintf(`{"at":%d,"queue":"duel","cancel":%q}`+"\n", second, player)
}

func open(t *testing.T, path string, limit int64) (*Recorder, *bytes.Buffer) {
	t.Helper()
	log := new(bytes.Buffer)
	r, err := Open(path, limit, slog.New(slog.NewTextHandler(log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	return r, log
}

// record is a term that began at 10 s. Nothing is written until it is over.
func record(r *Recorder, records ...ledger.Record) {
	r.Tap(10*time.Second).Take(config.Builtin(), records)
	r.Stop()
	r.Run()
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func existing(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace.jsonl")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOnlyWhatPlayersDidIsRecorded(t *testing.T) {
	party := queued(12, "bo", "cy")
	party.Members[0].Skill = 0
	party.Members[0].Details = &model.Details{Roles: []string{"tank"}, Attributes: []model.Attribute{{Name: "platform", Value: "pc"}}}
	path := existing(t, "")
	r, _ := open(t, path, 1<<20)
	record(r,
		&ledger.Numbered{Datacenters: []string{"west", "east"}},
		queued(9, "an earlier leader's"), queued(11, "ada"), queued(11, "ada"),
		&ledger.Numbered{Datacenters: []string{"north", "west"}}, party,
		ended(13, api.Cancelled, "ada"), ended(14, api.Expired, "lapsed"),
		ended(15, api.Matched, "bo"), ended(16, api.Failed, "unhosted"), ended(300, api.Expired, "timed out"),
	)
	want := `{"at":11,"queue":"duel","version":"1","player":"ada","pings":{"west":18.5}}
{"at":12,"queue":"duel","version":"1","party":[{"player":"bo","pings":{"north":18.5},"skill":0,"roles":["tank"],"attributes":{"platform":"pc"}},{"player":"cy","pings":{"north":18.5}}]}
` + cancels(13, "ada") + cancels(14, "lapsed")
	if got := read(t, path); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestARestartMendsTheTraceAndKeepsItInOrder(t *testing.T) {
	before := cancels(50, "ada")
	for _, left := range []string{before, before + `{"a`, before + `{"at":51,"queue":"` + strings.Repeat("x", 99), strings.TrimSpace(before)} {
		path := existing(t, left)
		r, _ := open(t, path, 1<<20)
		record(r, ended(20, api.Cancelled, "bo"))
		if got := read(t, path); got != before+cancels(50, "bo") {
			t.Errorf("after %q, got\n%s", left, got)
		}
	}
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	for _, text := range []string{"[[queue]]\nname = 'duel'\n", "no newline", "{}\n"} {
		path := existing(t, text)
		if _, err := Open(path, 1<<20, nil); err == nil || read(t, path) != text {
			t.Errorf("%q: got %v", text, err)
		}
	}
	if _, err := Open(t.TempDir(), 1<<20, nil); err == nil {
		t.Error("a folder was taken")
	}
}

func TestOneRecorderToAFile(t *testing.T) {
	path := existing(t, "")
	first, _ := open(t, path, 1<<20)
	defer record(first)
	if _, err := Open(path, 1<<20, nil); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("got %v", err)
	}
}

func flood(lines int) (records []ledger.Record, text string) {
	var all strings.Builder
	for i := range lines {
		records = append(records, ended(i, api.Cancelled, "p"))
		all.WriteString(cancels(i, "p"))
	}
	return records, all.String()
}

func TestTwoFilesKeepTheLatestLines(t *testing.T) {
	const limit = 2 * batchSize
	path := existing(t, "")
	r, _ := open(t, path, limit)
	records, all := flood(10_000)
	record(r, records...)
	older, newer := read(t, path+".1"), read(t, path)
	if len(older) > limit || len(newer) > limit || !strings.HasSuffix(all, "\n"+older+newer) || r.Dropped() > 0 {
		t.Errorf("kept %d and %d bytes of %d, and dropped %d lines", len(older), len(newer), len(all), r.Dropped())
	}
}

func TestASlowDiskDropsLinesAndSaysSo(t *testing.T) {
	path := existing(t, "")
	r, log := open(t, path, 1<<30)
	records, _ := flood(backlog + 7)
	record(r, records...)
	if lines := strings.Count(read(t, path), "\n"); lines != backlog || r.Dropped() != 7 || !strings.Contains(log.String(), "dropped=7") {
		t.Errorf("wrote %d lines, dropped %d, and logged %q", lines, r.Dropped(), log)
	}
}

func TestAFailedWriteIsCountedAndTheNextIsTried(t *testing.T) {
	path := existing(t, "")
	r, log := open(t, path, 1<<30)
	r.file.open.Close()
	records, all := flood(3000)
	record(r, records...)
	got := read(t, path)
	if kept := strings.Count(got, "\n"); kept == 0 || kept+int(r.Dropped()) != 3000 || !strings.HasSuffix(all, "\n"+got) || !strings.Contains(log.String(), "closed") {
		t.Errorf("kept %d lines, dropped %d, and logged %q", kept, r.Dropped(), log)
	}
}

func FuzzOpeningKeepsEveryWholeLine(f *testing.F) {
	for _, text := range []string{"{\"at\":1}\n{\"at\":2}", "{\"at\":1}\r\n{\"a", "notes\n"} {
		f.Add([]byte(text))
	}
	path := filepath.Join(f.TempDir(), "trace.jsonl")
	f.Fuzz(func(t *testing.T, before []byte) {
		if err := os.WriteFile(path, before, 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := openFile(path, 1<<20)
		if err == nil {
			file.close()
		}
		after, _ := os.ReadFile(path)
		if !bytes.HasPrefix(after, before[:bytes.LastIndexByte(before, '\n')+1]) || err != nil && !bytes.Equal(after, before) {
			t.Errorf("it became %q, with the error %v", after, err)
		}
	})
}
