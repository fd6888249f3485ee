package manager

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/caucus/caucus/registry/api"
)

// signalLife is how long a sender's last signal counts against the others'.
const signalLife = 15 * time.Second

// signals follows the largest fresh target of every shard of every registry.
// When all are silent, the last target stands.
type signals struct {
	provider Provider
	log      *slog.Logger

	mu        sync.Mutex
	byVersion map[string]*wishes
}

type wishes struct {
	bySender map[sender]wish
	followed int
}

type sender struct {
	registry *link
	shard    string
}

type wish struct {
	api.Scale
	at time.Time
}

func (s *signals) hear(now time.Time, from *link, signal api.Scale) {
	runs := func(servers api.Servers) bool { return servers.Version == signal.Version }
	if signal.Desired < 0 || !slices.ContainsFunc(s.provider.Servers(), runs) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.byVersion[signal.Version]
	if w == nil {
		w = &wishes{bySender: map[sender]wish{}, followed: -1}
		s.byVersion[signal.Version] = w
	}
	w.bySender[sender{from, signal.Shard}] = wish{signal, now}
	if largest := w.largest(now); largest.Desired != w.followed {
		w.followed = largest.Desired
		s.log.Info("scaling", "version", largest.Version, "desired", largest.Desired, "reason", largest.Reason)
	}
	s.provider.Scale(signal.Version, w.followed)
}

func (w *wishes) largest(now time.Time) (largest api.Scale) {
	for sender, wish := range w.bySender {
		if now.Sub(wish.at) > signalLife {
			delete(w.bySender, sender)
		} else if wish.Desired >= largest.Desired {
			largest = wish.Scale
		}
	}
	return largest
}
