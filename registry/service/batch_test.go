package service_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

func registerAll(t *testing.T, c *client.Client, queue string, all ...api.Registration) []api.Answer {
	t.Helper()
	return persist(t, func(ctx context.Context) ([]api.Answer, error) { return c.RegisterAll(ctx, queue, all) })
}

func outline(answers []api.Answer) string {
	var words []string
	for _, a := range answers {
		if a.Error != nil {
			words = append(words, string(a.Error.Code)+":"+a.Error.Field)
		} else {
			words = append(words, a.ID+":"+string(a.State))
		}
	}
	return strings.Join(words, " ")
}

func TestABatchIsAnsweredWhenEachWouldHaveBeen(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, duels)
	c := registrytest.Client(t, r.URL)
	batch := []api.Registration{player("ada"), player("ada"), player("bo"), player("cy")}
	for i := range batch {
		batch[i].Wait = 1
	}
	first := registerAll(t, c, "duel", batch...)
	if got, want := outline(first), "ada:matched ada:matched bo:matched cy:queued"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}

	match := register(t, c, "duel", player("di")).Match
	again := registerAll(t, c, "DUEL", batch...)
	if again[0].Match.ID != first[0].Match.ID || again[3].Match == nil || again[3].Match.ID != match.ID {
		t.Errorf("the repeat is answered %s", outline(again))
	}
	if s := persist(t, c.Status); s.Queues[0].Matches != 2 || s.Queues[0].Waiting != 0 {
		t.Errorf("the repeat queued someone: %+v", s.Queues[0])
	}
}

func TestOneBadRegistrationSpoilsNoBatch(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, duels)
	conn := registrytest.Connect(t, r.URL)
	c := registrytest.Client(t, r.URL)
	register(t, c, "trio", player("busy"))
	var reply api.Answers
	body := request(t, conn, "caucus.batch.duel", "\uFEFF"+`{"later": [1], "Registrations": [
		{"player": "ada", "ticket": "ada", "version": "1", "pings": {"west": 20.5, "mars": 1}, "wait": 1},
		{"player": "a", "ticket": "a", "version": "1", "pings": {"west": -1}, "data": "]}"},
		{"player": "b", "version": "1", "pings": {"west": 20}},
		{"player": "c", "ticket": "c", "version": "1", "pings": {"west": 20}, "wait": 5},
		{"player": "d", "ticket": "d", "version": "1", "pings": {"west": 900}},
		{"player": "busy", "ticket": "e", "version": "1", "pings": {"west": 20}},
		null,
		{"player": "bo", "ticket": "bo", "version": "1", "pings": {"west": 20}, "wait": 1}]}`)
	if err := json.Unmarshal([]byte(body), &reply); err != nil {
		t.Fatal(err)
	}
	want := "ada:matched bad_request:pings.west bad_request:ticket bad_request:wait no_datacenter:pings already_queued:player bad_request:body bo:matched"
	if got := outline(reply.Answers); got != want || len(reply.Answers[0].Ignored) != 1 || reply.Answers[7].Ignored != nil {
		t.Errorf("got  %s\nwant %s\nin %s", got, want, body)
	}

	entry := `{"player": "cy", "ticket": "cy", "version": "1", "pings": {"west": 20}}`
	for body, field := range map[string]string{
		`{}`: "registrations", `{"registrations": []}`: "registrations", `[` + entry + `]`: "body",
		`{"registrations": [` + entry + `, {"player": oops}]}`:                        "body",
		`{"registrations": [` + strings.Repeat(entry+",", api.MaxList) + entry + `]}`: "registrations",
	} {
		var refusal api.Refusal
		if reply := request(t, conn, "caucus.batch.duel", body); json.Unmarshal([]byte(reply), &refusal) != nil || refusal.Error == nil || refusal.Error.Field != field {
			t.Errorf("%.60s is answered %.200s", body, reply)
		}
	}
	if s := persist(t, c.Status); s.Queues[0].Waiting != 0 {
		t.Error("a batch that was refused whole queued someone")
	}
}

func TestAnswersThatDoNotFitAReplyAreAskedForAgain(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, `datacenter = [{name = "west"}]`+"\n"+`queue = [{name = "royale", teams = 200, team_size = 1}]`)
	c := registrytest.Client(t, r.URL)
	var left []api.Registration
	for i := range 200 {
		left = append(left, player(fmt.Sprintf("%0128d", i)))
	}
	matches, rounds := map[string]int{}, 0
	for ; len(left) > 0 && rounds < 20; rounds++ {
		asked := left
		left = nil
		for i, a := range registerAll(t, c, "royale", asked...) {
			switch {
			case a.Error != nil && !errors.Is(a.Error, api.ErrBusy):
				t.Fatal(a.Error)
			case a.Error != nil || a.Match == nil:
				left = append(left, asked[i])
			default:
				matches[a.Match.ID]++
			}
		}
	}
	if len(left) > 0 || len(matches) != 1 || rounds < 5 {
		t.Errorf("after %d rounds, %d have not heard, and the others heard of %v", rounds, len(left), matches)
	}
}
