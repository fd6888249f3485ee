package gate_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/fleet/gameserver"
	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

const hosted = `
[[datacenter]]
name = "Oregon"
managed = true
[[datacenter]]
name = "tokyo"

[[queue]]
name = "Ranked"
team_size = 1
ratings = true
max_length = "45m"
[[queue]]
name = "duel"
team_size = 1
[[queue]]
name = "plaza"
mode = "drop-in"
`

// A host is Oregon's fleet manager, as the protocol describes one, and a backend to bring it players.
type host struct {
	caller
	lobby  caller
	orders *nats.Subscription
}

func (s *site) host(t testing.TB) *host {
	h := &host{caller: s.as(t, oregon), lobby: s.as(t, backend)}
	h.orders = must(h.conn.SubscribeSync(h.conn.NewInbox()))
	capacity := must(json.Marshal(api.Capacity{Host: "h1", Inbox: h.orders.Subject, Versions: []api.Servers{{Version: "1", Ready: 100}}}))
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for tick := time.Tick(100 * time.Millisecond); t.Context().Err() == nil; <-tick {
			_ = h.conn.Publish("caucus.capacity.oregon", capacity)
		}
	})
	t.Cleanup(reporting.Wait)
	return h
}

// play returns the order for a match of these players, once they have been told of it.
func (h *host) play(t testing.TB, queue string, players ...string) (order api.HostOrder) {
	var told sync.WaitGroup
	defer told.Wait()
	for _, player := range players {
		told.Go(func() {
			if _, err := h.lobby.Find(t.Context(), queue, api.Registration{Player: player, Version: "1", Pings: inOregon}); err != nil {
				t.Error(err)
			}
		})
	}
	for order.Allocation == nil || order.Allocation.Pings[players[0]] == 0 {
		order = api.HostOrder{}
		check(t, json.Unmarshal(must(h.orders.NextMsg(patience)).Data, &order))
	}
	must(h.conn.Request(order.Allocation.Confirm, must(json.Marshal(api.Confirmation{Match: order.Allocation.ID, Address: "a:1", Secret: "s"})), patience))
	return order
}

func resultOf(m api.Match) api.Result {
	return api.Result{Match: m.ID, Teams: m.Teams, Places: []int{1, 2}}
}

func TestAServersTokenIsForItsOwnMatchAlone(t *testing.T) {
	t.Parallel()
	s, ctx := whole(t), t.Context()
	h, published := s.host(t), s.overhear(t, "caucus.alloc.*")
	own, other := h.play(t, "ranked", "ada", "bo"), h.play(t, "ranked", "cy", "di")
	registrytest.Eventually(t, "an allocation is published", func() bool {
		heard := strings.Join(published(), "")
		if strings.Contains(heard, "eyJ") {
			t.Errorf("a token is published: %s", heard)
		}
		return heard != ""
	})

	file := filepath.Join(t.TempDir(), "token")
	if err := access.Files(file, "")(&nats.Options{}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("before there is a token: %v", err)
	}
	check(t, os.WriteFile(file, []byte(own.Token), 0o600))
	server, match := s.connect(t, access.Files(file, "")), own.Allocation.Match
	refused := func(_ api.Receipt, err error) error { return err }
	wantRefusal(t, refused(server.Report(ctx, "ranked", resultOf(other.Allocation.Match))), api.ErrForbidden, "match")
	wantRefusal(t, refused(server.Report(ctx, "ranked", resultOf(api.Match{ID: "never-made", Teams: match.Teams}))), api.ErrForbidden, "match")
	wantRefusal(t, refused(server.Report(ctx, "ranked", resultOf(api.Match{ID: match.ID, Teams: other.Allocation.Teams}))), api.ErrForbidden, "teams")
	wantRefusal(t, refused(server.Report(ctx, "duel", resultOf(match))), api.ErrForbidden, "queue")
	wantRefusal(t, server.End(ctx, "oregon", "ranked", other.Allocation.ID), api.ErrForbidden, "match")
	wantRefusal(t, server.End(ctx, "tokyo", "ranked", match.ID), api.ErrForbidden, "datacenter")

	othersResult := string(must(json.Marshal(resultOf(other.Allocation.Match))))
	for name, header := range map[string]nats.Header{
		"no token":              {model.MatchHeader: {other.Allocation.ID}},
		"the other's token":     {access.PassHeader: {other.Token}},
		"its manager's token":   {access.PassHeader: {h.token}},
		"a header of its own":   {access.PassHeader: {own.Token}, model.MatchHeader: {other.Allocation.ID}},
		"a header that's empty": {access.PassHeader: {own.Token}, model.MatchHeader: {""}, model.AgainHeader: {model.Repeated}},
	} {
		reply := must(server.conn.RequestMsg(&nats.Msg{Subject: server.id.Gate() + ".result.ranked", Header: header, Data: []byte(othersResult)}, patience))
		if !strings.Contains(string(reply.Data), `"forbidden"`) {
			t.Errorf("with %s: %s", name, reply.Data)
		}
	}
	if status, body := s.post(t, s.api, own.Token, "caucus.result.ranked", othersResult); status != http.StatusForbidden {
		t.Errorf("over HTTP: %d %s", status, body)
	}

	misled, aimed := s.overhear(t, h.id.Inbox()+".aimed"), must(access.Request(server.conn, "caucus.result.ranked", []byte("{}")))
	aimed.Reply = h.id.Inbox() + ".aimed"
	check(t, server.conn.PublishMsg(aimed))
	if receipt := must(server.Report(ctx, "RANKED", resultOf(match))); len(receipt.Ratings) != 2 || receipt.Repeat {
		t.Errorf("its own result: %+v", receipt)
	}
	if heard := misled(); len(heard) > 0 {
		t.Errorf("a reply went to another's inbox: %s", heard)
	}
	check(t, server.EndAs(ctx, "Oregon", "ranked", api.Ending{Match: match.ID, How: api.Finished}))
	if status, body := s.post(t, s.api, other.Token, "caucus.result.ranked", othersResult); status != http.StatusOK || strings.Contains(body, `"repeat":true`) {
		t.Errorf("the other's own result, over HTTP: %d %s", status, body)
	}
	check(t, server.conn.LastError())

	for _, c := range []struct {
		token string
		want  time.Duration
	}{{own.Token, 55 * time.Minute}, {h.play(t, "duel", "e", "f").Token, 24*time.Hour + 10*time.Minute}, {h.play(t, "plaza", "g").Token, 365 * 24 * time.Hour}} {
		if b := must(access.Read(c.token)); (time.Until(b.Expires) - c.want).Abs() > 2*patience {
			t.Errorf("a token for %s lasts %v, want %v", b.Scope.Queue, time.Until(b.Expires), c.want)
		}
	}
}

func TestAFleetsResultIsCheckedHoweverItIsSent(t *testing.T) {
	t.Parallel()
	s, ctx := whole(t), t.Context()
	h, abroad := s.host(t), s.as(t, tokyo)
	match := h.play(t, "ranked", "ada", "bo").Allocation.Match
	result := string(must(json.Marshal(resultOf(match))))

	_, err := h.Report(ctx, "ranked", resultOf(api.Match{ID: "never-made", Teams: match.Teams}))
	wantRefusal(t, err, api.ErrUnknownMatch, "match")
	_, err = abroad.Report(ctx, "ranked", resultOf(match))
	wantRefusal(t, err, api.ErrForbidden, "match")
	if status, body := s.post(t, s.api, abroad.token, "caucus.result.ranked", result); status != http.StatusForbidden {
		t.Errorf("over HTTP: %d %s", status, body)
	}
	if !abroad.denied(t, func() error { return abroad.conn.Publish("caucus.result.ranked", []byte(result)) }) {
		t.Error("a fleet may use the subject that is believed")
	}
	if receipt := must(h.Report(ctx, "ranked", resultOf(match))); len(receipt.Ratings) != 2 || receipt.Repeat {
		t.Errorf("its own result: %+v", receipt)
	}
}

// serve runs a game server until the test ends.
func serve(t *testing.T, c caller, config gameserver.Config) *gameserver.Server {
	server := gameserver.New(c.conn, config)
	var running sync.WaitGroup
	running.Go(func() {
		if err := server.Run(t.Context()); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
	return server
}

func TestAServerTakesPlayersUntilItsMatchIsOver(t *testing.T) {
	t.Parallel()
	s, ctx := whole(t), t.Context()
	h := s.host(t)
	order := h.play(t, "plaza", "ada")
	own, id := s.connect(t, access.Token(order.Token)), order.Allocation.ID
	config := gameserver.Config{Queue: "plaza", Datacenter: "oregon", Version: "1", Address: "a:1", ID: id, Secret: "s"}
	server := serve(t, own, config)
	match := h.lobby.search(t, "plaza", api.Registration{Player: "bo", Version: "1", Pings: inOregon})()
	must(server.Admit(ctx, "bo", match.Tokens["bo"]))

	brief, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	config.ID = "another"
	wantRefusal(t, gameserver.New(own.conn, config).Run(brief), api.ErrForbidden, "server")
	check(t, h.End(ctx, "oregon", "plaza", id))
	config.ID = id
	wantRefusal(t, gameserver.New(own.conn, config).Run(brief), api.ErrForbidden, "server")
}

func TestAnOperatorIssuesATokenForAServerThatWasNotAllocated(t *testing.T) {
	t.Parallel()
	s := whole(t)
	token := must(s.folder.ServerToken(access.Scope{Datacenter: "Tokyo", Queue: "plaza", Match: "Harbor-7"}, time.Hour))
	server := serve(t, s.connect(t, access.Token(token)), gameserver.Config{Queue: "plaza", Datacenter: "tokyo", Version: "1", Address: "a:1"})
	lobby := s.as(t, backend)
	registrytest.Eventually(t, "it has reported", func() bool {
		status := must(lobby.Status(t.Context()))
		return strings.Contains(string(must(json.Marshal(status))), `"servers":1,`)
	})
	match := lobby.search(t, "plaza", api.Registration{Player: "ada", Version: "1", Pings: inTokyo})()
	if must(server.Admit(t.Context(), "ada", match.Tokens["ada"])); match.ID != "Harbor-7" {
		t.Errorf("the player is sent to %s", match.ID)
	}

	// A token is refused from the moment that it is revoked, even on an open connection.
	again := s.connect(t, access.Token(token))
	check(t, os.WriteFile(filepath.Join(s.folder.Node(), "revoked"), []byte(token), 0o600))
	s.registry.Node.ReloadKeys()
	wantRefusal(t, again.End(t.Context(), "tokyo", "plaza", "Harbor-7"), api.ErrForbidden, access.PassHeader)
}

func TestAServerIsRateLimitedByRequestsAndBytes(t *testing.T) {
	t.Parallel()
	s := whole(t)
	for id, c := range map[string]struct{ size, atOnce, allowed int }{"many": {0, 2000, 190}, "large": {api.MaxReport - 100, 30, 5}} {
		server := s.connect(t, access.Token(must(s.folder.ServerToken(access.Scope{Datacenter: "tokyo", Queue: "plaza", Match: id}, time.Hour))))
		replies, began := must(server.conn.SubscribeSync(server.conn.NewInbox())), time.Now()
		msg := must(access.Request(server.conn, "caucus.server.tokyo.update.plaza", fmt.Appendf(nil, `{"server": %q}%*s`, id, c.size, "")))
		msg.Reply = replies.Subject
		for range c.atOnce {
			check(t, server.conn.PublishMsg(msg))
		}
		passed := 0
		for range c.atOnce {
			if !strings.Contains(string(must(replies.NextMsg(patience)).Data), `"busy"`) {
				passed++
			}
		}
		if most := float64(c.allowed+1) * (1.1 + time.Since(began).Seconds()); passed < c.allowed || float64(passed) > most {
			t.Errorf("%s: %d passed, want %d to %.0f", id, passed, c.allowed, most)
		}
	}
}
