package node_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/broker"
	"github.com/caucus/caucus/registry/node"
)

const toml = `
datacenter = [{name = "west"}]
queue = [{name = "duel", team_size = 1}, {name = "Ranked", team_size = 1, ratings = true}, {name = "far", shard = "other"}]`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T) *registrytest.Registry {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	return registrytest.Run(t, node.Options{Config: registrytest.Config(t, toml), Broker: &broker.Options{Listen: "127.0.0.1:0", Data: t.TempDir()}, API: listener})
}

func post(ctx context.Context, r *registrytest.Registry, path, body string) (status int, refusal api.Refusal) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, r.Node.HTTPURL(r.Node.API)+"/v1/"+path, strings.NewReader(body))
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, refusal
	}
	defer reply.Body.Close()
	_ = json.NewDecoder(reply.Body).Decode(&refusal) // only a refusal's is wanted
	return reply.StatusCode, refusal
}

func TestAPlayerWhoseConnectionDropsSitsOut(t *testing.T) {
	t.Parallel()
	r := start(t)
	c := registrytest.Client(t, r.URL)
	await := func(player, cause string) {
		registrytest.Eventually(t, player+" waits because "+cause, func() bool {
			all, err := c.Explain(t.Context(), api.Inquiry{ID: player})
			return err == nil && all.Explanations[0].Ticket.Blocker.Cause == cause
		})
	}
	const held = `{"player": %q, "version": %[1]q, "pings": {"west": 9}, "wait": 30}`
	tab, closeTab := context.WithCancel(t.Context())
	go post(tab, r, "register/duel", fmt.Sprintf(held, "http"))
	gone, stays := registrytest.Connect(t, r.URL), registrytest.Connect(t, r.URL)
	go func() { _, _ = gone.RequestWithContext(tab, "caucus.register.duel", fmt.Appendf(nil, held, "nats")) }()
	go func() {
		_, _ = stays.RequestWithContext(t.Context(), "caucus.register.duel", fmt.Appendf(nil, held, "stays"))
	}()
	for _, player := range []string{"http", "nats", "stays"} {
		await(player, "too_few")
	}

	closeTab()
	gone.Close()
	await("http", "dropped")
	await("nats", "dropped")
	await("stays", "too_few")
}

func TestARequestThatNobodyServesIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	r := start(t)
	const result, query = `{"match": "m", "teams": [["a"], ["b"]], "places": [1, 2]}`, `{"players": ["a"]}`
	registrytest.Eventually(t, "the ratings are loaded", func() bool {
		status, _ := post(t.Context(), r, "rating/RANKED", query)
		return status == http.StatusOK
	})
	for _, c := range []struct {
		path, body string
		want       int
	}{
		{"ratings/exprot/ranked", "{}", 404}, {"server/west/reprot/duel", "{}", 404}, {"regsiter/duel", "{}", 404},
		{"result/rnaked", result, 404}, {"rating/rnaked", query, 404}, {"leaderboard/rnaked", "", 404}, {"ratings/export/rnaked", "", 404},
		{"rating/duel", query, 400}, {"standing/far", `{"player": "a"}`, 400}, {"result/duel", result, 200}, {"result/far", result, 200},
	} {
		if status, refusal := post(t.Context(), r, c.path, c.body); status != c.want {
			t.Errorf("%s: got %d, %v", c.path, status, refusal.Error)
		}
	}
}
