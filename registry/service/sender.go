package service

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/segmentio/encoding/json" // the same bytes as the standard encoder, sooner
	"golang.org/x/time/rate"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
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
			if l.written <- err; err == nil && page.Obsoletes > 0 {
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
	var s sender
	ignoring := rate.Sometimes{Interval: 30 * time.Second}
	tap := l.service.options.Recorder.Tap(l.epoch)
	for page := range pages {
		tap.Take(l.service.config.Load(), page.Records)
		for e := range page.Outcomes() {
			l.service.metrics.ended(e)
		}
		l.events.take(page.Records)
		l.allocations.take(ctx, page.Allocations)
		s.replies(l.service, page.Replies)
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
			l.service.publish(order.Inbox, encode(order.HostOrder))
			if order.Ignored != "" {
				ignoring.Do(func() {
					l.log.Warn("ignoring a fleet manager", "datacenter", order.Datacenter, "host", order.Host, "because", order.Ignored)
				})
			}
		}
	}
}

// A sender encodes a match once, for all the replies that carry it.
type sender struct {
	match   *api.Match
	encoded []byte
	buffer  []byte
}

func (s *sender) replies(service *Service, replies []registry.Reply) {
	for i := range replies {
		service.publish(replies[i].Inbox, s.encode(&replies[i].Ticket))
	}
}

func (s *sender) encode(ticket *api.Ticket) []byte {
	if ticket.Match == nil {
		return encode(ticket)
	}
	if s.match != ticket.Match {
		s.match, s.encoded = ticket.Match, encode(ticket.Match)
	}
	ticket.Match = nil
	rest := encode(ticket)
	s.buffer = append(append(s.buffer[:0], rest[:len(rest)-1]...), `,"match":`...)
	s.buffer = append(append(s.buffer, s.encoded...), '}')
	return s.buffer
}

// encode is for the api's messages, whose every value has a JSON form.
func encode[T any](message T) []byte {
	data, err := json.Marshal(message)
	if err != nil {
		panic(err)
	}
	return data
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
