package service_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/caucus/caucus/fleet/gameserver"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

const rejoinableQueues = `
datacenter = [{name = "west"}]
queue = [
  {name = "Casual", team_size = 1, rejoin_for = "1h"},
  {name = "ranked", team_size = 1, rejoin_for = "1h", ratings = true, shard = "other"},
  {name = "plaza", mode = "drop-in", rejoin_for = "1h", servers = {heartbeat = "200ms"}},
]`

func TestRejoinFindsTheLatestMatchOfAnyShardUntilItsResult(t *testing.T) {
	c := registrytest.Client(t, registrytest.Start(t, rejoinableQueues).URL)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	play := func(queue string) string {
		r := api.Registration{Version: "1", Player: "ada", Pings: map[string]float64{"west": 20}}
		registrytest.Eventually(t, "ada is queued", func() bool {
			_, err := c.Register(ctx, queue, r)
			return err == nil
		})
		r.Player = "bo"
		match, err := c.Find(ctx, queue, r)
		if err != nil {
			t.Fatal(err)
		}
		return match.ID
	}
	play("ranked")
	for _, queue := range []string{"casual", "ranked"} {
		id := play(queue)
		if got, err := c.Rejoin(ctx, "ada"); err != nil || got.ID != id {
			t.Fatalf("in %s: got %+v, %v; want %s", queue, got, err, id)
		}
		if receipt, err := c.Report(ctx, queue, api.Result{Match: id, Teams: [][]string{{"ada"}, {"bo"}}, Places: []int{1, 2}}); err != nil || receipt.Match != id {
			t.Fatalf("in %s: got %+v, %v", queue, receipt, err)
		}
		if got, err := c.Rejoin(ctx, "ada"); !errors.Is(err, api.ErrUnknownTicket) {
			t.Errorf("after the result in %s: got %+v, %v", queue, got, err)
		}
	}
	if _, err := c.Rejoin(ctx, ""); !errors.Is(err, api.ErrBadRequest) {
		t.Errorf("for nobody: %v", err)
	}
}

func TestARunningServerKeepsADroppedPlayersSeatForAWhile(t *testing.T) {
	url := registrytest.Start(t, rejoinableQueues).URL
	c := registrytest.Client(t, url)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	server := gameserver.New(registrytest.Connect(t, url), gameserver.Config{Queue: "plaza", Datacenter: "west", Version: "1", Address: "s:1", KeepSeat: time.Second})
	go func() { _ = server.Run(ctx) }()
	r := api.Registration{Version: "1", Pings: map[string]float64{"west": 20}, Data: []byte("7")}
	registrytest.Eventually(t, "the server has reported", func() bool {
		ranking, _ := c.Rank(ctx, "plaza", api.Registration{Player: "p", Version: "1", Pings: r.Pings})
		return ranking.Running == 1
	})
	for _, r.Player = range []string{"ada", "bo"} {
		match, err := c.Find(ctx, "plaza", r)
		if err == nil {
			_, err = server.Admit(ctx, r.Player, match.Tokens[r.Player])
		}
		if server.Drop(r.Player); err != nil {
			t.Fatal(err)
		}
		if r.Player == "ada" {
			if _, err := server.Admit(ctx, "ada", match.Tokens["ada"]); err != nil {
				t.Fatal(err)
			}
		}
	}
	registrytest.Eventually(t, "bo's seat is gone", func() bool {
		_, err := c.Rejoin(ctx, "bo")
		return errors.Is(err, api.ErrUnknownTicket)
	})
	if got, err := c.Rejoin(ctx, "ada"); err != nil || got.ID != server.ID() || string(server.Player("ada").Data) != "7" {
		t.Errorf("ada, who came back, got %+v, %v, and is known as %+v", got, err, server.Player("ada"))
	}
}

func TestACrowdOfRejoinsAsksOnlyTheShardsThatRecallEachPlayer(t *testing.T) {
	t.Parallel()
	const shards, strangers = 8, 400
	url := registrytest.Start(t, manyShards(shards, 1, `rejoin_for = "1h"`)).URL
	c, conn := registrytest.Client(t, url), registrytest.Connect(t, url)
	var last string
	for _, queue := range []string{"q5", "q2"} {
		for _, player := range []string{"ada", "bo"} {
			r := api.Registration{Player: player, Ticket: queue + player, Version: "1", Pings: map[string]float64{"d0": 20}}
			if player == "bo" {
				r.Wait = api.MaxWait.Seconds()
			}
			if ticket := register(t, c, queue, r); ticket.Match != nil {
				last = ticket.Match.ID
			}
		}
	}

	asked, _ := conn.SubscribeSync(api.RejoinSubject + ".*")
	replies, _ := conn.SubscribeSync("_INBOX.crowd.*")
	for i := range strangers + 1 {
		player := fmt.Sprint("stranger", i)
		if i == strangers/2 {
			player = "ada"
		}
		if err := conn.PublishRequest(api.RejoinSubject, "_INBOX.crowd."+player, fmt.Appendf(nil, `{"player": %q}`, player)); err != nil {
			t.Fatal(err)
		}
	}
	for range strangers + 1 {
		reply, err := replies.NextMsg(time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		want := string(api.ErrUnknownTicket)
		if strings.HasSuffix(reply.Subject, "ada") {
			want = last
		}
		if want == "" || !strings.Contains(string(reply.Data), want) {
			t.Fatalf("%s got %s, want %q", reply.Subject, reply.Data, want)
		}
	}
	// A shard that is slow to say whom it recalls is asked about everyone, so a busy machine needs some room.
	if questions, _, _ := asked.Pending(); questions > shards*strangers/2 {
		t.Errorf("%d rejoins made %d questions to %d shards", strangers+1, questions, shards)
	}
}
