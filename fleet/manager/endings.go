package manager

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/api"
)

// endingPatience is how long a registry that is away is tried. After that, its rejoin_for runs out by itself.
const endingPatience = time.Minute

// A Finisher is a [Provider] that sees matches end. The manager tells the
// registry, which then sends nobody back to them.
type Finisher interface {
	// Finished returns the matches that have ended since it was last called.
	// Each needs only its ID and its Queue. It must not block.
	Finished() []api.Match
}

// passOnEndings tells every registry, since a server does not record which sent its match.
func passOnEndings(ctx context.Context, from Finisher, links []*link) {
	var telling sync.WaitGroup
	defer telling.Wait()
	for retry.Sleep(ctx, lookEvery) {
		for _, m := range from.Finished() {
			for _, l := range links {
				telling.Go(func() { l.end(ctx, m) })
			}
		}
	}
}

func (l *link) end(ctx context.Context, m api.Match) {
	if !api.ValidName(m.Queue) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, endingPatience)
	defer cancel()
	for ; ctx.Err() == nil; retry.Sleep(ctx, retryEvery) {
		_, err := ask[api.Ending](ctx, l.conn, api.Endings(l.Datacenter).For(m.Queue), api.Ending{Match: m.ID})
		if refusal, refused := errors.AsType[*api.Error](err); err == nil || refused && refusal.Code != api.ErrBusy {
			return
		}
	}
}
