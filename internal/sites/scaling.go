package sites

import (
	"slices"
	"time"

	"github.com/caucus/caucus/fleet"
	"github.com/caucus/caucus/registry/api"
)

// ScaleEvery is how often each managed site's target is worked out.
const ScaleEvery = time.Second

const (
	repeatSignal = 3 * time.Second  // while the target stays the same
	trustSignal  = 15 * time.Second // another shard's, before its demand stops counting
)

// A scaler sets the target for one version at one site.
type scaler struct {
	fleet.Scaler
	arrivals fleet.Meter // this shard's, in matches
	sent     signal
	others   []signal // the latest from each other shard
}

type signal struct {
	api.Scale
	at time.Duration
}

func (f *managedFleet) scaler(version string) *scaler {
	if f.scalers[version] == nil {
		f.scalers[version] = new(scaler)
	}
	return f.scalers[version]
}

// Expect counts an arrival, which is some part of a match, toward the site's demand.
func (s *Site) Expect(version string, matches float64, now time.Duration) {
	if s.runs(version) {
		s.fleet.scaler(version).arrivals.Add(now, matches)
	}
}

// scale signals how many servers a site should have.
func (all *Sites) scale(s *Site, now time.Duration) {
	s.fleet.scaledAt = now
	for _, version := range s.fleet.Versions() {
		sc := s.fleet.scaler(version)
		own := fleet.Demand{Rate: sc.arrivals.Rate(now), Waiting: all.queues.Lacking(s, version, now)}
		total := own
		for _, other := range sc.others {
			if now < other.at+trustSignal {
				total.Rate += other.Rate
				total.Waiting += other.Waiting
			}
		}
		total.Draining = s.Drained || all.ledger.IsDrained(api.Drain{Version: version}) && total.Waiting == 0

		target := sc.Target(now, s.Scaling, s.fleet.Count(version), total)
		if sc.sent.Reason == "" || target.Desired != sc.sent.Desired || own.Waiting != sc.sent.Waiting || now >= sc.sent.at+repeatSignal {
			sc.sent = signal{at: now, Scale: api.Scale{
				Datacenter: s.Name, Version: version, Desired: target.Desired, Reason: target.Reason(),
				Shard: all.shard, Rate: own.Rate, Waiting: own.Waiting,
			}}
			all.signals = append(all.signals, sc.sent.Scale)
		}
	}
}

// Overhear takes another shard's scaling signal.
func (all *Sites) Overhear(scale api.Scale, now time.Duration) {
	s := all.Find(scale.Datacenter)
	if s == nil || !s.runs(scale.Version) || scale.Shard == all.shard || !slices.Contains(all.shards, scale.Shard) {
		return
	}
	sc := s.fleet.scaler(scale.Version)
	sc.others = slices.DeleteFunc(sc.others, func(old signal) bool { return old.Shard == scale.Shard })
	sc.others = append(sc.others, signal{scale, now})
}
