package gate_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/registrytest"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/pass"
)

func TestPlayers(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *site) {
		t.Run("the pass fixes who they are", s.passFixesWhoTheyAre)
		t.Run("the pass can fix their data", s.passCanFixTheirData)
		t.Run("a request means what it would from a backend", s.meanWhatABackendWould)
		t.Run("cannot contradict the pass", s.cannotContradictThePass)
		t.Run("cannot use another pass, or none", s.cannotUseAnotherPass)
		t.Run("cannot touch another's ticket", s.cannotTouchAnothersTicket)
		t.Run("cannot learn a mate's ticket", s.cannotLearnAMatesTicket)
		t.Run("get only their own token", s.getOnlyTheirOwnToken)
		t.Run("read only their own rank", s.readOnlyTheirOwnRank)
		t.Run("rejoin only as themselves", s.rejoinOnlyAsThemselves)
		t.Run("a gateway's marks reach the registry", s.keepAGatewaysMarks)
		t.Run("cannot steer a reply", s.cannotSteerAReply)
		t.Run("cannot exceed the rate limit", s.cannotExceedTheRateLimit)
		t.Run("cannot hoard or send without bound", s.areBounded)
		t.Run("can have the largest pass", s.canHaveTheLargestPass)
	})
}

func (s *site) passCanFixTheirData(t *testing.T) {
	for fixed, want := range map[string]string{`{"level":3}`: `"data":{"level":3}`, "": `"data":{"level":99}`} {
		heard, p := s.overhear(t, "caucus.estimate.duel"), pass.Pass{Player: "claimant"}
		if fixed != "" {
			p.Data = []byte(fixed)
		}
		must(s.player(t, p).Estimate(t.Context(), "duel", api.Registration{Version: "1", Pings: inTokyo, Data: []byte(`{"level": 99}`)}))
		if got := heard(); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("with %q on the pass, the registry hears %s", fixed, got)
		}
	}
}

func (s *site) rejoinOnlyAsThemselves(t *testing.T) {
	c := s.player(t, pass.Pass{Player: "returner"})
	heard := s.overhear(t, api.RejoinSubject)
	_, err := c.Rejoin(t.Context(), "another")
	wantRefusal(t, err, api.ErrForbidden, "player")
	_, err = c.Rejoin(t.Context(), "")
	wantRefusal(t, err, api.ErrUnknownTicket, "")
	if got := heard(); len(got) != 1 || got[0] != `{"player":"returner"}` {
		t.Errorf("the registry was asked %q", got)
	}
}

func (s *site) passFixesWhoTheyAre(t *testing.T) {
	heard := s.overhear(t, "caucus.register.ranked")
	c := s.player(t, pass.Pass{Player: "auth0|a.b *>", Skill: new(1520.0), Version: "fixed", Ticket: "given", Attributes: api.Attributes{"platform": "pc"}})
	ticket, refusal := c.ask(t, "register.ranked", c.token, "\uFEFF"+`{"pings": {"tokyo": 9}, "ticket": "mine", "attributes": {"platform": "console"}, "league": 9}`)
	if refusal != nil || ticket.ID != "given" {
		t.Fatalf("got %+v, %v", ticket, refusal)
	}
	want := `{"version":"fixed","player":"auth0|a.b *\u003e","skill":1520,"attributes":{"platform":"pc"},"ticket":"given","pings":{"tokyo":9}}`
	if got := heard(); len(got) != 1 || got[0] != want {
		t.Errorf("the registry was told %q, want %s", got, want)
	}
	if ticket, err := c.Cancel(t.Context(), "ranked", api.Cancellation{Ticket: "mine"}); err != nil || ticket.State != api.Cancelled {
		t.Errorf("cancelling: %+v, %v", ticket, err)
	}
}

func (s *site) readOnlyTheirOwnRank(t *testing.T) {
	var receipt api.Receipt
	lobby, ctx := s.as(t, backend), t.Context()
	registrytest.Eventually(t, "the ratings are read", func() bool {
		var err error
		receipt, err = lobby.Report(ctx, "ladder", api.Result{Match: "m", Teams: [][]string{{"uma"}, {"val"}}, Places: []int{1, 2}})
		return err == nil
	})
	c := s.player(t, pass.Pass{Player: "val"})
	for _, name := range []string{"", "val"} {
		if got, err := c.Standing(ctx, "ladder", name); err != nil || got != receipt.Ratings[1].Rank || got.Position != 2 {
			t.Errorf("asking for %q: %+v, %v", name, got, err)
		}
	}
	_, err := c.Standing(ctx, "ladder", "uma")
	wantRefusal(t, err, api.ErrForbidden, "player")
	_, err = c.Ratings(ctx, "ladder", "val")
	wantRefusal(t, err, api.ErrForbidden, "")
}

func (s *site) meanWhatABackendWould(t *testing.T) {
	heard := s.overhear(t, "caucus.register.duel")
	c := s.player(t, pass.Pass{Player: "abe", Version: "same", Attributes: api.Attributes{"platform": "pc"}})
	_, refusal := c.ask(t, "register.duel", c.token, `{"pings": {"oregon": null, "tokyo": 20}, "attributes": {"Platform": "console", "map": "dust", "level": 3.0, "mode": null}}`)
	want := `{"version":"same","player":"abe","attributes":{"level":"3","map":"dust","platform":"pc"},"pings":{"tokyo":20}}`
	if got := heard(); refusal != nil || len(got) != 1 || got[0] != want {
		t.Errorf("the registry was told %q, want %s; the refusal is %v", got, want, refusal)
	}
	must(c.Cancel(t.Context(), "duel", api.Cancellation{}))
}

func (s *site) cannotContradictThePass(t *testing.T) {
	heard := s.overhear(t, "caucus.register.*")
	solo := s.player(t, pass.Pass{Player: "cy", Skill: new(900.0), Version: "2", Queues: []string{"Duel"}})
	unrated := s.player(t, pass.Pass{Player: "di"})
	party := s.player(t, pass.Pass{Player: "ed", Party: []pass.Member{{Player: "flo", Skill: new(2000.0)}}})
	for _, try := range []struct {
		by          caller
		queue, body string
		code        api.Code
		field       string
	}{
		{solo, "duel", `{"player": "bo"}`, api.ErrForbidden, "player"},
		{solo, "duel", `{"player": "cy", "PLAYER": "bo"}`, api.ErrForbidden, "player"},
		{solo, "duel", `{"skill": 901}`, api.ErrForbidden, "skill"},
		{solo, "duel", `{"version": "3"}`, api.ErrForbidden, "version"},
		{solo, "ranked", `{}`, api.ErrForbidden, "queue"},
		{solo, "duel", `{"also": ["ranked"]}`, api.ErrForbidden, "also"},
		{solo, "duel", `{"party": [{"player": "cy"}, {"player": "bo"}]}`, api.ErrForbidden, "party"},
		{solo, "duel", `{"party": [{"player": "bo"}]}`, api.ErrForbidden, "party"},
		{unrated, "ranked", `{"skill": 1}`, api.ErrForbidden, "skill"},
		{unrated, "duel", `{"wait": "long"}`, api.ErrBadRequest, "wait"},
		{unrated, "duel", `{"wait"`, api.ErrBadRequest, "body"},
		{unrated, "duel", strings.Repeat(" ", api.MaxRequest) + `{}`, api.ErrBadRequest, "body"},
		{unrated, "dü€l", `{}`, api.ErrUnknownQueue, "queue"},
		{party, "doubles", `{"pings": {"tokyo": 9}}`, api.ErrForbidden, "party"},
		{party, "doubles", `{"party": [{"player": "ed"}, {"player": "ed"}]}`, api.ErrForbidden, "party"},
		{party, "doubles", `{"party": [{"player": "ed"}, {"player": "flo", "skill": 1}]}`, api.ErrForbidden, "skill"},
	} {
		_, refusal := try.by.ask(t, "register."+try.queue, try.by.token, try.body)
		if refusal == nil || refusal.Code != try.code || refusal.Field != try.field {
			t.Errorf("%.80s: %v, want %s in %s", try.body, refusal, try.code, try.field)
		}
	}
	if got := heard(); got != nil {
		t.Errorf("the registry was told %q", got)
	}
}

func (s *site) cannotUseAnotherPass(t *testing.T) {
	c := s.player(t, pass.Pass{Player: "gus"})
	for name, token := range map[string]string{
		"none":          "",
		"another's":     s.sign(pass.Pass{Player: "hal"}),
		"a backend's":   must(s.folder.Credentials(backend, time.Hour)),
		"a forged one":  newSite(t).sign(pass.Pass{Player: "gus", Skill: new(1.0)}),
		"a damaged one": c.token[:len(c.token)-2],
	} {
		for _, asks := range []string{"register.duel", "cancel.duel"} {
			if _, refusal := c.ask(t, asks, token, `{"version": "1", "pings": {"tokyo": 9}}`); refusal == nil || refusal.Field != access.PassHeader {
				t.Errorf("%s with %s: %v", asks, name, refusal)
			}
		}
	}
}

func (s *site) cannotTouchAnothersTicket(t *testing.T) {
	ctx, ivy, jo := t.Context(), s.player(t, pass.Pass{Player: "ivy"}), s.player(t, pass.Pass{Player: "jo"})
	r := api.Registration{Version: "touch", Pings: inTokyo, Ticket: "ivys"}
	tryAll := func() {
		_, err := jo.Cancel(ctx, "doubles", api.Cancellation{Player: "ivy"})
		wantRefusal(t, err, api.ErrForbidden, "player")
		_, err = jo.Cancel(ctx, "doubles", api.Cancellation{Ticket: "ivys"})
		wantRefusal(t, err, api.ErrUnknownTicket, "ticket")
		_, err = jo.Register(ctx, "doubles", r)
		wantRefusal(t, err, api.ErrBadRequest, "ticket")
	}
	must(ivy.Register(ctx, "doubles", r))
	tryAll()
	if ticket := must(ivy.Register(ctx, "doubles", r)); ticket.State != api.Queued {
		t.Errorf("ivy's ticket is %s", ticket.State)
	}
	must(ivy.Cancel(ctx, "doubles", api.Cancellation{}))
	tryAll() // nor read how it ended
}

func (s *site) cannotLearnAMatesTicket(t *testing.T) {
	ctx := t.Context()
	must(s.as(t, backend).Register(ctx, "ranked", api.Registration{Player: "kim", Version: "mate", Pings: inTokyo, Skill: new(1.0), Ticket: "kims-secret"}))
	lee := s.player(t, pass.Pass{Player: "lee", Party: []pass.Member{{Player: "kim"}}})
	_, err := lee.Register(ctx, "doubles", api.Registration{Version: "mate", Party: partyIn(inTokyo, "kim", "lee")})
	told := string(must(json.Marshal(wantRefusal(t, err, api.ErrAlreadyQueued, "party"))))
	if strings.Contains(told, "kims-secret") || strings.Contains(told, "ranked") {
		t.Errorf("lee was told %s", told)
	}

	_, err = s.player(t, pass.Pass{Player: "kim"}).Register(ctx, "duel", api.Registration{Version: "mate", Pings: inTokyo})
	if own := wantRefusal(t, err, api.ErrAlreadyQueued, "player"); own.Ticket != "kims-secret" {
		t.Errorf("kim was not told of their own ticket: %+v", own)
	}
}

func partyIn(pings map[string]float64, players ...string) (party []api.Member) {
	for _, player := range players {
		party = append(party, api.Member{Player: player, Pings: pings})
	}
	return party
}

func (s *site) getOnlyTheirOwnToken(t *testing.T) {
	s.manage(t, "tokens")
	rivals := s.as(t, backend).search(t, "doubles", api.Registration{Version: "tokens", Party: partyIn(inOregon, "r1", "r2")})
	party := []pass.Member{{Player: "max"}, {Player: "nia"}}
	r := api.Registration{Version: "tokens", Party: partyIn(inOregon, "max", "nia")}
	// The second asks only after the match is made.
	for _, m := range party {
		c := s.player(t, pass.Pass{Player: m.Player, Party: party, Ticket: "their-party"})
		match := c.search(t, "doubles", r)()
		late := must(c.Cancel(t.Context(), "doubles", api.Cancellation{}))
		for _, tokens := range []map[string]string{match.Tokens, late.Tokens} {
			if got := slices.Collect(maps.Keys(tokens)); !slices.Equal(got, []string{m.Player}) || match.ID != rivals().ID {
				t.Errorf("%s has the tokens of %q, in match %s", m.Player, got, match.ID)
			}
		}
	}
	if got := rivals().Tokens; len(got) != 2 {
		t.Errorf("the backend has the tokens %v, want its whole party's", got)
	}
}

func (s *site) keepAGatewaysMarks(t *testing.T) {
	c, heard := s.player(t, pass.Pass{Player: "marked"}), must(s.inside.SubscribeSync("caucus.estimate.duel"))
	defer func() { _ = heard.Unsubscribe() }()
	check(t, s.inside.Flush())
	for mark, want := range map[string]string{model.Repeated: model.Repeated, model.HungUp: model.HungUp, model.Answered: model.Answered, "other": ""} {
		check(t, c.conn.PublishMsg(&nats.Msg{
			Subject: c.id.Gate() + ".estimate.duel", Reply: c.id.Inbox() + ".x", Data: []byte(`{"version": "1", "pings": {"tokyo": 9}}`),
			Header: nats.Header{access.PassHeader: {c.token}, model.AgainHeader: {mark}},
		}))
		if got := must(heard.NextMsg(patience)).Header.Get(model.AgainHeader); got != want {
			t.Errorf("the mark %q arrives as %q", mark, got)
		}
	}
}

func (s *site) cannotSteerAReply(t *testing.T) {
	c, victim := s.player(t, pass.Pass{Player: "oz"}), access.OfPlayer("pat")
	for _, target := range []string{
		"caucus.alloc.tokyo", "caucus.ledger.duel", victim.Inbox() + ".x", "_INBOX.gate.any." + victim.String() + ".x", c.id.Inbox() + "0.x", "_INBOX.x",
	} {
		heard := s.overhear(t, target)
		for _, asks := range []string{"register.duel", "datacenters"} {
			msg := nats.NewMsg(c.id.Gate() + "." + asks)
			msg.Reply, msg.Data = target, []byte("{}")
			msg.Header.Set(access.PassHeader, c.token)
			check(t, c.conn.PublishMsg(msg))
		}
		// Nor by asking the server to trace a message.
		traced := nats.NewMsg(c.id.Gate() + ".datacenters")
		traced.Header.Set("Nats-Trace-Dest", target)
		traced.Header.Set("Nats-Trace-Only", "true")
		check(t, c.conn.PublishMsg(traced))

		// These follow the same paths, so any steered reply would come first.
		must(c.Datacenters(t.Context()))
		_, err := c.Register(t.Context(), "duel", api.Registration{})
		wantRefusal(t, err, api.ErrBadRequest, "pings")
		if got := heard(); got != nil {
			t.Errorf("%s heard %q", target, got)
		}
	}
}

func (s *site) cannotExceedTheRateLimit(t *testing.T) {
	const rate, burst, tries = 5, 20, 300
	began, heard := time.Now(), s.overhear(t, "caucus.cancel.duel")
	// A second connection, with a second pass, has no allowance of its own.
	conns := []caller{s.player(t, pass.Pass{Player: "quin"}), s.player(t, pass.Pass{Player: "quin", Version: "2"})}
	busy := 0
	for i := range tries {
		_, err := conns[i%2].Cancel(t.Context(), "duel", api.Cancellation{})
		if refusal, _ := errors.AsType[*api.Error](err); refusal != nil && refusal.Code == api.ErrBusy && refusal.RetryAfter > 0 {
			busy++
		}
	}
	passed, most := len(heard()), burst+int(rate*time.Since(began).Seconds())
	if passed > most || passed < burst-len(conns) || passed+busy != tries {
		t.Errorf("of %d requests %d were passed on and %d refused; at most %d may pass", tries, passed, busy, most)
	}
	if _, err := s.player(t, pass.Pass{Player: "rae"}).Datacenters(t.Context()); err != nil {
		t.Errorf("another player was held back: %v", err)
	}
}

func (s *site) areBounded(t *testing.T) {
	c := s.player(t, pass.Pass{Player: "sam"})
	for i := range 17 {
		must(c.conn.SubscribeSync(fmt.Sprint(c.id.Inbox(), ".", i)))
	}
	registrytest.Eventually(t, "a subscription is refused", func() bool { return errors.Is(c.conn.LastError(), nats.ErrMaxSubscriptionsExceeded) })

	c = s.player(t, pass.Pass{Player: "tam"})
	heard := s.overhear(t, c.id.Gate()+".>")
	_ = c.conn.Publish(c.id.Gate()+".datacenters", make([]byte, 2*api.MaxRequest)) // the library may know the limit
	_ = c.conn.Flush()                                                             // or the server hangs up
	if got := heard(); got != nil {
		t.Errorf("a message of %d bytes got through", len(got[0]))
	}
}

func (s *site) canHaveTheLargestPass(t *testing.T) {
	p := pass.Pass{Player: "uma"}
	for len(s.sign(p)) < pass.MaxSize-1000 {
		for range 4 {
			p.Party = append(p.Party, pass.Member{Player: fmt.Sprintf("%0128d", len(p.Party))})
		}
	}
	_, err := s.player(t, p).Cancel(t.Context(), "duel", api.Cancellation{})
	wantRefusal(t, err, api.ErrUnknownTicket, "player")
}

func TestAPassThatExpiresDuringASearch(t *testing.T) {
	t.Parallel()
	s, ctx := embedded(t), t.Context()
	var current atomic.Pointer[string]
	// queued returns a player whose pass has run out while they waited.
	queued := func(player string) (caller, api.Registration) {
		r := api.Registration{Version: player, Pings: inTokyo, Ticket: player}
		c := s.briefly(t, func(life time.Duration) string { return must(s.folder.Pass(pass.Pass{Player: player}, life)) }, func(token string) nats.Option {
			current.Store(&token)
			return access.Renewing(func() string { return *current.Load() })
		})
		must(s.as(t, backend).Register(ctx, "duel", api.Registration{Player: player, Version: player, Pings: inTokyo, Ticket: player}))
		time.Sleep(time.Until(must(access.Read(c.token)).Expires))
		return c, r
	}
	rival := func(version string) {
		must(s.as(t, backend).Register(ctx, "duel", api.Registration{Player: "rival of " + version, Version: version, Pings: inTokyo}))
	}

	c, r := queued("cancelled")
	_, err := c.Find(ctx, "duel", r)
	wantRefusal(t, err, api.ErrPassExpired, "")
	if status := must(s.as(t, viewer).Status(ctx)); status.Queues[0].Waiting != 0 || status.Queues[0].Cancelled != 1 {
		t.Errorf("the ticket was left behind: %+v", status.Queues[0])
	}

	c, r = queued("matched first")
	rival(r.Version)
	c.search(t, "duel", r)()

	c, r = queued("renewed")
	current.Store(new(s.sign(pass.Pass{Player: "renewed"})))
	if ticket, err := c.Register(ctx, "duel", r); err != nil || ticket.State != api.Queued || ticket.Waited == 0 {
		t.Errorf("with a new pass: %+v, %v", ticket, err)
	}
	check(t, c.conn.ForceReconnect()) // as the server does, a minute after the first pass
	rival(r.Version)
	c.search(t, "duel", r)()

	// Without a new pass there is then no way back in, and the search says so.
	locked := must(s.dial(access.Token(must(s.folder.Pass(pass.Pass{Player: "late"}, time.Nanosecond))), nats.RetryOnFailedConnect(true)))
	_, err = newCaller(t, locked).Find(ctx, "duel", r)
	wantRefusal(t, err, api.ErrPassExpired, "")
}

func TestAHeldRequestOutlivesItsGate(t *testing.T) {
	s := embedded(t)
	c, lobby := s.player(t, pass.Pass{Player: "ada"}), s.as(t, backend)
	inbox := must(c.conn.SubscribeSync(c.conn.NewInbox()))
	msg := must(access.Request(c.conn, api.Register.For("duel"), []byte(`{"version": "1", "pings": {"tokyo": 9}, "wait": 30}`)))
	msg.Reply = inbox.Subject
	check(t, c.conn.PublishMsg(msg))
	registrytest.Eventually(t, "ada is queued", func() bool { return must(lobby.Status(t.Context())).Queues[0].Waiting == 1 })

	s.gateConn.Close()
	s.openGate(t)
	must(lobby.Register(t.Context(), "duel", api.Registration{Player: "bo", Version: "1", Pings: inTokyo}))
	if reply := string(must(inbox.NextMsg(patience)).Data); !strings.Contains(reply, `"matched"`) {
		t.Errorf("ada was told %s", reply)
	}

	s.registry.Stop()
	registrytest.Eventually(t, "ada hears that no leader answers", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := c.Cancel(ctx, "duel", api.Cancellation{})
		return errors.Is(err, api.ErrBusy) && strings.Contains(err.Error(), "no leader")
	})
}
