package gameserver_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/fleet/gameserver"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
)

// patience is generous, because only a failing test waits it out.
const patience = 30 * time.Second

// start runs a server whose registry is played by the test. hear returns the
// server's next message.
func start(t *testing.T) (_ *gameserver.Server, hear func() *nats.Msg) {
	t.Parallel()
	conn := registrytest.Connect(t, registrytest.NATS(t))
	messages, err := conn.SubscribeSync("caucus.server.west.>")
	check(t, err)
	server := gameserver.New(conn, gameserver.Config{Queue: "q", Datacenter: "west", Version: "1", Address: "s:1", ID: "s"})
	var running sync.WaitGroup
	running.Go(func() {
		if err := server.Run(t.Context()); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
	return server, func() *nats.Msg {
		t.Helper()
		msg, err := messages.NextMsg(patience)
		check(t, err)
		return msg
	}
}

func order(t *testing.T, msg *nats.Msg, orders api.Orders) {
	t.Helper()
	data, err := json.Marshal(orders)
	check(t, err)
	check(t, msg.Respond(data))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAShorterHeartbeatHoldsAtOnce(t *testing.T) {
	server, hear := start(t)
	order(t, hear(), api.Orders{Heartbeat: time.Hour.Seconds(), Expect: []api.Seat{{Player: "ada"}}})
	_, err := server.Admit(t.Context(), "ada", "")
	check(t, err)

	// The message that tells of ada is the last for an hour.
	var msg *nats.Msg
	for told := (api.Update{}); len(told.Joined) == 0; {
		msg = hear()
		check(t, json.Unmarshal(msg.Data, &told))
	}
	order(t, msg, api.Orders{Heartbeat: 0.05})
	for range 3 {
		hear()
	}
}

func TestOnlyThoseOnTheRosterGetInWhileTheRegistryIsSilent(t *testing.T) {
	server, _ := start(t)
	check(t, server.Seat(api.Seat{Player: "ada", Team: 1}))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	if seat, err := server.Admit(ctx, "ada", ""); err != nil || ctx.Err() != nil || seat.Team != 1 {
		t.Errorf("ada came back to %+v, %v", seat, err)
	}
	cancel()
	if _, err := server.Admit(ctx, "bo", ""); !errors.Is(err, context.Canceled) {
		t.Errorf("bo, who has no seat, got %v", err)
	}
}

func TestBansAndPinsAreReported(t *testing.T) {
	server, hear := start(t)
	check(t, server.Seat(api.Seat{Player: "ada"}))
	check(t, server.Seat(api.Seat{Player: "bo"}))
	server.Pin("bo", true)
	server.Ban("ada")
	var told api.Report
	for len(told.Banned) == 0 {
		told = api.Report{}
		check(t, json.Unmarshal(hear().Data, &told))
	}
	if len(told.Players) != 1 || !slices.Equal(told.Banned, []string{"ada"}) || !slices.Equal(told.Pinned, []string{"bo"}) {
		t.Errorf("it reported %+v", told)
	}
	if _, err := server.Admit(t.Context(), "ada", ""); !errors.Is(err, gameserver.ErrBanned) {
		t.Errorf("ada got %v", err)
	}
	server.Unban("ada")
	for told.Version == "" || len(told.Banned) > 0 {
		told = api.Report{}
		check(t, json.Unmarshal(hear().Data, &told))
	}
}

func TestABanReachesAPlayerWhoWaitsToBeAdmitted(t *testing.T) {
	server, hear := start(t)
	order(t, hear(), api.Orders{Heartbeat: 60})
	admitted := make(chan error)
	go func() {
		_, err := server.Admit(t.Context(), "ada", "")
		admitted <- err
	}()
	asked := hear()
	server.Ban("ada")
	order(t, asked, api.Orders{Seq: 2, Heartbeat: 60, Expect: []api.Seat{{Player: "ada"}}})
	if err := <-admitted; !errors.Is(err, gameserver.ErrBanned) {
		t.Errorf("ada got %v", err)
	}
}
