package gate_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/caucus/caucus/fleet/gameserver"
	"github.com/caucus/caucus/fleet/manager"
	"github.com/caucus/caucus/fleet/simulated"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
	"github.com/caucus/caucus/registry/pass"
)

func TestFleets(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *site) {
		t.Run("allocations are read and acknowledged", s.allocationsAreRead)
		t.Run("events are read by backends and operators", s.eventsAreRead)
		t.Run("a reader is told of a gap", s.aReaderIsToldOfAGap)
		t.Run("a game server gets its orders", s.aGameServerGetsItsOrders)
		t.Run("nothing else is relayed", s.nothingElseIsRelayed)
		t.Run("a fleet cannot steer a reply", s.aFleetCannotSteerAReply)
		t.Run("another fleet's manager stops", func(t *testing.T) {
			m := manager.Manager{Datacenter: "tokyo", Provider: simulated.New(simulated.Config{Versions: []string{"1"}})}
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			wantRefusal(t, m.Run(ctx, s.as(t, oregon).conn), api.ErrForbidden, "")
		})
	})
}

func (s *site) allocationsAreRead(t *testing.T) {
	lobby := s.as(t, backend)
	for _, player := range []string{"ada", "bo"} {
		must(lobby.Register(t.Context(), "duel", api.Registration{Player: player, Version: "read", Pings: inTokyo}))
	}
	js := must(jetstream.New(s.inside))
	for _, reader := range []struct {
		caller
		datacenter, subscriber, consumer string
	}{
		{s.as(t, tokyo), "Tokyo", "fleet", "fleet@tokyo"},
		{lobby, "tokyo", "billing", "billing@tokyo"},
		{lobby, "*", "billing", "billing@"},
	} {
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan error)
		go func() {
			done <- reader.Allocations(ctx, reader.datacenter, reader.subscriber, func(api.Allocation) error { return nil })
		}()
		registrytest.Eventually(t, reader.consumer+" has acknowledged the match", func() bool {
			consumer, err := js.Consumer(ctx, api.AllocationStream, reader.consumer)
			return err == nil && consumer.CachedInfo().AckFloor.Consumer > 0
		})
		if stop(); !errors.Is(<-done, context.Canceled) {
			t.Errorf("%s failed", reader.consumer)
		}
	}
	wantRefusal(t, s.as(t, oregon).Allocations(t.Context(), "tokyo", "fleet", nil), api.ErrForbidden, "")
}

func (s *site) eventsAreRead(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	registrytest.Eventually(t, "a result is stored", func() bool {
		_, err := s.as(t, backend).Report(ctx, "ladder", api.Result{Match: "told", Teams: [][]string{{"a"}, {"b"}}, Places: []int{1, 2}})
		return err == nil
	})
	heard := errors.New("heard")
	for _, reader := range []caller{s.as(t, backend), s.as(t, operator)} {
		if err := reader.Events(ctx, client.EventQuery{Queue: "ladder"}, func(api.Event) error { return heard }); !errors.Is(err, heard) {
			t.Error(err)
		}
	}
	wantRefusal(t, s.as(t, tokyo).Events(ctx, client.EventQuery{}, nil), api.ErrForbidden, "")
	fleet := s.as(t, tokyo).conn
	reply := must(fleet.Request(tokyo.Gate()+".$JS.API.CONSUMER.MSG.NEXT."+api.EventStream+".any", nil, patience))
	if !bytes.Contains(reply.Data, []byte("forbidden")) {
		t.Errorf("a fleet that asks the gate itself gets %s", reply.Data)
	}
}

func (s *site) aReaderIsToldOfAGap(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	js := must(jetstream.New(s.inside))
	reader, query := s.as(t, backend), client.EventQuery{Queue: "ladder", Subscriber: "away"}
	next := func() (first api.EventType) {
		_ = reader.Events(ctx, query, func(e api.Event) error { first = e.Type; return io.EOF })
		return first
	}
	before := next()
	check(t, must(js.Stream(ctx, api.EventStream)).Purge(ctx))
	if after := next(); before != api.EventResult || after != api.EventLost {
		t.Errorf("it got %q and then %q", before, after)
	}

	must(js.Publish(ctx, api.Allocations.For("tokyo"), []byte("{}")))
	check(t, must(js.Stream(ctx, api.AllocationStream)).Purge(ctx))
	fleet := s.as(t, tokyo)
	told, stop := context.WithCancelCause(ctx)
	fleet.conn.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { stop(err) })
	if _ = fleet.Allocations(told, "tokyo", "fleet", nil); !errors.Is(context.Cause(told), client.ErrLost) {
		t.Errorf("the fleet was told %v", context.Cause(told))
	}
}

func (s *site) aGameServerGetsItsOrders(t *testing.T) {
	server := gameserver.New(s.as(t, tokyo).conn, gameserver.Config{Queue: "plaza", Datacenter: "tokyo", Version: "1", Address: "tokyo.example.com:7777"})
	var running sync.WaitGroup
	running.Go(func() { _ = server.Run(t.Context()) })
	t.Cleanup(running.Wait)

	grace := s.as(t, operator)
	r := api.Registration{Player: "cy", Version: "1", Pings: inTokyo}
	registrytest.Eventually(t, "the server is known", func() bool { return must(grace.Rank(t.Context(), "plaza", r)).Running == 1 })
	match := s.player(t, pass.Pass{Player: "cy"}).search(t, "plaza", r)()
	must(server.Admit(t.Context(), "cy", match.Tokens["cy"]))
}

func (s *site) nothingElseIsRelayed(t *testing.T) {
	const consumers, stream = "$JS.API.CONSUMER.", "." + api.AllocationStream + "."
	create := func(name, datacenter, config string) [2]string {
		return [2]string{
			consumers + "CREATE" + stream + name + ".caucus.alloc." + datacenter,
			fmt.Sprintf(`{"stream_name": %q, "config": {"durable_name": %q, "filter_subject": "caucus.alloc.%s", "ack_policy": "explicit"%s}}`,
				api.AllocationStream, name, datacenter, config),
		}
	}
	refused := func(c caller, request [2]string) bool {
		return strings.Contains(string(must(c.conn.Request(c.id.Gate()+"."+request[0], []byte(request[1]), patience)).Data), `"code":403`)
	}
	fleet, lobby := s.as(t, oregon), s.as(t, backend)
	if refused(fleet, create("fleet@oregon", "oregon", "")) || refused(lobby, create("audit@oregon", "oregon", "")) {
		t.Fatal("a consumer of one's own was refused")
	}

	for _, request := range [][2]string{
		create("fleet-tokyo", "tokyo", ""),
		create("fleet-tokyo", "oregon", ""),
		create("fleet-oregon", "tokyo", ""),
		create("fleet-oregon", "*", ""),
		create("fleet-oregon", "oregon", `, "name": "fleet-tokyo"`),
		create("fleet-oregon", "oregon", `, "filter_subject": "caucus.alloc.tokyo"`),
		create("fleet-oregon", "oregon", `, "filter_subjects": ["caucus.alloc.tokyo"]`),
		create("fleet-oregon", "oregon", `, "deliver_subject": "caucus.journal.main"`),
		create("audit@oregon", "oregon", `, "Deliver_Subject": "caucus.journal.main"`),
		{consumers + "CREATE" + stream + "fleet-oregon", create("fleet-oregon", "tokyo", "")[1]},
		{consumers + "DURABLE.CREATE" + stream + "fleet-oregon", create("fleet-oregon", "tokyo", "")[1]},
		{consumers + "CREATE.CAUCUS_JOURNAL_MAIN.fleet-oregon.caucus.alloc.oregon", create("fleet-oregon", "oregon", "")[1]},
		{consumers + "MSG.NEXT" + stream + "fleet@tokyo"},
		{consumers + "INFO" + stream + "fleet-tokyo"},
		{consumers + "DELETE" + stream + "fleet@tokyo"},
		{"$JS.ACK" + stream + "fleet@tokyo.1.1.1.1.1"},
		{"$JS.ACK._.hash" + stream + "fleet-tokyo.1.1.1.1.1"},
		{"$JS.ACK" + stream + "fleet-oregon" + stream + "fleet-tokyo.1.1.1.1.1"},
		{"$JS.PLACE" + stream + "fleet@tokyo", "{}"},
		{"$JS.PLACE" + stream + "fleet@oregon.fleet@tokyo", "{}"},
		{"$JS.API.STREAM.MSG.GET." + api.AllocationStream, `{"seq": 1}`},
		{"$JS.API.STREAM.PURGE." + api.AllocationStream},
		{"$JS.API.STREAM.DELETE.CAUCUS_JOURNAL_MAIN"},
	} {
		for _, c := range []caller{fleet, lobby} {
			if !refused(c, request) {
				t.Errorf("%s was allowed %q", c.id, request)
			}
		}
	}
	if !refused(fleet, create("audit@oregon", "oregon", "")) || !refused(lobby, create("fleet-oregon", "oregon", "")) {
		t.Error("a fleet and a backend can take each other's consumers")
	}
}

func (s *site) aFleetCannotSteerAReply(t *testing.T) {
	c := s.as(t, tokyo)
	info := c.id.Gate() + ".$JS.API.CONSUMER.INFO." + api.AllocationStream + ".fleet@tokyo"
	for target, subjects := range map[string][]string{
		"caucus.capacity.oregon": {info, api.DatacentersSubject, api.Confirmations("tokyo").For("main")},
		oregon.Inbox() + ".x":    {info},
	} {
		heard := s.overhear(t, target)
		for _, subject := range subjects {
			check(t, c.conn.PublishRequest(subject, target, nil))
			must(c.conn.Request(subject, nil, patience)) // a steered reply would come first
		}
		if got := heard(); got != nil {
			t.Errorf("%s heard %q", target, got)
		}
	}
}
