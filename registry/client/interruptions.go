package client

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/api"
)

const (
	reconnectSpread = 250 * time.Millisecond
	maxSpread       = 10 * time.Second
)

// interruptions tells searches when their request may have been lost, so that they
// need not wait for it to time out: when the connection drops or returns, or the
// leader changes.
type interruptions struct {
	stop func()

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

func watchInterruptions(conn *nats.Conn) (*interruptions, error) {
	in := &interruptions{watches: map[string]watch{}}
	sub, err := conn.Subscribe(api.Leaders.For("*"), func(msg *nats.Msg) {
		var a api.Announcement
		if json.Unmarshal(msg.Data, &a) == nil && a.ResendWithin > 0 {
			for _, queue := range a.Queues {
				in.end(func(name string) bool { return strings.EqualFold(name, queue) }, min(duration(a.ResendWithin), maxSpread))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	changes := conn.StatusChanged(nats.RECONNECTING, nats.CONNECTED, nats.CLOSED)
	go func() {
		for range changes {
			in.end(func(string) bool { return true }, reconnectSpread)
		}
	}()
	in.stop = sync.OnceFunc(func() {
		_ = sub.Unsubscribe() // it fails only if the connection is closed
		conn.RemoveStatusListener(changes)
	})
	return in, nil
}

func (in *interruptions) watch(queue string) context.Context {
	queue = strings.ToLower(queue)
	in.mu.Lock()
	defer in.mu.Unlock()
	c, ok := in.watches[queue]
	if !ok {
		c.Context, c.end = context.WithCancelCause(context.Background())
		in.watches[queue] = c
	}
	return c.Context
}

func (in *interruptions) end(affects func(queue string) bool, spread time.Duration) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for queue, c := range in.watches {
		if affects(queue) {
			c.end(interruption{spread})
			delete(in.watches, queue)
		}
	}
}
