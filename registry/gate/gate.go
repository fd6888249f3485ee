// Package gate stands between a secured registry and those it cannot trust.
//
// It has three jobs. It tells the NATS server, which asks by auth callout, what
// each new connection may do. It turns a player's request into one that a
// backend might have sent, and takes from the reply what is not theirs. And it
// passes on the few JetStream requests that reading allocations takes.
//
// Every registry process runs one, and any can do the next step of another's
// work. The shards know nothing of it.
package gate

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"golang.org/x/time/rate"

	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
)

const (
	group      = "caucus-gate"
	maxSubject = 512 // bytes
)

// Options say whom a gate believes.
type Options struct {
	Trust   access.Trust
	Issuer  nkeys.KeyPair // signs its answers to the server
	Account string        // the NATS account that the registry is in
	Log     *slog.Logger
}

// A Gate serves until its connection is closed.
type Gate struct {
	conn     *nats.Conn
	issuer   nkeys.KeyPair
	account  string
	replies  string // where the requests that it passes on are answered
	log      *slog.Logger
	trust    atomic.Pointer[access.Trust]
	players  recentPlayers
	refusals rate.Sometimes // keeps strangers from flooding the log
}

// Open starts a gate on the registry's own connection.
func Open(conn *nats.Conn, o Options) (*Gate, error) {
	g := &Gate{
		conn: conn, issuer: o.Issuer, account: o.Account, replies: replies + rand.Text()[:10] + ".",
		log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), refusals: rate.Sometimes{First: 10, Interval: time.Second},
	}
	g.Retrust(o.Trust)
	_, err := conn.Subscribe(g.replies+">", g.passBackNoLeader)
	serve := func(subject string, handle nats.MsgHandler) {
		_, failed := conn.QueueSubscribe(subject, group, handle)
		err = cmp.Or(err, failed)
	}
	serve(replies+">", g.passBack)
	serve(access.Gates+".>", g.take) // one subscription, so that a cancel cannot overtake a registration
	for range runtime.GOMAXPROCS(0) {
		serve(calloutSubject, g.admit)
	}
	return g, err
}

// Retrust changes whom the gate believes. Connections that are open stay so.
func (g *Gate) Retrust(trust access.Trust) { g.trust.Store(&trust) }

// A request is a message whose sender is known by its subject.
type request struct {
	*nats.Msg
	from access.Identity
	asks string // the subject after the sender's prefix
}

func (g *Gate) take(msg *nats.Msg) {
	sender, asks, _ := strings.Cut(strings.TrimPrefix(msg.Subject, access.Gates+"."), ".")
	from, known := access.ParseIdentity(sender)
	if !known || len(msg.Subject) > maxSubject {
		return
	}
	if msg.Reply != "" && (!strings.HasPrefix(msg.Reply, from.Inbox()+".") || !api.IsInbox(g.returnPath(msg.Reply))) {
		g.refusals.Do(func() {
			g.log.Warn("dropped a request whose reply subject is not in its sender's inbox", "from", sender)
		})
		return
	}
	if r := (request{msg, from, asks}); from.Role == access.Player {
		g.servePlayer(r)
	} else {
		g.relay(r)
	}
}

// publish does nothing without a subject. What is lost is asked for again.
func (g *Gate) publish(subject, reply string, data []byte) {
	if subject == "" {
		return
	}
	if err := g.conn.PublishMsg(&nats.Msg{Subject: subject, Reply: reply, Data: data}); err != nil {
		g.log.Debug("cannot publish", "error", err)
	}
}

// encode is for messages that were decoded from JSON, or hold only text.
func encode(message any) []byte {
	data, err := json.Marshal(message)
	if err != nil {
		panic(err)
	}
	return data
}
