package queues

import (
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/internal/sites"
	"github.com/caucus/caucus/registry/model"
)

const (
	// requestEvery spaces the servers that a world asks one site for.
	requestEvery = 5 * time.Second
	// requestTimeout is how long one that is on its way holds up the next.
	requestTimeout = 30 * time.Second
)

// A request is a crowded world's, for an empty server. It is not stored: a world
// that is still crowded asks again.
type request struct {
	site    *sites.Site
	version string
	at      time.Duration
	until   time.Duration
	match   string // empty while the site has no server to give
}

// requestServer allocates a match with no players, whose server the world will fill.
func (s *servers) requestServer(version string, id datacenter.ID) {
	site, shard := s.sites.All[id], s.queue.shard
	same := func(r *request) bool { return r.site == site && r.version == version }
	s.requests = slices.DeleteFunc(s.requests, func(r *request) bool {
		arrived := s.now >= r.at+requestEvery && s.seats.Server(r.match) != nil
		return arrived || s.now >= r.until || same(r) && r.match == ""
	})
	if slices.ContainsFunc(s.requests, same) {
		return
	}
	r := &request{site: site, version: version, at: s.now, until: s.now + requestTimeout}
	s.requests = append(s.requests, r)
	if site.Usable(s.queue.build(version), s.now) {
		r.match = shard.newID()
		a := s.sites.AskOnce(site, &model.Match{
			ID: r.match, Pool: model.PoolKey{Queue: s.queue.Name, Version: version},
			Datacenter: site.Name, Kind: s.queue.ServerKind, Address: site.Address, Teams: [][]model.Seat{nil}, Values: s.queue.Chosen(nil),
		}, s.now)
		r.until = max(r.until, s.now+time.Duration(a.ConfirmWithin*float64(time.Second)))
		shard.requests = append(shard.requests, a)
	}
}

// TakeRequests returns the allocations of empty servers that have yet to be sent.
func (qs *Queues) TakeRequests() []*api.Allocation {
	requests := qs.requests
	qs.requests = nil
	return requests
}

// unmetRequests counts the servers that the world waits for a site to start.
func (s *servers) unmetRequests(site *sites.Site, b sites.Build, now time.Duration) (unmet int) {
	for _, r := range s.requests {
		if r.site == site && s.queue.build(r.version) == b && r.match == "" && now < r.until {
			unmet++
		}
	}
	return unmet
}
