// Package client finds matches through a Caucus registry, for a game or its backend.
//
// It needs only a NATS connection, and compiles neither the NATS server nor Prometheus.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/datacenter/ping"
	"github.com/caucus/caucus/internal/interruption"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
)

// ErrNoRegistry means that no registry answered.
var ErrNoRegistry = errors.New("no registry answers")

// A Client talks to a registry. It is safe for concurrent use, and one can
// serve all of a backend's players.
type Client struct {
	conn          *nats.Conn
	owned         bool
	interruptions *interruption.Watcher
	renewals      *sync.Map // a *renewal for each searchKey
}

// Connect dials NATS at url, which may list several servers with commas. The
// connection is restored however long it is down. For a secured registry, add
// [access.Files], or a player's [access.Token].
func Connect(url string, options ...nats.Option) (*Client, error) {
	defaults := []nats.Option{
		nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond),
		nats.ReconnectBufSize(-1), // a request must not be sent long after its caller gave up
		nats.PingInterval(5 * time.Second),
	}
	conn, err := nats.Connect(url, append(defaults, options...)...)
	if err != nil {
		return nil, err
	}
	c, err := New(conn)
	if err != nil {
		conn.Close()
		return nil, err
	}
	c.owned = true
	return c, nil
}

// New returns a client on a connection that the caller keeps.
func New(conn *nats.Conn) (*Client, error) {
	if id, _ := access.Of(conn); id.Role == access.Server { // it hears nothing but its replies
		return &Client{conn: conn, interruptions: interruption.None(), renewals: new(sync.Map)}, nil
	}
	watching, err := interruption.Follow(conn)
	if err != nil {
		return nil, err
	}
	return &Client{conn: conn, interruptions: watching, renewals: new(sync.Map)}, nil
}

// Close releases the client, and its connection if Connect made it.
func (c *Client) Close() {
	c.interruptions.Stop()
	if c.owned {
		c.conn.Close()
	}
}

// Register sends one registration and returns the ticket's state. Most callers
// want [Client.Find]. A refusal is an [*api.Error].
func (c *Client) Register(ctx context.Context, queue string, r api.Registration) (api.Ticket, error) {
	return askQueue[api.Ticket](ctx, c, api.Register, queue, r)
}

// RegisterAll sends up to [api.MaxList] registrations in one request, and returns an
// answer for each. Every one must name its ticket, and may wait up to [api.MaxBatchWait].
func (c *Client) RegisterAll(ctx context.Context, queue string, all []api.Registration) ([]api.Answer, error) {
	reply, err := askQueue[api.Answers](ctx, c, api.Batches, queue, api.Batch{Registrations: all})
	return reply.Answers, err
}

// Cancel withdraws a ticket, and returns its state: it may have just been matched.
func (c *Client) Cancel(ctx context.Context, queue string, which api.Cancellation) (api.Ticket, error) {
	return askQueue[api.Ticket](ctx, c, api.Cancel, queue, which)
}

// Estimate returns the wait that a registration could expect, and queues nobody.
func (c *Client) Estimate(ctx context.Context, queue string, r api.Registration) (api.Estimate, error) {
	return askQueue[api.Estimate](ctx, c, api.Estimates, queue, r)
}

// Rank scores a queue's running servers for a registration, and queues nobody.
func (c *Client) Rank(ctx context.Context, queue string, r api.Registration) (api.Ranking, error) {
	return askQueue[api.Ranking](ctx, c, api.Rank, queue, r)
}

// Status returns the load on every datacenter and queue.
func (c *Client) Status(ctx context.Context) (api.Status, error) {
	return ask[api.Status](ctx, c, api.StatusSubject, struct{}{})
}

// Drain starts or undoes a drain, and returns all that is drained.
func (c *Client) Drain(ctx context.Context, request api.DrainRequest) ([]api.Drain, error) {
	reply, err := ask[api.Drains](ctx, c, api.DrainSubject, request)
	return reply.Drains, err
}

// Datacenters lists the registry's datacenters.
func (c *Client) Datacenters(ctx context.Context) ([]api.Datacenter, error) {
	reply, err := ask[api.Datacenters](ctx, c, api.DatacentersSubject, struct{}{})
	return reply.Datacenters, err
}

// Queues lists those that are open, with how many search and play in each. Every player's menu may ask.
func (c *Client) Queues(ctx context.Context) ([]api.OpenQueue, error) {
	reply, err := ask[api.Queues](ctx, c, api.QueuesSubject, struct{}{})
	return reply.Queues, err
}

// Pings measures the datacenters that have a beacon, in the form that a
// registration takes. One that does not answer is left out.
func Pings(ctx context.Context, datacenters []api.Datacenter) map[string]float64 {
	beacons := map[string]string{}
	for _, d := range datacenters {
		if d.Beacon != "" {
			beacons[d.Name] = d.Beacon
		}
	}
	pings := map[string]float64{}
	for name, trip := range ping.Measure(ctx, beacons) {
		pings[name] = float64(trip.Microseconds()) / 1000
	}
	return pings
}

func askQueue[Reply, Request any](ctx context.Context, c *Client, topic api.Topic, queue string, request Request) (none Reply, _ error) {
	if !api.ValidName(queue) {
		return none, api.ErrUnknownQueue.Errorf("%.64q is not a name: those are letters, digits, - and _", queue).In("queue")
	}
	return ask[Reply](ctx, c, topic.For(queue), request)
}

func ask[Reply, Request any](ctx context.Context, c *Client, subject string, request Request) (reply Reply, err error) {
	data, err := json.Marshal(request)
	if err != nil {
		return reply, api.ErrBadRequest.Errorf("%v", err).In("body")
	}
	if len(data) > api.MaxRequest {
		return reply, api.ErrBadRequest.Errorf("the request is %d bytes; the limit is %d", len(data), api.MaxRequest).In("body")
	}
	msg, err := access.Request(c.conn, subject, data)
	if err != nil {
		return reply, err
	}
	if msg, err = c.conn.RequestMsgWithContext(ctx, msg); err != nil {
		return reply, fmt.Errorf("%w: %w", ErrNoRegistry, err)
	}
	var refusal api.Refusal
	if bytes.Contains(msg.Data, []byte(`"error"`)) && json.Unmarshal(msg.Data, &refusal) == nil && refusal.Error != nil {
		return reply, refusal.Error
	}
	err = json.Unmarshal(msg.Data, &reply)
	return reply, err
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
