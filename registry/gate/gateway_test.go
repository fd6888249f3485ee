package gate_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/pass"
)

func TestAGatewaysKeysDoNothingWithoutACallersToken(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *site) {
		relay, heard := s.connect(t, s.gatewayKeys().Login()), s.overhear(t, "caucus.ratings.>")
		ask := func(from access.Identity, asks, token string) string {
			replies := must(relay.conn.SubscribeSync(from.Inbox() + "." + relay.id.String() + "." + nats.NewInbox()[7:]))
			check(t, relay.conn.PublishMsg(&nats.Msg{
				Subject: relay.id.Gate() + "." + from.String() + "." + asks, Reply: replies.Subject, Header: nats.Header{access.PassHeader: {token}},
			}))
			return string(must(replies.NextMsg(patience)).Data)
		}
		operators, backends := must(s.folder.Credentials(operator, time.Hour)), must(s.folder.Credentials(backend, time.Hour))
		for _, c := range []struct {
			from        access.Identity
			asks, token string
		}{
			{operator, "ratings.import.ladder", ""}, {operator, "ratings.import.ladder", relay.token}, {operator, "ratings.import.ladder", backends},
			{operator, "status", ""}, {relay.id, operator.String() + ".status", operators},
			{backend, "$JS.API.CONSUMER.INFO.CAUCUS_ALLOCATIONS.lobby@", ""}, {backend, "$JS.API.CONSUMER.INFO.CAUCUS_ALLOCATIONS.lobby@", backends},
		} {
			if reply := ask(c.from, c.asks, c.token); !strings.Contains(reply, `"code":"forbidden"`) {
				t.Errorf("%s as %s, with %.12q: %s", c.asks, c.from, c.token, reply)
			}
		}
		if got := heard(); got != nil {
			t.Errorf("the ratings were sent %q", got)
		}

		for range 100 {
			ask(access.OfPlayer("ada"), "datacenters", "")
		}
		if reply := ask(access.OfPlayer("ada"), "datacenters", s.sign(pass.Pass{Player: "ada"})); !strings.Contains(reply, "tokyo") {
			t.Errorf("after requests that were only in her name, ada gets %s", reply)
		}
	})
}

func TestAGatewayWithItsOwnKeysHoldsRequestsAndHeedsTheNodesRevocations(t *testing.T) {
	t.Parallel()
	s := whole(t)
	url, lobby := s.gateway(t), must(s.folder.Credentials(backend, time.Hour))
	expect := func(token, subject, body string, status int, says string) {
		if got, reply := s.post(t, url, token, subject, body); got != status || !strings.Contains(reply, says) {
			t.Errorf("%s: %d %s, want %d with %s", subject, got, reply, status, says)
		}
	}
	const search = `"version": "1", "pings": {"tokyo": 9}, "wait": 30`
	held := make(chan struct{})
	go func() {
		defer close(held)
		expect(s.sign(pass.Pass{Player: "ada"}), "caucus.register.duel", "{"+search+"}", http.StatusOK, "matched")
	}()
	expect(lobby, "caucus.register.duel", `{"player": "bo", `+search+"}", http.StatusOK, "matched")
	<-held

	check(t, os.WriteFile(filepath.Join(s.folder.Node(), "revoked"), []byte(lobby), 0o600))
	s.registry.Node.ReloadKeys()
	expect(lobby, "caucus.status", "", http.StatusForbidden, "revoked")
}

// A node checks for itself what a gateway relays, and only once what comes to its own API.
func TestANodeChecksEachPassOnceHoweverItComes(t *testing.T) {
	t.Parallel()
	s := whole(t)
	for way, url := range map[string]string{"its own API": s.api, "a gateway": s.gateway(t)} {
		before, token := s.registry.Node.Verifier.Checked(), s.sign(pass.Pass{Player: way})
		for _, subject := range []string{"caucus.register.duel", "caucus.register.duel", "caucus.cancel.duel"} {
			body := `{"ticket": "` + way + `", "version": "1", "pings": {"tokyo": 9}}`
			if strings.Contains(subject, "cancel") {
				body = `{"ticket": "` + way + `"}`
			}
			if status, reply := s.post(t, url, token, subject, body); status != http.StatusOK {
				t.Fatalf("by %s: %d %s", way, status, reply)
			}
		}
		if checked := s.registry.Node.Verifier.Checked() - before; checked != 1 {
			t.Errorf("by %s, the node checked %d signatures", way, checked)
		}
	}
}

func TestANodesOwnAPIHoldsAPlayerToTheirPassAndTheirShare(t *testing.T) {
	t.Parallel()
	s := whole(t)
	relayed := s.overhear(t, access.Gates+".>")
	ada := s.sign(pass.Pass{Player: "ada", Party: []pass.Member{{Player: "bo"}}})
	if status, reply := s.post(t, s.api, ada, "caucus.register.duel", `{"player": "cy", "version": "1", "pings": {"tokyo": 9}}`); status != http.StatusForbidden {
		t.Errorf("as someone else: %d %s", status, reply)
	}

	s.post(t, s.api, s.sign(pass.Pass{Player: "bo"}), "caucus.register.plaza", `{"ticket": "secret", "version": "1", "pings": {"tokyo": 9}}`)
	const party = `{"version": "1", "party": [{"player": "ada", "pings": {"tokyo": 9}}, {"player": "bo", "pings": {"tokyo": 9}}]}`
	if _, reply := s.post(t, s.api, ada, "caucus.register.plaza", party); !strings.Contains(reply, "already_queued") || strings.Contains(reply, "secret") {
		t.Errorf("with a friend who has a ticket: %s", reply)
	}
	if got := relayed(); got != nil {
		t.Errorf("these went to a gate over NATS, where another node's would check them again: %q", got)
	}
}
