package service

import (
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry"
	"github.com/caucus/caucus/registry/api"
)

// A route is one kind of message that a leader takes.
type route struct {
	topic     api.Topic
	published bool // not a request
	// tails returns the ends of the subjects that a shard subscribes to.
	tails func(config *registry.Config, shard string) []string
	// decode runs on the intake's goroutine, and the action on the leader's.
	decode func(in *intake, config *registry.Config, tail string, msg *nats.Msg) (action, *api.Error)
}

// Any process asks one shard's leader on these, to answer a cluster-wide request.
const (
	shardStatus  api.Topic = api.StatusSubject
	shardDrain   api.Topic = api.DrainSubject
	shardExplain api.Topic = api.ExplainSubject
)

var routes = []route{
	{topic: api.Register, tails: byQueue, decode: decodeRegistration},
	{topic: api.Cancel, tails: byQueue, decode: decodeCancellation},
	{topic: gameServers, tails: byDatacenterVerbAndQueue, decode: decodeServerMessage},
	{topic: api.Rank, tails: byQueue, decode: decodeRank},
	{topic: "caucus.confirm", tails: byDatacenterAndShard, decode: decodeConfirmation},
	{topic: api.Capacities, tails: byAnyName, decode: decodeCapacity, published: true},
	{topic: api.Scaling, tails: byAnyName, decode: decodeSignal, published: true},
	{topic: shardStatus, tails: byShard, decode: decodeStatus},
	{topic: shardDrain, tails: byShard, decode: decodeDrain},
	{topic: shardExplain, tails: byShard, decode: decodeInquiry},
}

func byAnyName(*registry.Config, string) []string                    { return []string{"*"} }
func byShard(_ *registry.Config, shard string) []string              { return []string{shard} }
func byDatacenterAndShard(_ *registry.Config, shard string) []string { return []string{"*." + shard} }

// byQueue has the first shard listen for every queue, so that someone answers
// for one that is unknown or oddly spelled.
func byQueue(config *registry.Config, shard string) []string {
	if shard == config.Queues[0].Shard {
		return []string{">"}
	}
	var names []string
	for _, q := range config.QueuesOf(shard) {
		names = append(names, q.Name, strings.ToLower(q.Name))
	}
	return names
}

// queue returns the queue that a message is for, or nil if that is another shard's.
func (in *intake) queue(config *registry.Config, name string, msg *nats.Msg) (*registry.Queue, *api.Error) {
	q, err := config.Queue(name)
	if err != nil || q.Shard == in.name {
		return q, err
	}
	if name != q.Name && name != strings.ToLower(name) {
		respelled := &nats.Msg{Subject: strings.TrimSuffix(msg.Subject, name) + q.Name, Reply: msg.Reply, Header: msg.Header, Data: msg.Data}
		if err := in.service.conn.PublishMsg(respelled); err != nil {
			return nil, api.ErrBusy.Errorf("cannot reach shard %s", q.Shard).RetryIn(registry.RetryWhenBusy)
		}
	}
	return nil, nil
}

// answer replies once all that the answer rests on is stored.
func answer[T any](l *leader, inbox string, message T, err *api.Error) {
	if err != nil {
		l.refuse(inbox, err)
	} else {
		l.writer.Send(inbox, encode(message))
	}
}

func (l *leader) refuse(inbox string, err *api.Error) {
	l.service.metrics.refused(l.name, err.Code)
	l.writer.Send(inbox, encode(api.Refusal{Error: err}))
}
