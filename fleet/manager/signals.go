package manager

import (
	"log/slog"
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
	byVersion map[string]*targets
}

type targets struct {
	bySender map[sender]target
	followed int
}

type sender struct {
	registry *link
	shard    string
}

type target struct {
	api.Scale
	at time.Time
}

func (s *signals) hear(now time.Time, from *link, signal api.Scale) {
	version, runs := ownVersion(s.provider, signal.Version)
	if signal.Desired < 0 || !runs {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.byVersion[version]
	if w == nil {
		w = &targets{bySender: map[sender]target{}, followed: -1}
		s.byVersion[version] = w
	}
	w.bySender[sender{from, signal.Shard}] = target{signal, now}
	if largest := w.largest(now); largest.Desired != w.followed {
		w.followed = largest.Desired
		s.log.Info("scaling", "version", largest.Version, "desired", largest.Desired, "reason", largest.Reason)
	}
	if yielder, ok := s.provider.(Yielder); ok {
		yielder.Awaited(version, w.awaited())
	}
	s.provider.Scale(version, w.followed)
}

func (w *targets) awaited() bool {
	for _, target := range w.bySender {
		if target.Waiting > 0 {
			return true
		}
	}
	return false
}

func (w *targets) largest(now time.Time) (largest api.Scale) {
	for sender, target := range w.bySender {
		if now.Sub(target.at) > signalLife {
			delete(w.bySender, sender)
		} else if target.Desired >= largest.Desired {
			largest = target.Scale
		}
	}
	return largest
}
