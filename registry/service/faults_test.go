package service_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/config"
	"github.com/caucus/caucus/registry/journal"
	"github.com/caucus/caucus/registry/service"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func streamOf(t *testing.T, url, name string) (jetstream.JetStream, jetstream.Stream) {
	js := must(jetstream.New(registrytest.Connect(t, url)))
	return js, must(js.Stream(t.Context(), name))
}

func awaitWaiting(t *testing.T, c *client.Client, players int) {
	t.Helper()
	registrytest.Eventually(t, fmt.Sprint(players, " are waiting"), func() bool {
		waiting := 0
		for _, q := range persist(t, c.Status).Queues {
			waiting += q.Waiting
		}
		return waiting == players
	})
}

func TestAHandoverKeepsEvenTheHeldRequests(t *testing.T) {
	t.Parallel()
	first := registrytest.Start(t, duels)
	registrytest.Join(t, first.URL, duels)
	conn, c := registrytest.Connect(t, first.URL), registrytest.Client(t, first.URL)

	// This client knows nothing of failovers, and asks only once.
	held := must(conn.SubscribeSync(conn.NewInbox()))
	if err := conn.PublishRequest("caucus.register.duel", held.Subject, []byte(`{"player":"ada","version":"1","pings":{"west":20},"wait":30}`)); err != nil {
		t.Fatal(err)
	}
	awaitWaiting(t, c, 1)
	first.Stop()

	match := register(t, c, "duel", player("bo")).Match
	for {
		// On a slow machine the old leader may have let the request go first.
		if reply := must(held.NextMsg(30 * time.Second)); bytes.Contains(reply.Data, []byte(match.ID)) {
			return
		}
	}
}

func TestTheLastLeaderAnswersItsHeldRequestsAsItLeaves(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, duels)
	c, patient := registrytest.Client(t, r.URL), player("ada")
	patient.Wait = 30
	answer := make(chan api.Ticket)
	go func() { answer <- must(c.Register(t.Context(), "duel", patient)) }()
	awaitWaiting(t, c, 1)
	r.Stop()
	if ticket := <-answer; ticket.State != api.Queued || ticket.Waited >= 30 {
		t.Errorf("the held request got %+v", ticket)
	}
}

func TestClientsRegisterAgainWhenAllStateIsLost(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, duels)
	c := registrytest.Client(t, r.URL)
	found := make(chan *client.Match)
	go func() { found <- must(c.Find(t.Context(), "duel", player("ada"))) }()
	awaitWaiting(t, c, 1)

	js, _ := streamOf(t, r.URL, api.AllocationStream)
	leader := persist(t, c.Status).Shards[0].Leader
	if err := errors.Join(js.DeleteStream(t.Context(), api.AllocationStream), js.DeleteStream(t.Context(), journal.StreamName("main"))); err != nil {
		t.Fatal(err)
	}
	registrytest.Eventually(t, "there is a new term", func() bool {
		now := persist(t, c.Status).Shards[0].Leader
		return now != "" && now != leader
	})
	if other := must(c.Find(t.Context(), "duel", player("bo"))); other.ID != (<-found).ID {
		t.Error("the two are in different matches")
	}
	_, allocations := streamOf(t, r.URL, api.AllocationStream)
	registrytest.Eventually(t, "the match is kept", func() bool { return must(allocations.Info(t.Context())).State.Msgs == 1 })
}

func TestAFullStreamStopsAcknowledgementsAndLosesNothing(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, strings.Replace(duels, `name = "duel",`, `name = "duel", lease = "1500ms",`, 1))
	c := registrytest.Client(t, r.URL)
	js, stream := streamOf(t, r.URL, journal.StreamName("main"))
	register(t, c, "duel", player("ada"))

	limits := stream.CachedInfo().Config
	limits.MaxMsgSize = 1
	must(js.UpdateStream(t.Context(), limits))
	registrytest.Eventually(t, "readiness fails", func() bool {
		code, _ := get(r, "/readyz")
		return code == http.StatusServiceUnavailable
	})
	registrytest.Eventually(t, "requests are turned away", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		ticket, err := c.Register(ctx, "trio", player("bo"))
		if err == nil {
			t.Fatalf("a ticket was acknowledged: %+v", ticket)
		}
		return errors.Is(err, api.ErrBusy)
	})
	if code, _ := get(r, "/healthz"); code != http.StatusOK {
		t.Error("health fails, though a restart would not help")
	}

	// The outage was longer than ada's lease.
	limits.MaxMsgSize = -1
	must(js.UpdateStream(t.Context(), limits))
	if ticket := register(t, c, "duel", player("cy")); ticket.State != api.Matched {
		t.Errorf("ada did not outlast the outage: cy is %+v", ticket)
	}
}

func TestAJournalThatCannotBeReadIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		harm func(jetstream.JetStream, jetstream.Stream) error
		want error
	}{
		"a newer format": {func(js jetstream.JetStream, _ jetstream.Stream) error {
			page := []byte{journal.Format + 1}
			_, err := js.Publish(t.Context(), "caucus.journal.main", binary.LittleEndian.AppendUint32(page, crc32.Checksum(page, crc32.MakeTable(crc32.Castagnoli))))
			return err
		}, journal.ErrNewerFormat},
		"a stray message": {func(js jetstream.JetStream, _ jetstream.Stream) error {
			_, err := js.Publish(t.Context(), "caucus.journal.main", []byte("hello"))
			return err
		}, journal.ErrDamaged},
		"a page deleted":    {func(_ jetstream.JetStream, s jetstream.Stream) error { return s.DeleteMsg(t.Context(), 2) }, journal.ErrDamaged},
		"its start deleted": {func(_ jetstream.JetStream, s jetstream.Stream) error { return s.DeleteMsg(t.Context(), 1) }, journal.ErrDamaged},
		"a purge":           {func(_ jetstream.JetStream, s jetstream.Stream) error { return s.Purge(t.Context()) }, journal.ErrDamaged},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := registrytest.Start(t, duels)
			register(t, registrytest.Client(t, r.URL), "duel", player("ada"))
			r.Stop()
			js, stream := streamOf(t, r.URL, journal.StreamName("main"))
			if err := c.harm(js, stream); err != nil {
				t.Fatal(err)
			}
			before := must(stream.Info(t.Context())).State

			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			err := must(service.New(js.Conn(), must(config.Parse("caucus.toml", []byte(duels))), service.Options{})).Run(ctx)
			if after := must(stream.Info(t.Context())).State; !errors.Is(err, c.want) || after.LastSeq != before.LastSeq || after.Bytes != before.Bytes {
				t.Errorf("the service ended with %v, and the stream went from %+v to %+v", err, before, after)
			}
		})
	}
}

// Unlike the others this is not parallel: it wants the machine, and would starve them.
func TestABurstIsAnsweredInFull(t *testing.T) {
	const burst = 100_000
	r := registrytest.Start(t, `datacenter = [{name = "west"}]
queue = [{name = "casual", lease = "0s"}]
limits = {intake = 500}`)
	conn, c := registrytest.Connect(t, r.URL), registrytest.Client(t, r.URL)
	early := player("early")
	early.Version = "of its own"
	register(t, c, "casual", early)

	var accepted, busy atomic.Int64
	replies := must(conn.Subscribe(conn.NewInbox(), func(msg *nats.Msg) {
		if bytes.Contains(msg.Data, []byte(`"code":"busy"`)) && bytes.Contains(msg.Data, []byte(`"retry_after"`)) {
			busy.Add(1)
		} else if bytes.Contains(msg.Data, []byte(`"state"`)) {
			accepted.Add(1)
		}
	}))
	send := func(subject, inbox, body string) {
		if err := conn.PublishRequest(subject, inbox, []byte(body)); err != nil {
			t.Fatal(err)
		}
	}
	earlys := must(conn.SubscribeSync(conn.NewInbox()))
	for i := range burst {
		send("caucus.register.casual", replies.Subject, fmt.Sprintf(`{"player":"p%d","version":"1","pings":{"west":20}}`, i))
		if i == burst/2 {
			send("caucus.register.casual", earlys.Subject, `{"player":"early","version":"of its own","pings":{"west":20}}`)
			send("caucus.cancel.casual", earlys.Subject, `{"player":"early"}`)
		}
	}

	registrytest.Eventually(t, "every request is answered", func() bool { return accepted.Load()+busy.Load() == burst })
	both := string(must(earlys.NextMsg(time.Minute)).Data) + string(must(earlys.NextMsg(time.Minute)).Data)
	if !strings.Contains(both, `"queued"`) || !strings.Contains(both, `"cancelled"`) {
		t.Errorf("a renewal and a cancel in mid-burst got %s", both)
	}
	awaitWaiting(t, c, int(accepted.Load()%12))
	if matches := persist(t, c.Status).Queues[0].Matches; busy.Load() == 0 || matches == 0 || matches != int(accepted.Load()/12) {
		t.Errorf("%d were accepted and %d turned away, and there are %d matches", accepted.Load(), busy.Load(), matches)
	}
}

func TestAProcessThatWakesToARequestKnowsThatItWasAway(t *testing.T) {
	t.Parallel()
	r := startWith(t, duels, service.Options{})
	c := registrytest.Client(t, r.URL)
	cancel := func(ctx context.Context) (api.Ticket, error) {
		return c.Cancel(ctx, "duel", api.Cancellation{Player: "ada"})
	}
	register(t, c, "duel", player("ada"))
	persist(t, cancel)

	r.SeemStopped(t.Context(), 2*api.OutcomeKept)
	register(t, c, "duel", player("bo"))
	if ticket := persist(t, cancel); ticket.State != api.Cancelled {
		t.Errorf("an outcome that nobody could ask for is now %+v", ticket)
	}
}
