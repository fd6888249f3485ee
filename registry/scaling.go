package registry

import (
	"slices"
	"time"

	"github.com/caucus/caucus/fleet"
	"github.com/caucus/caucus/registry/api"
)

const (
	scaleEvery   = time.Second
	repeatSignal = 3 * time.Second  // while the target stays the same
	trustSignal  = 15 * time.Second // another shard's, before its demand stops counting
)

// A scaler sets the target for one version at one site.
type scaler struct {
	fleet.Scaler
	arrivals fleet.Meter // this shard's
	sent     signal
	others   []signal // the latest from each other shard
}

type signal struct {
	api.Scale
	at time.Duration
}

func (m *managed) scaler(version string) *scaler {
	if m.scalers[version] == nil {
		m.scalers[version] = new(scaler)
	}
	return m.scalers[version]
}

// scale signals how many servers a site should have.
func (r *Registry) scale(s *site) {
	s.managed.scaledAt = r.now
	for _, version := range s.managed.Versions() {
		sc, own := s.managed.scaler(version), r.demand(s, version)
		total := own
		for _, other := range sc.others {
			if r.now < other.at+trustSignal {
				total.Rate += other.Rate
				total.Waiting += other.Waiting
			}
		}
		total.Draining = s.drained || r.isDrained(api.Drain{Version: version}) && total.Waiting == 0

		target := sc.Target(r.now, s.Scaling, s.managed.Count(version), total)
		if sc.sent.Reason == "" || target.Desired != sc.sent.Desired || own.Waiting != sc.sent.Waiting || r.now >= sc.sent.at+repeatSignal {
			sc.sent = signal{at: r.now, Scale: api.Scale{
				Datacenter: s.Name, Version: version, Desired: target.Desired, Reason: target.Reason(),
				Shard: r.shard, Rate: own.Rate, Waiting: own.Waiting,
			}}
			r.effects.Signals = append(r.effects.Signals, sc.sent.Scale)
		}
	}
}

// Overhear takes another shard's scaling signal. Each shard adds the others'
// demand to its own, so every signal is a total.
func (r *Registry) Overhear(scale api.Scale, now time.Duration) {
	r.tick(now)
	s := r.site(scale.Datacenter)
	if s == nil || !s.Managed || !s.managed.Runs(scale.Version) || scale.Shard == r.shard || !slices.Contains(r.config.Shards(), scale.Shard) {
		return
	}
	sc := s.managed.scaler(scale.Version)
	sc.others = slices.DeleteFunc(sc.others, func(old signal) bool { return old.Shard == scale.Shard })
	sc.others = append(sc.others, signal{scale, r.now})
}
