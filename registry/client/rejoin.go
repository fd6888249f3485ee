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
