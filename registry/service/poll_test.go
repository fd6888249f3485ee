package service_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

// wantPolled moves a poll on until it has had some ids, with "lost" for a gap and no flood, and nothing more.
func (r *streamRig) wantPolled(poll *api.EventPoll, want string) {
	r.t.Helper()
	var ids []string
	for more := true; more; {
		page := persist(r.t, func(ctx context.Context) (api.EventPage, error) { return r.client.PollEvents(ctx, *poll) })
		for _, e := range page.Events {
			if e.Type == api.EventLost {
				ids = append(ids, "lost")
			} else if e.ID != "flood" {
				ids = append(ids, e.ID)
			}
		}
		more, poll.Cursor = page.Cursor != poll.Cursor, page.Cursor
	}
	if got := strings.Join(ids, " "); got != want {
		r.t.Errorf("the poll of %q got %q, want %q", poll.Queue, got, want)
	}
}

func TestACursorMissesNothingOrIsTold(t *testing.T) {
	r := startStreams(t)
	all, one, late := &api.EventPoll{}, &api.EventPoll{Queue: "QUIET"}, &api.EventPoll{Cursor: "Now\n"}
	r.wantPolled(all, "")
	r.put(busy, "a")
	r.put(quiet, "b")
	r.wantPolled(all, "a b")
	r.wantPolled(one, "b")
	r.wantPolled(late, "")

	r.restart(func() { r.put(busy, "c") })
	r.wantPolled(all, "c")
	r.wantPolled(late, "c")

	// Those that keep up lose nothing, though the stream drops what they have read.
	for range 3 {
		r.put(busy, slices.Repeat([]string{"flood"}, 20)...)
		r.wantPolled(all, "")
		r.wantPolled(one, "")
	}
	r.put(quiet, "d")
	r.wantPolled(one, "d")
	r.wantPolled(all, "d")
	r.wantPolled(&api.EventPoll{}, "d")
	r.wantPolled(late, "lost d")
	if !slices.ContainsFunc(r.Status(t.Context()).Problems, func(p api.Problem) bool { return p.Kind == "events_lost" }) {
		t.Error("operators are not told")
	}

	r.put(busy, "e")
	must(0, must(r.js.Stream(t.Context(), api.EventStream)).Purge(t.Context()))
	r.wantPolled(all, "lost")
	must(0, r.js.DeleteStream(t.Context(), api.EventStream))
	r.wantPolled(all, "lost")
	r.put(quiet, "f")
	r.wantPolled(all, "f")
	r.wantPolled(one, "lost f")
}

// A stream that is restored, or loses its end in a power cut, keeps its age and uses sequence numbers again.
func TestACursorIntoAStreamThatWentBackIsTold(t *testing.T) {
	r := startStreams(t)
	soon, later := &api.EventPoll{}, &api.EventPoll{}
	r.put(busy, "a", "b")
	r.wantPolled(soon, "a b")
	r.wantPolled(later, "a b")

	info := must(r.js.Stream(t.Context(), api.EventStream)).CachedInfo()
	info.Config.Metadata = map[string]string{"caucus.created": info.Created.Format("2006-01-02T15:04:05.999999999Z07:00")}
	r.restart(func() {
		must(0, r.js.DeleteStream(t.Context(), api.EventStream))
		must(r.js.CreateStream(t.Context(), info.Config))
	})
	r.put(busy, "a")
	r.wantPolled(soon, "lost a")
	r.put(busy, "x", "y")
	r.wantPolled(later, "lost a x y")
}

func TestAHeldPollHearsOfAMatchFromAStreamOfTheLastRelease(t *testing.T) {
	t.Parallel()
	url := registrytest.NATS(t)
	js := must(jetstream.New(registrytest.Connect(t, url)))
	must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: api.EventStream, Subjects: []string{api.Events.For("*")}}))
	registrytest.Join(t, url, strings.Replace(duels, `"duel",`, `"duel", events = true,`, 1))
	c, started := registrytest.Client(t, url), errors.New("started")
	var match *api.Match
	err := c.FollowEvents(t.Context(), api.EventPoll{}, func(page api.EventPage) error {
		if match == nil {
			register(t, c, "duel", player("ada"))
			match = register(t, c, "duel", player("bo")).Match
		}
		for _, e := range page.Events {
			if e.Type == api.EventStarted {
				if e.Match != match.ID || e.Address != "west.example:7777" || fmt.Sprint(e.Teams, page.Without) != fmt.Sprint(match.Teams, []string{"trio"}) {
					t.Errorf("the page is %+v", page)
				}
				return started
			}
		}
		return nil
	})
	if !errors.Is(err, started) {
		t.Fatal(err)
	}
	if found := must(c.Explain(t.Context(), api.Inquiry{ID: "ada"})).Explanations[0]; found.Match.Address != match.Address {
		t.Errorf("ada's match is %+v", found.Match)
	}
	for poll, want := range map[api.EventPoll]api.Code{
		{Queue: "trio"}: api.ErrEventsOff, {Queue: "chess"}: api.ErrUnknownQueue, {Cursor: "1-2"}: api.ErrBadRequest, {Cursor: "0-0-0"}: api.ErrBadRequest,
		{Cursor: "18f709bc1d701905-a7-18f709bda8b52c0"}: api.ErrBadRequest, {Wait: 31}: api.ErrBadRequest,
	} {
		if _, err := c.PollEvents(t.Context(), poll); !errors.Is(err, want) {
			t.Errorf("%+v: %v, want %s", poll, err, want)
		}
	}
}

func TestOneSendersPollsLeaveRoomForAnothers(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, remembering)
	c, greedy := registrytest.Client(t, r.URL), registrytest.Connect(t, r.URL)
	persist(t, func(ctx context.Context) (api.EventPage, error) { return c.PollEvents(ctx, api.EventPoll{}) })

	inbox := greedy.NewInbox()
	replies := must(greedy.SubscribeSync(inbox + ".*"))
	for i := range api.MaxPolls + 1 {
		must(0, greedy.PublishRequest(api.EventsSubject, fmt.Sprint(inbox, ".", i), []byte(`{"cursor": "now", "wait": 30}`)))
	}
	if first := must(replies.NextMsgWithContext(briefly(t))); first.Subject != fmt.Sprint(inbox, ".", api.MaxPolls) || !strings.Contains(string(first.Data), "busy") {
		t.Errorf("the first reply is %s, to %s", first.Data, first.Subject)
	}
	if _, err := c.PollEvents(briefly(t), api.EventPoll{}); err != nil {
		t.Errorf("another sender got %v", err)
	}
}

func TestAPollDoesNotWaitBehindAllOfAnothersPages(t *testing.T) {
	const greedy = 100
	r := startStreams(t)
	r.put(busy, slices.Repeat([]string{"flood"}, 20)...)
	r.wantPolled(&api.EventPoll{}, "")

	conn := r.js.Conn()
	inbox := conn.NewInbox()
	replies := must(conn.SubscribeSync(inbox + ".>"))
	for i := range greedy {
		must(0, conn.PublishRequest(api.EventsSubject, fmt.Sprint(inbox, ".greedy.", i), nil))
	}
	must(replies.NextMsg(time.Minute)) // by now it has begun on them all
	must(0, conn.PublishRequest(api.EventsSubject, inbox+".honest.0", nil))
	for before := 0; must(replies.NextMsg(time.Minute)).Subject != inbox+".honest.0"; before++ {
		if before > greedy/2 {
			t.Fatalf("it is still unanswered after %d of the other's", before)
		}
	}
}
