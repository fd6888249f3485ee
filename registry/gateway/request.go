package gateway

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/wire"
)

// A request is a message that may have to be sent more than once.
type request struct {
	*nats.Msg
	registers bool
	began     time.Time
}

func newRequest(subject string, msg *nats.Msg) request {
	return request{msg, strings.HasPrefix(subject, string(api.Register)+"."), time.Now()}
}

// terms are what decides when a request is sent again.
type terms struct {
	heldUntil time.Time // the registry may be silent until then
	// repeatable is false for a registration that names no ticket. If its repeat
	// crossed the news of its match, the player would be queued again unawares.
	repeatable bool
}

func (r request) terms() terms {
	var asks struct {
		Ticket string  `json:"ticket"`
		Wait   float64 `json:"wait" min:"0" max:"30"`
	}
	if !r.registers || wire.Decode(r.Data, &asks) != nil {
		return terms{r.began, true}
	}
	return terms{r.began.Add(time.Duration(asks.Wait * float64(time.Second))), asks.Ticket != ""}
}

// again returns the message with only what is left of its wait.
func (r request) again(t terms) *nats.Msg {
	if !t.heldUntil.After(r.began) {
		return r.Msg
	}
	// Of two values for a field the last counts, and this keeps the fields that only a newer registry knows.
	fields := slices.Clip(r.Data[:bytes.LastIndexByte(r.Data, '}')])
	data := fmt.Appendf(fields, `,"wait":%.3f}`, max(0, time.Until(t.heldUntil).Seconds()))
	return &nats.Msg{Subject: r.Subject, Reply: r.Reply, Header: r.Header, Data: data}
}
