package service

import (
	"cmp"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/model"
	"github.com/caucus/caucus/registry/wire"
)

// gameServers is followed by a datacenter, "report", "update", "result" or "end", and a queue.
const gameServers api.Topic = "caucus.server"

func byDatacenterVerbAndQueue(in *intake, config *model.Config) []string {
	tails := byQueue(in, config)
	for i := range tails {
		tails[i] = "*.*." + tails[i]
	}
	return tails
}

func decodeServerMessage(_ *intake, config *model.Config, q *model.Queue, msg *nats.Msg) (_ action, err *api.Error) {
	var m *model.ServerMessage
	tokens := strings.Split(msg.Subject, ".")
	switch datacenter, verb := tokens[2], tokens[3]; verb {
	case "report":
		m, err = wire.Report(config, q, datacenter, msg.Data)
	case "update":
		m, err = wire.Update(config, q, datacenter, msg.Data)
	case "end":
		return decodeEnding(q, datacenter, msg)
	case "result":
		return decodeResultFrom(q, datacenter, msg)
	default:
		err = api.ErrBadRequest.Errorf("a game server sends a report, an update, a result or an end, not %.64q", verb).In("subject")
	}
	if err != nil {
		return nil, err
	}
	id, _ := m.Server()
	m.Confined, m.Allocated = msg.Header.Get(model.MatchHeader) != "", msg.Header.Get(model.AllocatedHeader) != ""
	return func(l *leader, now time.Duration) {
		if err := l.registry.Hear(m, msg.Reply, now); err != nil {
			l.refuse(msg.Reply, err)
		}
	}, checkOwn(msg, id, "server")
}

// checkOwn refuses a message about any match but its sender's, if it has a token for one.
func checkOwn(msg *nats.Msg, match, field string) *api.Error {
	if own := msg.Header.Get(model.MatchHeader); own != "" && own != match {
		return api.ErrForbidden.Errorf("is not the match that its token is for").In(field)
	}
	return nil
}

func decodeEnding(q *model.Queue, datacenter string, msg *nats.Msg) (action, *api.Error) {
	var ending api.Ending
	err := wire.Decode(msg.Data, &ending)
	return func(l *leader, now time.Duration) {
		answer(l, msg.Reply, ending, l.registry.End(q, datacenter, ending, now))
	}, cmp.Or(err, checkOwn(msg, ending.Match, "match"))
}
