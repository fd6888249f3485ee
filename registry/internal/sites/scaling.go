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

// A group is the hosts of one site that run one build. They share one target.
type group struct {
	Build
	hosts []*host // by name

	fleet.Scaler
	arrivals fleet.Meter // this shard's, in matches
	wanted   int         // of all its hosts together
	sent     signal
	others   []signal // the latest from each other shard
}

type signal struct {
	api.Scale
	at time.Duration
}

// due reports whether the next signal has news, or should be sent for having been so long.
func (last signal) due(next api.Scale, now time.Duration) bool {
	return last.Reason == "" || next.Desired != last.Desired || next.Waiting != last.Waiting || now >= last.at+repeatSignal
}

// reporting returns the hosts whose counts can be believed.
func (g *group) reporting(now time.Duration) []*host {
	return slices.DeleteFunc(slices.Clone(g.hosts), func(h *host) bool { return h.Silent(now) })
}

// Expect counts an arrival, which is some part of a match, toward the site's demand.
func (s *Site) Expect(b Build, matches float64, now time.Duration) {
	if g := s.group(b); g != nil {
		g.arrivals.Add(now, matches)
	}
}

// scale signals how many servers a site should have, and each of its hosts.
func (all *Sites) scale(s *Site, now time.Duration) {
	s.fleet.scaledAt = now
	for _, b := range s.fleet.builds {
		if g := s.fleet.groups[b]; len(g.reporting(now)) > 0 {
			all.scaleGroup(s, g, now)
		}
	}
}

func (all *Sites) scaleGroup(s *Site, g *group, now time.Duration) {
	hosts, policy := g.reporting(now), s.ScalingOf(g.Kind)
	var count fleet.Count
	for _, h := range hosts {
		if own := h.Count(g.Version); h.inService(now) {
			count = add(count, own)
		} else {
			count.Busy += own.Busy
		}
	}
	if len(hosts) > g.sent.Hosts {
		g.Hold(now, policy, count) // a host that has just been heard may bring servers with it
	}
	own, total := all.demand(s, g, policy, now)
	target := g.Target(now, policy, count, total)
	g.wanted = target.Desired

	whole := api.Scale{Datacenter: s.Name, Kind: g.Kind, Version: g.Version, Desired: target.Desired, Reason: target.Reason(), Shard: all.shard}
	published := whole
	published.Rate, published.Waiting, published.Hosts = own.Rate, own.Waiting, len(hosts)
	for i, desired := range divide(hosts, g.Version, target.Desired, policy, now) {
		h, part := hosts[i], whole
		part.Desired = desired
		if !h.named() {
			published.Desired = desired // its manager obeys whatever is published
		}
		if sent := &h.shares[g.Version].sent; sent.due(part, now) {
			*sent = signal{part, now}
			if h.named() {
				all.order(s, h.name, h.manager.inbox, api.HostOrder{Scale: &part})
			}
		}
	}
	if g.sent.due(published, now) || published.Hosts != g.sent.Hosts {
		g.sent = signal{published, now}
		all.signals = append(all.signals, published)
	}
}

// demand returns this shard's, and the sum of every shard's.
func (all *Sites) demand(s *Site, g *group, policy fleet.Policy, now time.Duration) (own, total fleet.Demand) {
	own.Rate = g.arrivals.Rate(now)
	retiring := all.ledger.IsDrained(api.Drain{Version: g.Version})
	switch {
	case !s.Usable(g.Build, now):
		own.Waiting = all.queues.Awaited(s, g.Build, now)
	case own.Rate == 0 || policy.Buffer == 0 || retiring:
		// A server is free, but no buffer will keep it for the players who still wait.
		own.Waiting = min(all.queues.Awaited(s, g.Build, now), 1)
	}
	for _, h := range g.hosts {
		own.Waiting += h.Claimed(g.Version)
	}
	total = own
	for _, other := range g.others {
		if now < other.at+trustSignal {
			total.Rate += other.Rate
			total.Waiting += other.Waiting
		}
	}
	total.Draining = s.Drained || retiring && total.Waiting == 0
	return own, total
}

// Overhear takes another shard's scaling signal.
func (all *Sites) Overhear(scale api.Scale, now time.Duration) {
	s := all.Find(scale.Datacenter)
	if s == nil || scale.Shard == all.shard || !slices.Contains(all.shards, scale.Shard) {
		return
	}
	if g := s.group(Build{scale.Kind, scale.Version}); g != nil {
		g.others = slices.DeleteFunc(g.others, func(old signal) bool { return old.Shard == scale.Shard })
		g.others = append(g.others, signal{scale, now})
	}
}
