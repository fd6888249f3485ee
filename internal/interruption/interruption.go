// Package interruption tells those who wait for a reply when their request may
// have been lost, so that they need not wait for it to time out: when the
// connection drops or returns, or the leader changes.
package interruption

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/api"
)

const (
	reconnectSpread = 250 * time.Millisecond
	maxSpread       = 10 * time.Second
)

// AnyQueue in place of a queue's name watches them all.
const AnyQueue = ""

// A Watcher follows one connection.
type Watcher struct {
	Stop func()

	mu      sync.Mutex
	watches map[string]watch // by queue, in lower case
}

// A watch is a context that ends at the next interruption, which is its cause.
type watch struct {
	context.Context
	end context.CancelCauseFunc
}

// An interruption asks for requests to be sent again, at random times within spread.
type interruption struct{ spread time.Duration }

func (interruption) Error() string { return "the request may have been lost" }

// None returns a watcher that sees no interruption.
func None() *Watcher { return &Watcher{Stop: func() {}, watches: map[string]watch{}} }

// Follow returns a watcher that must be stopped.
func Follow(conn *nats.Conn) (*Watcher, error) {
	w := None()
	sub, err := conn.Subscribe(api.Leaders.For("*"), func(msg *nats.Msg) {
		var a api.Announcement
		if json.Unmarshal(msg.Data, &a) == nil && a.ResendWithin > 0 {
			spread := min(time.Duration(a.ResendWithin*float64(time.Second)), maxSpread)
			for _, queue := range a.Queues {
				w.end(func(name string) bool { return name == AnyQueue || strings.EqualFold(name, queue) }, spread)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	changes := conn.StatusChanged(nats.RECONNECTING, nats.CONNECTED, nats.CLOSED)
	go func() {
		for range changes {
			w.end(func(string) bool { return true }, reconnectSpread)
		}
	}()
	w.Stop = sync.OnceFunc(func() {
		_ = sub.Unsubscribe() // it fails only if the connection is closed
		conn.RemoveStatusListener(changes)
	})
	return w, nil
}

// Delay returns how long to wait before sending again, once a watch has ended.
// It is random, so that the requests do not all come back at once.
func Delay(watch context.Context) time.Duration {
	i, _ := errors.AsType[interruption](context.Cause(watch))
	return retry.Jitter(i.spread)
}

// Watch returns a context that ends at the queue's next interruption.
func (w *Watcher) Watch(queue string) context.Context {
	queue = strings.ToLower(queue)
	w.mu.Lock()
	defer w.mu.Unlock()
	c, ok := w.watches[queue]
	if !ok {
		c.Context, c.end = context.WithCancelCause(context.Background())
		w.watches[queue] = c
	}
	return c.Context
}

func (w *Watcher) end(affects func(queue string) bool, spread time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for queue, c := range w.watches {
		if affects(queue) {
			c.end(interruption{spread})
			delete(w.watches, queue)
		}
	}
}
