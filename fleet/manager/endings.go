package manager

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/caucus/caucus/internal/retry"
	"github.com/caucus/caucus/registry/api"
)

const (
	toldAtOnce = 256
	// queueRest keeps a shard that has no leader from holding up the endings of the others.
	queueRest = time.Second
)

// An Ender is a [Provider] that sees how its matches end. It adds each to its
// outbox, and the manager tells the registry. It adds none for a server that it
// was told to release.
type Ender interface {
	Outbox() *Outbox
}

// A Finisher is like an [Ender], but can only say that a match has finished.
type Finisher interface {
	// Finished returns the matches that have ended since it was last called.
	// Each needs only its ID and its Queue. It must not block.
	Finished() []api.Match
}

// passOnEndings tells every registry, since a server does not record which sent its match.
func passOnEndings(ctx context.Context, provider Provider, links []*link) {
	var telling sync.WaitGroup
	defer telling.Wait()
	outbox := &Outbox{}
	switch provider := provider.(type) {
	case Ender:
		outbox = provider.Outbox()
	case Finisher:
		telling.Go(func() {
			for retry.Sleep(ctx, lookEvery) {
				for _, m := range provider.Finished() {
					_ = outbox.Add(Ended{m.Queue, api.Ending{Match: m.ID}}) // only a folder can fail
				}
			}
		})
	default:
		return
	}
	for i, l := range links {
		telling.Go(func() { l.tellAll(ctx, outbox, i, len(links)) })
	}
}

// tellAll keeps at it through any outage, until ctx ends. The link has that place among so many.
func (l *link) tellAll(ctx context.Context, outbox *Outbox, place, registries int) {
	restsUntil := map[string]time.Time{}
	for retry.Sleep(ctx, lookEvery) {
		if !l.conn.IsConnected() {
			continue
		}
		now := time.Now()
		batch := outbox.unheard(place, toldAtOnce, func(e Ended) bool {
			// An ending that overtook its match's confirmation would find nothing to end.
			_, early := l.confirming.Load(e.Match)
			return !early && now.After(restsUntil[e.Queue])
		})
		answered := make([]bool, len(batch))
		var telling sync.WaitGroup
		for i, e := range batch {
			telling.Go(func() { answered[i] = l.tell(ctx, e) })
		}
		telling.Wait()
		for i, e := range batch {
			if answered[i] {
				outbox.heard(e.Match, place, registries)
			} else {
				restsUntil[e.Queue] = time.Now().Add(queueRest)
			}
		}
	}
}

// tell sends an ending once. It returns false if it should be sent again.
func (l *link) tell(ctx context.Context, e Ended) (answered bool) {
	if !api.ValidName(e.Queue) {
		return true
	}
	_, err := ask[api.Ending](ctx, l.conn, api.Endings(l.Datacenter).For(e.Queue), e.Ending)
	if refusal, refused := errors.AsType[*api.Error](err); refused && refusal.Code != api.ErrBusy {
		l.Log.Debug("an ending was refused", "match", e.Match, "error", err) // as it is by a registry that lacks the queue
		return true
	}
	return err == nil
}

// stop ends a match's server, if it has one, and says so. The registry repeats its order until it hears that.
func (l *link) stop(ctx context.Context, m api.Match) {
	if _, begun := l.stopping.LoadOrStore(m.ID, true); begun {
		return
	}
	l.working.Go(func() {
		defer l.stopping.Delete(m.ID)
		if l.release(ctx, m.ID) {
			l.tell(ctx, Ended{m.Queue, api.Ending{Match: m.ID, How: api.Terminated}})
		}
	})
}
