package service

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/journal"
)

// commit writes pages, and passes each on to be sent once it is stored.
func (l *leader) commit(ctx context.Context, toSend chan<- *journal.Page) {
	var trims sync.WaitGroup
	defer trims.Wait()
	defer close(toSend)
	for {
		select {
		case <-ctx.Done():
			return
		case page := <-l.toWrite:
			l.health.betweenWrites.reset()
			err := l.stream.Commit(ctx, page)
			if err == nil {
				l.health.betweenWrites.beat()
				toSend <- page
			}
			l.written <- err
			if err == nil && page.Obsoletes > 0 {
				trims.Go(func() { l.trim(ctx, page.Obsoletes) })
			}
		}
	}
}

func (l *leader) trim(ctx context.Context, before uint64) {
	if err := l.stream.Trim(ctx, before); err != nil && ctx.Err() == nil {
		l.log.Warn("cannot trim the journal; the next checkpoint will", "error", err)
	}
}

// send publishes the replies and messages that waited for each page to be stored.
func (l *leader) send(ctx context.Context, pages <-chan *journal.Page) {
	var encoder encoder
	ignoring := rate.Sometimes{Interval: 30 * time.Second}
	tap := l.service.options.Recorder.Tap(l.epoch)
	for page := range pages {
		tap.Take(l.service.config.Load(), page.Records)
		l.service.metrics.count(page.Records)
		l.events.take(page.Records)
		l.allocations.take(ctx, page.Allocations)
		l.sendReplies(&encoder, page.Replies)
		for _, order := range page.Orders {
			l.service.publish(order.Inbox, encode(order.Orders))
		}
		for _, m := range page.Messages {
			l.service.publish(m.Subject, m.Data)
		}
		for _, signal := range page.Signals {
			l.service.publish(signal.Subject(), encode(signal))
		}
		for _, order := range page.HostOrders {
			if order.Allocation != nil {
				order.Token = l.service.serverToken(order.Allocation)
			}
			l.service.publish(order.Inbox, encode(order.HostOrder))
			if order.Ignored != "" {
				ignoring.Do(func() {
					l.log.Warn("ignoring a fleet manager", "datacenter", order.Datacenter, "host", order.Host, "because", order.Ignored)
				})
			}
		}
		page.Sent()
	}
}

func (l *leader) sendReplies(e *encoder, replies []registry.Reply) {
	for i := range replies {
		if reply := &replies[i]; reply.Answers != nil {
			l.service.publish(reply.Inbox, e.answers(reply.Answers, int(l.service.conn.MaxPayload())))
		} else {
			l.service.publish(reply.Inbox, e.ticket(&reply.Ticket))
		}
	}
}

// publish does nothing without a subject, as for a request that wants no reply.
// A message that is lost is asked for or sent again.
func (s *Service) publish(subject string, data []byte) {
	if subject == "" {
		return
	}
	if err := s.conn.Publish(subject, data); errors.Is(err, nats.ErrMaxPayload) {
		s.log.Error("a reply is too large for NATS", "bytes", len(data))
	} else if err != nil {
		s.log.Debug("cannot publish", "error", err)
	}
}

// unsubscribe fails only on a closed connection, which has no subscriptions.
func unsubscribe(sub *nats.Subscription) { _ = sub.Unsubscribe() }
