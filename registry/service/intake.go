package service

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/backlog"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/service/shards"
)

// An intake turns a shard's messages into calls. One queue takes them all, so
// that a cancel cannot overtake the registration before it.
type intake struct {
	*shard
	waiting  *backlog.Queue
	calls    chan call
	assigner *assigner // nil if it is only to refuse requests
	retries  backlog.Stagger
}

func newIntake(s *shard, a *assigner) (*intake, error) {
	in := &intake{shard: s, assigner: a, calls: make(chan call, 4*callsAtOnce)}
	in.waiting = backlog.Open(s.service.options.Requests, backlog.Options{
		Refuse: in.refuseUnread,
		Sender: senderOf,
		Room:   func() int { return in.config().Limits.Intake },
		Urgent: func(msg *nats.Msg) bool { return strings.HasPrefix(msg.Subject, string(api.Cancel)) },
	})
	err := cmp.Or(in.listen(s.service.config.Load()), in.listen(in.config())) // the queues that it is taking, and those that it has
	if requests := s.service.options.Requests; requests != s.service.conn {
		// The server must have the subscriptions before it has anything that follows them
		// on the other connection. After a failure, a reconnect has clients ask again.
		_ = requests.FlushTimeout(setupTimeout)
	}
	return in, err
}

func (in *intake) config() *model.Config {
	if in.assigner == nil {
		return in.service.config.Load()
	}
	return in.assigner.plan.Load().config
}

// servedElsewhere reports whether another shard has a queue, which this process's config may lack.
func (in *intake) servedElsewhere(queue string) bool {
	if in.assigner == nil {
		return false
	}
	_, hold := shards.Rival(in.assigner.plan.Load().others, strings.ToLower(queue))
	return hold != 0
}

// senderOf tells game servers apart, each of which keeps one inbox of its own.
func senderOf(msg *nats.Msg) string {
	if strings.HasPrefix(msg.Subject, string(gameServers)) && strings.Count(msg.Reply, ".") == 1 {
		return msg.Reply
	}
	return backlog.SenderOf(msg)
}

// listen subscribes to what a config needs. A queue that has gone stays
// subscribed, and is answered as unknown.
func (in *intake) listen(config *model.Config) (err error) {
	for _, route := range routes {
		for _, tail := range route.tails(in, config) {
			err = cmp.Or(err, in.waiting.Listen(string(route.topic)+"."+tail, ""))
		}
	}
	return err
}

func (in *intake) close() { in.waiting.Close() }

func (in *intake) run(ctx context.Context) {
	in.waiting.Serve(ctx, func(r backlog.Request) {
		switch c := in.decode(in.config(), r); {
		case c.do == nil:
			r.Done()
		case len(in.calls) < cap(in.calls): // and no other goroutine sends
			in.calls <- c
		default:
			select {
			case in.calls <- c:
			case <-ctx.Done():
			}
		}
	})
}

// decode returns a call with nothing to do if it has refused the message, or if that is not this shard's.
func (in *intake) decode(config *model.Config, r backlog.Request) call {
	msg := r.Msg
	for _, route := range routes {
		rest, ok := strings.CutPrefix(msg.Subject, string(route.topic))
		if !ok || !strings.HasPrefix(rest, ".") {
			continue
		}
		if route.published {
			msg.Reply = ""
		} else if msg.Reply != "" && !api.IsInbox(msg.Reply) {
			in.service.metrics.refused(in.name, api.ErrForbidden)
			break
		}
		do, err := route.decode(in, config, rest[1:], msg)
		if err == nil {
			return call{r, config, do}
		}
		in.refuse(msg.Reply, err)
		break
	}
	return call{}
}

// refuse answers at once. A refusal that depends on the shard's state must go
// through [leader.refuse].
func (in *intake) refuse(inbox string, err *api.Error) {
	in.service.metrics.refused(in.name, err.Code)
	in.service.publish(inbox, encode(api.Refusal{Error: err}))
}

// turnAway refuses a call in place of serving it.
func (in *intake) turnAway(c call, err *api.Error) {
	in.refuse(c.Reply, err)
	c.Done()
}

// refuseUnread answers a message that there was no room for, unless it is another shard's to answer.
func (in *intake) refuseUnread(msg *nats.Msg) {
	name := msg.Subject[strings.LastIndexByte(msg.Subject, '.')+1:]
	if q, _ := in.config().Queue(name); q == nil && !in.servedElsewhere(name) || q != nil && q.Shard == in.name {
		in.service.metrics.refused(in.name, api.ErrBusy)
		in.service.answerUnread(msg, encode(api.Refusal{Error: new(*backlog.ErrFull).RetryIn(in.retries.Next(time.Now()))}))
	}
}

var noRoom = encode(api.Refusal{Error: backlog.ErrFull})

func (s *Service) refuseUnread(msg *nats.Msg) { s.answerUnread(msg, noRoom) }

// answerUnread answers on the connection that is flooded, and not ahead of the journal's writes.
func (s *Service) answerUnread(msg *nats.Msg, refusal []byte) {
	_ = s.options.Requests.Publish(msg.Reply, refusal) // one that is lost is asked for again
}
