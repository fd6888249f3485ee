// Package backlog holds the requests that a process has received and not yet
// served. It bounds them in bytes, and makes whoever sends the most bear the
// waiting and the refusals.
//
// It reads only a message's size and its subjects.
package backlog

import (
	"cmp"
	"context"
	"hash/maphash"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
)

// burst is how many messages may arrive before a goroutine is scheduled to sort them.
const burst = 1 << 16

// ErrFull answers a request for which there was no room.
var ErrFull = api.ErrBusy.Errorf("too many of the sender's requests are waiting").RetryIn(time.Second)

// Options adapt a queue to its subjects. One that listens needs Refuse.
type Options struct {
	// Refuse answers a message for which there was no room. Its data is gone.
	Refuse func(*nats.Msg)
	// Sender names who a message is from. The default is [SenderOf].
	Sender func(*nats.Msg) string
	// Urgent says that a message should get in when its sender's others no longer do.
	Urgent func(*nats.Msg) bool
	// Room, unless nil, says how many requests may wait before any is [Request.Excess].
	Room func() int
}

// SenderOf tells connections apart by their inboxes. Messages that want no reply go by their subject.
func SenderOf(msg *nats.Msg) string { return cmp.Or(model.Sender(msg.Reply), msg.Subject) }

// A Queue takes the messages of any number of subjects. One sender's stay in
// order, and so do everyone's while nobody has a long backlog. One goroutine
// may take requests from it.
type Queue struct {
	line
	conn          *nats.Conn
	options       Options
	subscriptions map[string]*nats.Subscription
	arrivals      chan *nats.Msg
	refused       *refusals
	closing       chan struct{}
	workers       sync.WaitGroup
}

// Open returns a queue that must be closed. With no connection it cannot listen, and takes only offers.
func Open(conn *nats.Conn, o Options) *Queue {
	if o.Sender == nil {
		o.Sender = SenderOf
	}
	q := &Queue{
		line: line{wake: make(chan struct{}, 1), senders: map[string]*sender{}, room: o.Room},
		conn: conn, options: o, subscriptions: map[string]*nats.Subscription{}, closing: make(chan struct{}),
	}
	if conn != nil {
		q.arrivals, q.refused = make(chan *nats.Msg, burst), newRefusals()
		q.workers.Go(q.sortArrivals)
		q.workers.Go(func() { q.refused.send(o.Refuse) })
	}
	return q
}

// Listen adds a subject, unless it has been added. With a group, only one of the group's queues gets each message.
func (q *Queue) Listen(subject, group string) error {
	if q.subscriptions[subject] != nil {
		return nil
	}
	sub, err := q.conn.ChanQueueSubscribe(subject, group, q.arrivals)
	if err == nil {
		q.subscriptions[subject] = sub
	}
	return err
}

// Offer adds a message that was heard elsewhere, and reports whether there was room. It must not follow Close.
func (q *Queue) Offer(msg *nats.Msg) bool {
	return q.add(msg, q.options.Sender(msg), q.options.Urgent != nil && q.options.Urgent(msg))
}

// sortArrivals must never wait. The NATS client bounds a channel only in
// messages, so what bounds it in bytes is that this empties it faster than a
// connection can fill it.
func (q *Queue) sortArrivals() {
	defer q.refused.close()
	for {
		select {
		case <-q.closing:
			return
		case msg := <-q.arrivals:
			q.admit(msg)
			for range len(q.arrivals) { // a plain receive costs less than a select
				q.admit(<-q.arrivals)
			}
		}
	}
}

func (q *Queue) admit(msg *nats.Msg) {
	const longestSubject = 512 // of a request that is worth keeping to refuse
	if !q.Offer(msg) && api.IsInbox(msg.Reply) && len(msg.Subject) <= longestSubject {
		q.refused.add(unread{msg.Subject, msg.Reply})
	}
}

// Next waits for a request. It returns false once ctx has ended.
func (q *Queue) Next(ctx context.Context) (Request, bool) {
	for ctx.Err() == nil {
		if r, ok := q.TryNext(); ok {
			return r, true
		}
		select {
		case <-q.wake:
		case <-ctx.Done():
		}
	}
	return Request{}, false
}

// Serve calls handle with each request until ctx ends. The request must be made done, then or later.
func (q *Queue) Serve(ctx context.Context, handle func(Request)) {
	for r, ok := q.Next(ctx); ok; r, ok = q.Next(ctx) {
		handle(r)
	}
}

// ServeInLanes is Serve on so many goroutines. All of one sender's requests go to the same one, in order.
func (q *Queue) ServeInLanes(ctx context.Context, lanes int, handle func(Request)) {
	const depth = 32 // short, since the line is fair and a lane is not
	var serving sync.WaitGroup
	defer serving.Wait()
	requests, seed := make([]chan Request, lanes), maphash.MakeSeed()
	for i := range requests {
		requests[i] = make(chan Request, depth)
		defer close(requests[i])
		serving.Go(func() {
			for r := range requests[i] {
				handle(r)
			}
		})
	}
	q.Serve(ctx, func(r Request) { requests[maphash.String(seed, r.sender.name)%uint64(lanes)] <- r })
}

// Close stops listening, and drops the requests that are waiting.
func (q *Queue) Close() {
	for _, sub := range q.subscriptions {
		_ = sub.Unsubscribe() // it fails only on a closed connection
	}
	close(q.closing)
	q.workers.Wait()
	q.clear()
}
