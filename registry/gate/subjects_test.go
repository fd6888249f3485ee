package gate_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/internal/subjects"
	"github.com/caucus/caucus/registry/pass"
)

// senders says whose message arrives on each subject after "caucus.". It is written apart from the table that the
// product has. The fleet is Tokyo's, and the server plays a duel there.
var senders = map[string]string{
	"register.duel": "player backend", "batch.duel": "backend", "cancel.duel": "player backend operator",
	"estimate.duel": "player backend operator", "rejoin": "player backend", "datacenters": "player backend fleet operator viewer",

	"confirm.tokyo.main": "fleet", "capacity.tokyo": "fleet", "confirm.lima.main": "", "capacity.lima": "",

	"server.tokyo.report.duel": "fleet server", "server.tokyo.report.plaza": "fleet", "server.lima.report.duel": "",
	"server.tokyo.update.duel": "fleet server", "server.tokyo.update.plaza": "fleet", "server.lima.update.duel": "",
	"server.tokyo.result.duel": "fleet server", "server.tokyo.result.plaza": "fleet", "server.lima.result.duel": "",
	"server.tokyo.end.duel": "fleet server", "server.tokyo.end.plaza": "fleet", "server.lima.end.duel": "",

	"result.duel": "backend", // a fleet's or a server's arrives on its datacenter's subject, to be checked
	"rating.duel": "backend operator", "standing.duel": "player backend operator", "leaderboard.duel": "backend operator",
	"ratings.export.duel": "operator", "ratings.import.duel": "operator", "ratings.season.duel": "operator", "ratings.void.duel": "operator",
	"player.ban": "backend operator", "player.bans": "backend operator", "player.erase": "backend operator",

	"status": "backend operator viewer", "matches": "backend operator", "stop": "backend operator",
	"queues": "player backend operator viewer", "events": "backend operator", "explain": "backend operator", "rank.duel": "operator", "drain": "operator",

	// The registry's own.
	"leader.other": "", "event.duel": "", "alloc.tokyo": "", "scale.tokyo": "", "scale.tokyo.large": "", "journal.other": "", "ledger.duel": "",
	"status.other": "", "drain.other": "", "explain.other": "", "stop.other": "", "matches.other": "", "rejoin.other": "",
	"player.ban.other": "", "player.erase.other": "", "unrate.duel": "", "ledger.~bans": "",
}

func TestEverySubjectWithEveryKindOfToken(t *testing.T) {
	t.Parallel()
	tried := map[*subjects.Subject]bool{}
	for subject := range senders {
		tried[subjects.Find(subject)] = true
	}
	for i, row := range subjects.All {
		if !tried[&subjects.All[i]] {
			t.Errorf("nothing here tries %s", row.Pattern)
		}
	}

	s, players := whole(t), 0
	apart, relay := s.gateway(t), s.connect(t, s.gatewayKeys().Login())
	passKey, own := must(pass.ReadKey(string(s.folder)+"/pass.key")), access.Scope{Datacenter: "tokyo", Queue: "duel", Match: "m"}
	always := func(token string) func() string { return func() string { return token } }
	issued := func(id access.Identity) func() string { return always(must(s.folder.Credentials(id, time.Hour))) }
	for kind, token := range map[string]func() string{
		"player":  func() string { players++; return s.sign(pass.Pass{Player: fmt.Sprint(players)}) }, // one would be over their rate
		"backend": issued(backend), "fleet": issued(tokyo), "operator": issued(operator), "viewer": issued(viewer),
		"server":           always(must(own.Issue(s.node.ServerKey, time.Hour))),
		"server, by hand":  always(must(s.folder.ServerToken(own, time.Hour))),
		"gateway":          always(relay.token),
		"expired":          always(must(s.folder.Credentials(operator, time.Nanosecond))),
		"by the pass key":  always(must(access.Issue(passKey, operator, time.Hour))),
		"by a node's key":  always(must(access.Issue(s.node.ServerKey, operator, time.Hour))),
		"by another's key": always(must(newSite(t).folder.Credentials(operator, time.Hour))),
	} {
		role, _, _ := strings.Cut(kind, ",")
		var direct *caller // nil if its login is refused
		if conn, err := s.dial(access.Token(token())); err == nil {
			direct = new(newCaller(t, conn))
		}
		for subject, roles := range senders {
			expect := func(way string, applies bool, send func(heard chan *nats.Msg)) {
				want := applies && slices.Contains(strings.Fields(roles), role)
				if got := s.arrives(t, subject, want, send); got != want {
					t.Errorf("%s, with a token (%s), %s: it arrives: %v, want %v", subject, kind, way, got, want)
				}
			}
			row, gated := subjects.Find(subject), role == "player" || role == "server"
			if direct != nil {
				expect("over NATS", !gated, func(chan *nats.Msg) {
					direct.denied(t, func() error { return direct.conn.Publish("caucus."+subject, []byte("{}")) })
				})
			}
			if direct != nil && role != "gateway" { // whose own prefix is for relaying
				expect("through the gate", gated, func(heard chan *nats.Msg) {
					direct.offer(t, direct.id.Gate()+"."+subject, direct.conn.NewInbox(), direct.token, heard)
				})
			}
			for way, url := range map[string]string{"over a node's HTTP": s.api, "over a gateway's HTTP": apart} {
				expect(way, row != nil && row.Reply != nil, func(chan *nats.Msg) {
					if status, body := s.post(t, url, token(), "caucus."+subject, "{}"); status >= http.StatusInternalServerError {
						t.Errorf("%s, with a token (%s), %s: %d %s", subject, kind, way, status, body)
					}
				})
			}
			expect("from a gateway that checks nothing", true, func(heard chan *nats.Msg) {
				carried := token()
				from := must(access.Read(carried))
				relay.offer(t, relay.id.Gate()+"."+from.String()+"."+subject, from.Inbox()+"."+relay.id.String()+"."+nats.NewInbox()[7:], carried, heard)
			})
		}
	}
}

// arrives reports whether send puts anything on a subject after "caucus.".
func (s *site) arrives(t *testing.T, subject string, expected bool, send func(heard chan *nats.Msg)) bool {
	heard := make(chan *nats.Msg, 8)
	sub := must(s.inside.ChanSubscribe("caucus."+subject, heard))
	check(t, s.inside.Flush())
	send(heard)
	check(t, s.inside.Flush())
	defer func() { check(t, sub.Unsubscribe()) }()
	if !expected {
		return len(heard) > 0
	}
	select { // the registry may have answered before the server has made this copy
	case <-heard:
		return true
	case <-time.After(patience):
		return false
	}
}

// offer sends the gate a request as it is, and returns once that is denied, answered or heard.
func (c caller) offer(t *testing.T, subject, inbox, token string, heard chan *nats.Msg) {
	t.Helper()
	replies := make(chan *nats.Msg, 8)
	defer must(c.conn.ChanSubscribe(inbox, replies)).Unsubscribe() //nolint:errcheck // the connection outlasts it
	msg := &nats.Msg{Subject: subject, Reply: inbox, Header: nats.Header{access.PassHeader: {token}}, Data: []byte("{}")}
	if c.denied(t, func() error { return c.conn.PublishMsg(msg) }) {
		return
	}
	select {
	case <-replies:
	case msg := <-heard:
		heard <- msg
	case <-time.After(patience):
		t.Fatalf("nothing came of %s", subject)
	}
}
