package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/caucus/caucus/internal/gaps"
	"github.com/caucus/caucus/registry/access"
	"github.com/caucus/caucus/registry/api"
)

// ErrLost means that allocations outlasted their stream's limits unread, or went with the stream.
var ErrLost = errors.New("allocations were lost")

// Allocations calls handle with each match that is sent to a datacenter, or to
// any if that is "*", until ctx ends, handle fails, or the NATS account has no room for the subscriber.
//
// The subscriber's name keeps its place: one that comes back gets all that it
// missed, and a new one all that is kept. Processes that share a name share the
// work. A match is repeated if its handler did not return, or if the news of
// that was lost, so a handler should know a repeat by its ID. With a fleet's
// credentials the name must be "fleet", and with a backend's it must not.
//
// If matches were dropped before the subscriber had read them, the connection's
// error handler is given an [ErrLost], and reading goes on. By default that prints it.
func (c *Client) Allocations(ctx context.Context, datacenter, subscriber string, handle func(api.Allocation) error) error {
	if !api.ValidName(subscriber) || !api.ValidName(datacenter) && datacenter != "*" {
		return fmt.Errorf("the names %q and %q must be letters, digits, - and _", datacenter, subscriber)
	}
	config := subscription(subscriber+"@"+strings.ToLower(strings.Trim(datacenter, "*")), api.Allocations.For(datacenter))
	js, err := access.Allocations(c.conn, config.Durable, datacenter)
	if err != nil {
		return err
	}
	lost := func(gap gaps.Gap) error {
		c.complain(fmt.Errorf("%w for %s since %s: %s", ErrLost, config.Durable, gap.Since.Format(time.RFC3339), gap.Reason))
		return nil
	}
	return feed[api.Allocation]{Client: c, js: js, stream: api.AllocationStream, config: config, handle: handle, lost: lost}.follow(ctx)
}
