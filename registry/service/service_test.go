package service_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/config"
)

const duels = `
datacenter = [{name = "West", address = "west.example:7777"}, {name = "east"}]
queue = [{name = "duel", team_size = 1}, {name = "trio", teams = 3, team_size = 1}]
`

func player(id string) api.Registration {
	return api.Registration{Player: id, Ticket: id, Version: "1", Pings: map[string]float64{"west": 20}}
}

// persist repeats a request that met a failover, as every client must.
func persist[Reply any](t *testing.T, request func(context.Context) (Reply, error)) (reply Reply) {
	t.Helper()
	registrytest.Eventually(t, "the registry answers", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		var err error
		if reply, err = request(ctx); err != nil && !errors.Is(err, api.ErrBusy) && !errors.Is(err, client.ErrNoRegistry) {
			t.Fatal(err)
		}
		return err == nil
	})
	return reply
}

func register(t *testing.T, c *client.Client, queue string, r api.Registration) api.Ticket {
	t.Helper()
	return persist(t, func(ctx context.Context) (api.Ticket, error) { return c.Register(ctx, queue, r) })
}

func request(t *testing.T, conn *nats.Conn, subject, body string) string {
	t.Helper()
	msg, err := conn.Request(subject, []byte(body), 30*time.Second)
	if err != nil {
		t.Fatal(err)
	}
	return string(msg.Data)
}

func get(r *registrytest.Registry, route string) (int, string) {
	response := httptest.NewRecorder()
	r.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, route, nil))
	return response.Code, response.Body.String()
}

func TestPlayersAndTheirFleetHearOfOneMatch(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, duels)
	c := registrytest.Client(t, r.URL)
	hostile := "a.b *>\r\nPUB x 0\r\n\x1b[2J\"é"
	register(t, c, "duel", player(hostile))
	match := register(t, c, "DUEL", player("steam:7656")).Match
	if match == nil || match.Datacenter != "West" || match.Address != "west.example:7777" || min(match.Teams[0][0], match.Teams[1][0]) != hostile {
		t.Fatalf("the match is %+v", match)
	}

	// The fleet comes only now, and has missed nothing.
	err := c.Allocations(t.Context(), "WEST", "fleet", func(a api.Allocation) error {
		if a.ID != match.ID || a.Pings[hostile] != 20 {
			t.Errorf("the allocation is %+v", a)
		}
		return io.EOF
	})
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	if s := persist(t, c.Status); s.Datacenters[0].Players != 2 || s.Datacenters[0].Ping != 20 || s.Queues[0].Matches != 1 {
		t.Errorf("the status is %+v", s)
	}
	if _, metrics := get(r, "/metrics"); !strings.Contains(metrics, `caucus_matches_total{queue="duel"} 1`) {
		t.Errorf("the metrics lack the match:\n%s", metrics)
	}
}

func TestBadRequestsDisturbNobody(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, duels)
	conn, c := registrytest.Connect(t, r.URL), registrytest.Client(t, r.URL)
	register(t, c, "duel", player("ada"))
	for _, bad := range []struct{ subject, body, code, field string }{
		{"caucus.register.duel", `{"player":"ada",`, "bad_request", "body"},
		{"caucus.register.duel", strings.Repeat("[", 900_000), "bad_request", "body"},
		{"caucus.register.duel", `{"player":"ada","version":"1","pings":{"west":500}}`, "no_datacenter", "pings"},
		{"caucus.register.chess", `{}`, "unknown_queue", "queue"},
		{"caucus.register.duel.eu", `{}`, "unknown_queue", "queue"},
		{"caucus.cancel.duel", `{}`, "bad_request", "player"},
		{"caucus.cancel.duel", `{"ticket":"ada","player":"bo"}`, "unknown_ticket", "ticket"},
		{"caucus.drain", `{"queue":"duel","version":"1"}`, "bad_request", "body"},
	} {
		var refusal api.Refusal
		reply := request(t, conn, bad.subject, bad.body)
		if json.Unmarshal([]byte(reply), &refusal) != nil || refusal.Error == nil || string(refusal.Error.Code) != bad.code || refusal.Error.Field != bad.field {
			t.Errorf("%s %.40s is answered %s", bad.subject, bad.body, reply)
		}
	}
	if ticket := register(t, c, "duel", player("bo")); ticket.State != api.Matched {
		t.Errorf("ada is no longer there to be matched: %+v", ticket)
	}
}

func TestAReplyGoesOnlyToAnInbox(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, duels)
	conn := registrytest.Connect(t, r.URL)
	fleet, err := conn.SubscribeSync("caucus.alloc.west")
	if err != nil {
		t.Fatal(err)
	}
	for _, subject := range []string{"caucus.register.duel", "caucus.cancel.duel", "caucus.status"} {
		if err := conn.PublishRequest(subject, "caucus.alloc.west", []byte("{}")); err != nil {
			t.Fatal(err)
		}
		request(t, conn, subject, "{}") // is answered after the one before it would have been
	}
	if n, _, _ := fleet.Pending(); n > 0 {
		t.Errorf("the registry published %d replies as allocations", n)
	}
}

func TestACancelThatRacesAMatchHasOneWinner(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, duels)
	one, other := registrytest.Client(t, r.URL), registrytest.Client(t, r.URL)
	const lanes, rounds = 10, 100
	var racing sync.WaitGroup
	won := make(chan api.State, lanes*rounds)
	for lane := range lanes {
		racing.Go(func() {
			rng := rand.New(rand.NewPCG(uint64(lane), 0))
			for round := range rounds {
				first, second := player(fmt.Sprint("a", lane, "-", round)), player(fmt.Sprint("b", lane, "-", round))
				first.Version, second.Version = fmt.Sprint(lane), fmt.Sprint(lane)
				register(t, one, "duel", first)

				arrived, delay := make(chan api.Ticket), time.Duration(rng.IntN(2000)-1000)*time.Microsecond
				go func() {
					time.Sleep(delay)
					arrived <- register(t, other, "duel", second)
				}()
				time.Sleep(-delay)
				cancel := func(r api.Registration) api.Ticket {
					return persist(t, func(ctx context.Context) (api.Ticket, error) {
						return one.Cancel(ctx, "duel", api.Cancellation{Player: r.Player})
					})
				}
				outcome, told := cancel(first), <-arrived
				if last := cancel(second); outcome.State != last.State || (told.State == api.Matched) != (outcome.State == api.Matched) {
					t.Errorf("the cancel got %s, while the other player got %s and then %s", outcome.State, told.State, last.State)
				}
				won <- outcome.State
			}
		})
	}
	racing.Wait()
	close(won)
	wins := map[api.State]int{}
	for state := range won {
		wins[state]++
	}
	q := persist(t, one.Status).Queues[0]
	if wins[api.Matched] == 0 || wins[api.Cancelled] == 0 || q.Waiting != 0 || q.Matches != wins[api.Matched] || q.Cancelled != 2*wins[api.Cancelled] {
		t.Errorf("the races ended as %v, and the queue has %+v", wins, q)
	}
}

func TestAReloadKeepsTheQueue(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, duels)
	c := registrytest.Client(t, r.URL)
	register(t, c, "trio", player("ada"))
	register(t, c, "trio", player("bo"))
	reload := func(queues string) error {
		parsed, err := config.Parse("new.toml", []byte(`datacenter = [{name = "north"}, {name = "west"}]`+"\nqueue = "+queues))
		if err != nil {
			t.Fatal(err)
		}
		return r.Reload(parsed)
	}
	if err := reload(`[{name = "trio", shard = "other"}]`); err == nil {
		t.Error("a queue moved to another shard without a restart")
	}
	if err := reload(`[{name = "trio", teams = 2, team_size = 1}]`); err != nil {
		t.Fatal(err)
	}
	waiting := player("ada")
	waiting.Wait = 4
	if ticket := register(t, c, "trio", waiting); ticket.Match == nil || ticket.Match.Datacenter != "west" {
		t.Errorf("with matches of two, the two who were waiting get %+v", ticket)
	}
}

func TestShardsAreServedApartAndShownAsOne(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, `datacenter = [{name = "west"}]
queue = [{name = "duel", team_size = 1}, {name = "Ranked", team_size = 1, shard = "b"}]`)
	c, conn := registrytest.Client(t, r.URL), registrytest.Connect(t, r.URL)
	register(t, c, "duel", player("ada"))
	register(t, c, "duel", player("bo"))
	for i, spelling := range []string{"ranked", "Ranked", "RANKED"} {
		body := fmt.Sprintf(`{"player":"p%d","version":"1","pings":{"west":40}}`, i)
		if reply := request(t, conn, "caucus.register."+spelling, body); !strings.Contains(reply, `"state"`) {
			t.Errorf("queue %s answers %s", spelling, reply)
		}
	}
	s := persist(t, c.Status)
	leaderless := func(shard api.ShardStatus) bool { return shard.Leader == "" }
	if d := s.Datacenters[0]; len(s.Datacenters) != 1 || d.Players != 4 || d.Waiting != 1 || d.Ping != 30 ||
		len(s.Shards) != 2 || slices.ContainsFunc(s.Shards, leaderless) || s.Queues[1].Shard != "b" {
		t.Errorf("the status is %+v", s)
	}

	persist(t, func(ctx context.Context) ([]api.Drain, error) {
		return c.Drain(ctx, api.DrainRequest{Drain: api.Drain{Version: "1"}})
	})
	for _, queue := range []string{"duel", "ranked"} {
		if _, err := c.Register(t.Context(), queue, player("late")); !errors.Is(err, api.ErrDraining) {
			t.Errorf("after a drain, queue %s gives %v", queue, err)
		}
	}
}
