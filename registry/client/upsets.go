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

// upsets tells searches when their request may have been lost, so that they
// need not wait for it to time out: when the connection drops or returns, or the
// leader changes.
type upsets struct {
	stop func()

	mu    sync.Mutex
	calms map[string]calm // by queue, in lower case
}

// A calm lasts until the next upset, which is its context's cause.
type calm struct {
	context.Context
	end context.CancelCauseFunc
}

type upset struct{ spread time.Duration }

func (upset) Error() string { return "the request may have been lost" }

func watchUpsets(conn *nats.Conn) (*upsets, error) {
	u := &upsets{calms: map[string]calm{}}
	sub, err := conn.Subscribe(api.Leaders.For("*"), func(msg *nats.Msg) {
		var a api.Announcement
		if json.Unmarshal(msg.Data, &a) == nil && a.ResendWithin > 0 {
			for _, queue := range a.Queues {
				u.end(func(name string) bool { return strings.EqualFold(name, queue) }, min(duration(a.ResendWithin), maxSpread))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	changes := conn.StatusChanged(nats.RECONNECTING, nats.CONNECTED, nats.CLOSED)
	go func() {
		for range changes {
			u.end(func(string) bool { return true }, reconnectSpread)
		}
	}()
	u.stop = sync.OnceFunc(func() {
		_ = sub.Unsubscribe() // it fails only if the connection is closed
		conn.RemoveStatusListener(changes)
	})
	return u, nil
}

func (u *upsets) calm(queue string) context.Context {
	queue = strings.ToLower(queue)
	u.mu.Lock()
	defer u.mu.Unlock()
	c, ok := u.calms[queue]
	if !ok {
		c.Context, c.end = context.WithCancelCause(context.Background())
		u.calms[queue] = c
	}
	return c.Context
}

func (u *upsets) end(affects func(queue string) bool, spread time.Duration) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for queue, c := range u.calms {
		if affects(queue) {
			c.end(upset{spread})
			delete(u.calms, queue)
		}
	}
}
