package gateway

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/interruption"
	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/gate"
	"github.com/caucus/caucus/registry/model"
)

const (
	// patience is how long past its wait a request is kept up. It outlasts a NATS election.
	patience = 15 * time.Second
	// silence is how long past its wait a request goes unanswered before it counts as lost.
	silence = 3 * time.Second
	// A busy registry that expects to be back within moment is between leaders, and is waited for.
	moment = 500 * time.Millisecond
)

// backoff settles under a player's rate limit.
var backoff = retry.Backoff{First: 50 * time.Millisecond, Longest: 500 * time.Millisecond}

// An exchange sends requests over NATS, and hands each reply to whoever waits for it.
type exchange struct {
	conn          *nats.Conn
	gate          *gate.Gate      // nil if it is reached over NATS
	own           access.Identity // of its connection, if that has a token
	name          string          // sets its inboxes apart from other gateways'
	replies       *nats.Subscription
	interruptions *interruption.Watcher
	sent          atomic.Uint64

	mu      sync.Mutex
	waiting map[string]chan<- []byte // by inbox
}

func openExchange(conn *nats.Conn, local *gate.Gate) (_ *exchange, err error) {
	e := &exchange{conn: conn, gate: local, name: "http" + rand.Text()[:10], waiting: map[string]chan<- []byte{}}
	if e.own, _ = access.Of(conn); e.own.Role == access.Gateway {
		e.name = e.own.String() + "." + e.name
	}
	if e.replies, err = conn.Subscribe("_INBOX.*."+e.name+".*.*", e.deliver); err != nil {
		return nil, err
	}
	e.interruptions, err = interruption.Follow(conn)
	return e, err
}

func (e *exchange) close() {
	e.interruptions.Stop()
	_ = e.replies.Unsubscribe() // it fails only on a closed connection
}

// A caller is one identity on one HTTP connection.
type caller struct {
	access.Identity
	connection string
}

type connectionKey struct{}

func numberConnections() func(context.Context, net.Conn) context.Context {
	var opened atomic.Uint64
	return func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, strconv.FormatUint(opened.Add(1), 36))
	}
}

func connectionOf(r *http.Request) string { return r.Context().Value(connectionKey{}).(string) }

// newInbox is under the identity's own, as the gate requires. One caller's differ
// only in their last token, which is how the registry shares its time among senders.
func (e *exchange) newInbox(c caller) string {
	return c.Inbox() + "." + e.name + "." + c.connection + "." + strconv.FormatUint(e.sent.Add(1), 36)
}

// send goes by way of the gate in this process, if there is one and the message is for it.
func (e *exchange) send(msg *nats.Msg) error {
	if e.gate == nil || !strings.HasPrefix(msg.Subject, access.Gates+".") {
		return e.conn.PublishMsg(msg)
	}
	vouched, refusal := e.gate.Vouch(msg)
	if refusal != nil {
		e.deliver(&nats.Msg{Subject: msg.Reply, Data: refusal})
		return nil
	}
	return e.conn.PublishMsg(vouched)
}

// deliver drops what nobody waits for, such as the later changes to a game server's orders.
func (e *exchange) deliver(msg *nats.Msg) {
	e.mu.Lock()
	waiter := e.waiting[msg.Subject]
	e.mu.Unlock()
	select {
	case waiter <- msg.Data:
	default:
	}
}

func (e *exchange) listen(inbox string) <-chan []byte {
	replies := make(chan []byte, 2) // a repeat's refusal must not crowd out the answer to the first
	e.mu.Lock()
	defer e.mu.Unlock()
	e.waiting[inbox] = replies
	return replies
}

func (e *exchange) forget(inbox string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.waiting, inbox)
}

// ask returns the registry's reply, and sends the request as often as a failover
// makes necessary. It returns false if ctx or its patience ends first.
func (e *exchange) ask(ctx context.Context, from caller, r request) (reply []byte, answered bool) {
	r.Reply = e.newInbox(from)
	replies := e.listen(r.Reply)
	defer func() {
		if e.gate != nil {
			reply = gate.ShareOf(reply, from.Identity)
		}
		switch e.forget(r.Reply); {
		case r.registers && !answered:
			_ = e.send(r.marked(model.HungUp)) // if it is lost, the lease lapses
		case r.registers && r.repeated && !isOutcome(reply):
			// A copy that outlives the answer would be told the ticket's outcome in its caller's place.
			_ = e.send(r.marked(model.Answered))
		}
	}()

	// Most requests are answered at once, and their bodies need never be read.
	interrupted := e.interruptions.Watch(interruption.AnyQueue)
	lost := e.send(r.Msg) != nil
	if !lost {
		select {
		case <-ctx.Done():
			return nil, false
		case reply := <-replies:
			if lost = betweenLeaders(reply); !lost {
				return reply, true
			}
		case <-interrupted.Done():
		case <-time.After(silence):
		}
	}
	return e.persist(ctx, interrupted, &r, replies, lost)
}

// persist waits on for a request that has been sent once, and that is known to be lost or may yet be answered.
func (e *exchange) persist(ctx, interrupted context.Context, r *request, replies <-chan []byte, lost bool) (reply []byte, answered bool) {
	heldUntil, pause := r.heldUntil(), time.Duration(0)
	timer := time.NewTimer(patience)
	defer timer.Stop()
	deadline := heldUntil.Add(patience)
	resendIn := func(d time.Duration) { timer.Reset(min(d, time.Until(deadline))) }
	backOff := func() {
		pause = backoff.Next(pause)
		resendIn(pause/2 + retry.Jitter(pause))
	}
	resendIn(time.Until(heldUntil.Add(silence)))
	if lost {
		backOff()
	}
	for {
		select {
		case <-ctx.Done():
			return nil, false
		case reply := <-replies:
			if !betweenLeaders(reply) {
				return reply, true
			}
			backOff()
		case <-interrupted.Done():
			resendIn(interruption.Delay(interrupted))
			interrupted = e.interruptions.Watch(interruption.AnyQueue)
		case <-timer.C:
			if !time.Now().Before(deadline) {
				return nil, false
			}
			resendIn(max(0, time.Until(heldUntil)) + silence)
			if r.repeated = true; e.send(r.again(heldUntil)) != nil {
				backOff()
			}
		}
	}
}

// betweenLeaders reports whether a reply says only that nobody can answer just now.
func betweenLeaders(reply []byte) bool {
	if len(reply) == 0 { // NATS's own: nobody is listening
		return true
	}
	refusal := refusalIn(reply)
	return refusal != nil && refusal.Code == api.ErrBusy && refusal.RetryAfter < moment.Seconds()
}
