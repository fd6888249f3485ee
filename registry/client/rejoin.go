package client

import (
	"context"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/api"
)

// Rejoin returns the match that a player is in, with their token, or [api.ErrUnknownTicket].
// It rides out a failover, until ctx ends. With a pass, player may be "".
func (c *Client) Rejoin(ctx context.Context, player string) (*Match, error) {
	for pause := backoff.First; ; pause = min(2*pause, backoff.Longest/4) {
		attempt, cancel := context.WithTimeout(ctx, replyMargin)
		t, err := ask[api.Ticket](attempt, c, api.RejoinSubject, api.Rejoin{Player: player})
		cancel()
		if err == nil {
			return matchOf(t)
		}
		if !c.isTransient(err) || !retry.Sleep(ctx, pause+retry.Jitter(pause)) {
			return nil, err
		}
	}
}

// End says, for a datacenter, that a match is over, so that nobody is sent back
// to it. A result does that too. It is safe to send again.
func (c *Client) End(ctx context.Context, datacenter, queue, match string) error {
	if !api.ValidName(datacenter) {
		return api.ErrBadRequest.Errorf("%.64q is not a name: those are letters, digits, - and _", datacenter).In("datacenter")
	}
	_, err := askQueue[api.Ending](ctx, c, api.Endings(datacenter), queue, api.Ending{Match: match})
	return err
}
