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

// The registry answers a player under replies, followed by the rest of their own
// inbox. That is all a gate needs to pass the answer back, so a held request
// outlives the gate that took it.
const (
	inboxes = "_INBOX."
	replies = inboxes + "gate."
)

func returnPath(inbox string) string {
	if inbox == "" {
		return ""
	}
	return replies + strings.TrimPrefix(inbox, inboxes)
}

func (g *Gate) passBack(msg *nats.Msg) {
	path := strings.TrimPrefix(msg.Subject, replies)
	name, _, _ := strings.Cut(path, ".")
	if to, _ := access.ParseIdentity(name); to.Role == access.Player {
		g.publish(inboxes+path, "", shareOf(msg.Data, to))
	}
}

// shareOf returns a reply without what belongs to the rest of the player's party.
func shareOf(reply []byte, player access.Identity) []byte {
	if len(reply) == 0 { // the server's own word that nobody is listening
		return encode(api.Refusal{Error: api.ErrBusy.Errorf("no leader answers").RetryIn(time.Second)})
	}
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
