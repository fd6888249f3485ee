package manager

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/api"
)

// rememberFor is how long a match that has been dealt with is not taken up again.
// The registry may have repeated it just before the verdict.
const rememberFor = 10 * time.Second

// listen obeys what is sent to this manager alone, until ctx ends.
func (l *link) listen(ctx context.Context) error {
	messages := make(chan *nats.Msg, maxInFlight) // the registry repeats any that overflow
	own, err := l.conn.ChanSubscribe(l.inbox, messages)
	if err != nil {
		return fmt.Errorf("subscribe to its inbox: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = own.Unsubscribe() })
	l.working.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case msg := <-messages:
				l.onOrder(ctx, msg.Data)
			}
		}
	})
	return nil
}

func (l *link) onOrder(ctx context.Context, data []byte) {
	var order api.HostOrder
	if err := json.Unmarshal(data, &order); err != nil {
		l.complain("ignored a malformed order", "error", err)
		return
	}
	l.unheeded.Store(0)
	if order.Allocation != nil {
		l.begin(ctx, *order.Allocation, order.Token)
	}
	if order.Scale != nil {
		l.signals.hear(time.Now(), l, *order.Scale)
	}
	for _, match := range order.Release {
		l.working.Go(func() { l.release(ctx, match) })
	}
	if order.Stop != nil {
		l.stop(ctx, *order.Stop)
	}
	if order.Ignored != "" {
		l.ignored.Do(func() { l.Log.Error("the registry ignores this manager", "because", order.Ignored) })
	}
}

// begin starts work on an allocation that has just been sent, unless it is a repeat.
func (l *link) begin(ctx context.Context, a api.Allocation, token string) {
	if err := l.check(a); err != nil {
		l.complain("ignored an allocation", "error", err)
		return
	}
	if _, taken := l.inFlight.LoadOrStore(a.ID, true); taken {
		return
	}
	l.working.Go(func() {
		l.host(ctx, job{Allocation: a, token: token, published: time.Now()})
		time.AfterFunc(rememberFor, func() { l.inFlight.Delete(a.ID) })
	})
}
