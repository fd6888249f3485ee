package gameserver

import (
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
)

// tokensMatch returns the only id under which a connection may report, or "" if it may use any.
func tokensMatch(conn *nats.Conn) string {
	if conn == nil || conn.Opts.TokenHandler == nil {
		return ""
	}
	own, _ := access.Read(conn.Opts.TokenHandler()) // some other kind of token names no match
	return own.Scope.Match
}

// leastGap keeps a server at half of what the gate allows.
const leastGap = 20 * time.Millisecond

// A pacer holds back the news of a server that has a token of its own, until its last message is answered or
// its heartbeat is due. Any of a cluster's gates may take each message, so a second could overtake the first.
type pacer struct {
	gated   bool
	awaited uint64           // the seq that is yet to be answered, or zero
	rested  <-chan time.Time // nil once leastGap has passed
}

func newPacer(conn *nats.Conn) *pacer { return &pacer{gated: tokensMatch(conn) != ""} }

func (p *pacer) sent(seq uint64) {
	if p.gated {
		p.awaited, p.rested = seq, time.After(leastGap)
	}
}

// heard takes nil for a refusal.
func (p *pacer) heard(orders *api.Orders) {
	if orders == nil || orders.Seq >= p.awaited {
		p.awaited = 0
	}
}

// admit returns news, or nil while that must wait.
func (p *pacer) admit(news chan struct{}) chan struct{} {
	if p.awaited != 0 || p.rested != nil {
		return nil
	}
	return news
}
