package client

import (
	"context"

	"github.com/caucus/caucus/registry/api"
)

// Matches lists those that are being played, oldest first.
func (c *Client) Matches(ctx context.Context, query api.MatchQuery) (api.Matches, error) {
	return ask[api.Matches](ctx, c, api.MatchesSubject, query)
}

// Stop ends a match, and has a managed datacenter stop its server. It is safe to send again.
func (c *Client) Stop(ctx context.Context, stop api.Stop) (api.LiveMatch, error) {
	return ask[api.LiveMatch](ctx, c, api.StopSubject, stop)
}

// End says, for a datacenter, that a match has finished, so that nobody is sent back
// to it. A result does that too. It is safe to send again.
func (c *Client) End(ctx context.Context, datacenter, queue, match string) error {
	return c.EndAs(ctx, datacenter, queue, api.Ending{Match: match})
}

// EndAs is End for a match that may have crashed, or been abandoned.
func (c *Client) EndAs(ctx context.Context, datacenter, queue string, ending api.Ending) error {
	if !api.ValidName(datacenter) {
		return api.ErrBadRequest.Errorf("%.64q is not a name: those are letters, digits, - and _", datacenter).In("datacenter")
	}
	_, err := askQueue[api.Ending](ctx, c, api.Endings(datacenter), queue, ending)
	return err
}
