package load

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/client"
)

// settleTimeout bounds the wait for the last replies and allocations.
const settleTimeout = 45 * time.Second

// A Load is some players, and how hard they press.
type Load struct {
	Crowd
	Run   string // begins the ids of its players and tickets
	Queue string
	Conns []*nats.Conn

	// With a Rate, that many tickets a second are sent whatever comes back, and
	// each is answered at once. Without, InFlight are kept waiting for their match.
	Rate     float64
	InFlight int
	// Duration is measured, after a warm-up of a fifth of it or two seconds if
	// that is less. With none, InFlight tickets are sent, and each is answered at once.
	Duration time.Duration

	// Batch, if not zero, is how many of the InFlight tickets share a request, which is repeated until they end.
	Batch int

	// API is the host and port of a gateway. With it, each of the InFlight tickets
	// is sent over HTTP, on a connection of its own. It goes with no Rate.
	API     string
	TLS     *tls.Config        // nil for plain HTTP
	PassKey ed25519.PrivateKey // signs a new pass for each ticket over HTTP; nil for none
	Fresh   bool               // each ticket over HTTP makes a new connection

	// CPU, unless nil, returns how much the registry has used.
	CPU func(context.Context) (time.Duration, error)

	// Address turns a request into the message that a connection must send for it.
	Address func(conn *nats.Conn, subject string, data []byte) (*nats.Msg, error)

	// insister, unless nil, sends a ticket again until it is taken. It goes with a Rate.
	insister *insister
	// during, unless nil, is what happens after the warm-up, in place of the Duration.
	during func(context.Context, *driver) error
}

// A Result is what was measured.
type Result struct {
	Players   int64         // matched or echoed; with a Rate, answered
	PerSecond float64       // of those
	Busy      int64         // tickets turned away
	Tickets   int           // sent, and audited, warm-up included
	CPU       time.Duration // the registry's, for each of those

	// From when a ticket was due to be sent until its answer. Only with a Rate.
	P50, P99 time.Duration
}

// Echo sends the load to a subscriber on the responder's connection that does
// nothing but answer, with a reply like the registry's. With an API, it sends
// it to such a handler of net/http's.
func (l *Load) Echo(ctx context.Context, responder *nats.Conn) (Result, error) {
	d := &driver{Load: l, subject: "caucus.echo." + l.Run, echoed: true}
	reply := d.typicalReply()
	if l.API != "" {
		return d.echoOverHTTP(ctx, reply)
	}
	sub, err := responder.Subscribe(d.subject, func(msg *nats.Msg) { _ = msg.Respond(reply) }) // one that is lost is missed
	if err != nil {
		return Result{}, err
	}
	defer sub.Unsubscribe() //nolint:errcheck // only a closed connection fails
	if _, err := responder.Request(sub.Subject, nil, 5*time.Second); errors.Join(err, sub.SetPendingLimits(-1, -1)) != nil {
		return Result{}, fmt.Errorf("no echo: %w", err)
	}
	return d.drive(ctx)
}

// Registry sends the load to a registry, while fleet consumes the allocations.
// It fails unless every ticket ends once, and players and fleets agree on how.
func (l *Load) Registry(ctx context.Context, fleet *client.Client) (Result, error) {
	d := &driver{Load: l, subject: api.Register.For(l.Queue), audit: audit{run: l.Run}, recallAfter: api.OutcomeKept / 2}
	var consuming sync.WaitGroup
	defer consuming.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	consuming.Go(func() {
		_ = fleet.Allocations(ctx, "*", "bench", func(a api.Allocation) error { // the audit tells if it failed
			d.audit.allotted(a)
			return nil
		})
	})
	return d.drive(ctx)
}
