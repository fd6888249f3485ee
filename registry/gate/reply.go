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
	if to, _ := access.ParseIdentity(name); to.Role == access.Player {
		msg.Data = shareOf(msg.Data, to)
	}
	g.publish(inbox, "", msg.Data)
}

// passBackNoLeader takes the server's empty reply when no leader is listening. That
// goes only to the connection that asked, and never to a queue group.
func (g *Gate) passBackNoLeader(msg *nats.Msg) {
	if len(msg.Data) == 0 {
		msg.Data = g.refusal(api.ErrBusy.Errorf("no leader answers").RetryIn(time.Second / 4))
		g.passBack(msg)
	}
}

// shareOf returns a reply without what belongs to the rest of the player's party.
func shareOf(reply []byte, player access.Identity) []byte {
	if !bytes.Contains(reply, []byte(`"tokens"`)) && !bytes.Contains(reply, []byte(`"error"`)) {
		return reply
	}
	var fields struct {
		api.Ticket
		api.Refusal
	}
	if json.Unmarshal(reply, &fields) != nil {
		return encode(api.Refusal{Error: api.ErrBusy.Errorf("the reply cannot be read").RetryIn(time.Second)})
	}
	another := func(id string) bool { return access.OfPlayer(id) != player }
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
