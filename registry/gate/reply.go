package gate

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
)

// The registry answers a caller under replies, followed by the gate that asked
// and the rest of the caller's own inbox. That is all that any gate needs to pass
// the answer back, so a held request outlives the gate that took it.
const (
	inboxes = "_INBOX."
	replies = inboxes + "gate."
)

func (g *Gate) returnPath(inbox string) string {
	if inbox == "" {
		return ""
	}
	return g.replies + strings.TrimPrefix(inbox, inboxes)
}

// Sender returns the inbox that a reply ends up in, which is another if it goes by way of a gate.
func Sender(inbox string) string {
	if path, gated := strings.CutPrefix(inbox, replies); gated {
		_, path, _ = strings.Cut(path, ".")
		return inboxes + path
	}
	return inbox
}

func (g *Gate) passBack(msg *nats.Msg) {
	inbox := Sender(msg.Subject)
	name, _, _ := strings.Cut(strings.TrimPrefix(inbox, inboxes), ".")
	to, _ := access.ParseIdentity(name)
	g.publish(inbox, "", ShareOf(msg.Data, to))
}

// passBackNoLeader takes the server's empty reply when no leader is listening. That
// goes only to the connection that asked, and never to a queue group.
func (g *Gate) passBackNoLeader(msg *nats.Msg) {
	if len(msg.Data) == 0 {
		msg.Data = g.refusal(api.ErrBusy.Errorf("no leader answers").RetryIn(time.Second / 4))
		g.passBack(msg)
	}
}

// ShareOf returns what a caller may see of a reply. For a player, that leaves out what belongs to the rest of their party.
func ShareOf(reply []byte, to access.Identity) []byte {
	if to.Role != access.Player || !bytes.Contains(reply, []byte(`"tokens"`)) && !bytes.Contains(reply, []byte(`"error"`)) {
		return reply
	}
	var fields struct {
		api.Ticket
		api.Refusal
	}
	if json.Unmarshal(reply, &fields) != nil {
		return encode(api.Refusal{Error: api.ErrBusy.Errorf("the reply cannot be read").RetryIn(time.Second)})
	}
	another := func(id string) bool { return access.OfPlayer(id) != to }
	switch err := fields.Error; {
	case err != nil && err.Ticket != "" && another(err.Player):
		err = err.Code.Errorf("%q is already waiting on another ticket", err.Player).In("party")
		err.Player = fields.Error.Player
		return encode(api.Refusal{Error: err})
	case len(fields.Tokens) > 0:
		maps.DeleteFunc(fields.Tokens, func(id, _ string) bool { return another(id) })
		return encode(fields.Ticket)
	}
	return reply
}
