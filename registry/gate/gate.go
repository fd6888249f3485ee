// Package gate stands between a secured registry and those it cannot trust.
//
// It tells the NATS server, which asks by auth callout, what each new connection
// may do. It turns a player's request into one that a backend might have sent, and
// takes from the reply what is not theirs. It marks a game server's with the one
// match that it may concern. It checks the token on whatever a gateway relays, and
// tells gateways whose logins it takes. And it passes on the few JetStream requests
// that reading allocations takes.
//
// Every registry process runs one, and any can do the next step of another's
// work. The shards know nothing of it.
//
// It drops a request whose reply subject is outside the sender's inbox, and passes on none of the sender's own marks.
// It checks a pass's signature once. A backend's requests bypass it unless a gateway relays them, and a node's own
// HTTP API calls it directly, under the same rules. It uses every core, and keeps each caller's requests in order.
//
// A gateway sends to caucus.as.<its identity>.<the sender's>, with the sender's token in Caucus-Pass, and is answered
// under _INBOX.<the sender's>.<its identity>. With "logins" in place of the sender, it is told the issuers and their
// public keys. A token that is revoked at the nodes is forbidden at every gateway, though it can still read that
// gateway's own metrics.
//
// A game server's token is signed with a key that is derived from node/issuer.nk, and can sign nothing else. It is
// sent only to the manager that is asked for the server, which must have a name.
package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"runtime"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/caucus/caucus/internal/backlog"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
)

const (
	group      = "caucus-gate"
	maxSubject = 512 // bytes
)

// Options say whom a gate believes.
type Options struct {
	Verifier *Verifier
	Issuer   nkeys.KeyPair // signs its answers to the server
	Account  string        // the NATS account that the registry is in
	// ConnectionsOnly has it do only its first job, for a leaf node, whose questions do not reach the registry.
	ConnectionsOnly bool
	Log             *slog.Logger
}

// A Gate serves until its connection is closed.
type Gate struct {
	conn     *nats.Conn
	issuer   nkeys.KeyPair
	account  string
	replies  string // where the requests that it passes on are answered
	log      *slog.Logger
	verifier *Verifier
	callers  recentCallers
	refusals *Refusals
}

// Open starts a gate on the registry's own connection.
func Open(conn *nats.Conn, o Options) (*Gate, error) {
	g := &Gate{
		conn: conn, verifier: o.Verifier, issuer: newSigner(o.Issuer), account: o.Account, replies: replies + rand.Text()[:10] + ".",
		log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), refusals: NewRefusals(o.Log),
	}
	var err error
	serve := func(subject string, handle nats.MsgHandler) {
		_, failed := conn.QueueSubscribe(subject, group, handle)
		err = cmp.Or(err, failed)
	}
	for range runtime.GOMAXPROCS(0) {
		serve(calloutSubject, g.admit)
	}
	if o.ConnectionsOnly {
		return g, err
	}
	serve(replies+">", g.passBack)
	_, failed := conn.Subscribe(g.replies+">", g.passBackNoLeader)
	return g, cmp.Or(err, failed, g.serveRequests())
}

// serveRequests uses every core, but only one for each sender, so that a cancel cannot overtake a registration.
func (g *Gate) serveRequests() error {
	waiting := backlog.Open(g.conn, backlog.Options{
		Sender: func(msg *nats.Msg) string { _, sender, _ := split(msg); return sender },
		Refuse: func(msg *nats.Msg) {
			if r, ok := g.identify(msg); ok && !r.forJetStream() {
				g.publish(r.Reply, "", g.refusal(backlog.ErrFull))
			} else if ok {
				g.refusals.count(api.ErrBusy) // a JetStream client repeats what is not answered
			}
		},
	})
	open, stop := context.WithCancel(context.Background())
	closed := g.conn.StatusChanged(nats.CLOSED)
	err := waiting.Listen(access.Gates+".>", group)
	go func() {
		defer stop()
		if err == nil {
			<-closed
		}
	}()
	go func() {
		defer waiting.Close()
		waiting.ServeInLanes(open, runtime.GOMAXPROCS(0), func(waited backlog.Request) {
			defer waited.Done()
			if g.shareLogins(waited.Msg) {
				return
			}
			if r, ok := g.identify(waited.Msg); ok && !r.forJetStream() {
				g.serve(r)
			} else if ok {
				g.relay(r)
			}
		})
	}()
	return err
}

// A request is a message whose sender is named by its subject.
type request struct {
	*nats.Msg
	from    access.Identity
	asks    string // the subject after the sender's prefix
	relayed bool   // by a gateway, so only its token proves whom it is from
}

func (r request) forJetStream() bool { return !r.relayed && strings.HasPrefix(r.asks, "$JS.") }

// split reads caucus.as.SENDER.ASKS, or caucus.as.GATEWAY.SENDER.ASKS.
func split(msg *nats.Msg) (gateway, sender, asks string) {
	sender, asks, _ = strings.Cut(strings.TrimPrefix(msg.Subject, access.Gates+"."), ".")
	if strings.HasPrefix(sender, string(access.Gateway)+"-") {
		gateway = sender
		sender, asks, _ = strings.Cut(asks, ".")
	}
	return gateway, sender, asks
}

// identify returns false for a message that must be dropped unanswered.
func (g *Gate) identify(msg *nats.Msg) (request, bool) {
	gateway, sender, asks := split(msg)
	from, known := access.ParseIdentity(sender)
	if !known || len(msg.Subject) > maxSubject {
		g.refusals.count(api.ErrBadRequest)
		return request{}, false
	}
	inbox := from.Inbox() + "."
	if gateway != "" {
		inbox += gateway + "."
	}
	if msg.Reply != "" && (!strings.HasPrefix(msg.Reply, inbox) || !api.IsInbox(g.returnPath(msg.Reply))) {
		g.refusals.Add(api.ErrForbidden, "dropped a request whose reply subject is not in its sender's inbox", "from", sender)
		return request{}, false
	}
	return request{msg, from, asks, gateway != ""}, true
}

// publish does nothing without a subject.
func (g *Gate) publish(subject, reply string, data []byte) {
	if subject != "" {
		g.send(&nats.Msg{Subject: subject, Reply: reply, Data: data})
	}
}

// send need not succeed: what is lost is asked for again.
func (g *Gate) send(msg *nats.Msg) {
	if err := g.conn.PublishMsg(msg); err != nil {
		g.log.Debug("cannot publish", "error", err)
	}
}

// encode is for messages that were decoded from JSON, or hold only text.
func encode[T any](message T) []byte {
	data, err := json.Marshal(message)
	if err != nil {
		panic(err)
	}
	return data
}
