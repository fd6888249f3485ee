// Package sites is a shard's datacenters at work: whether each can take a match,
// what its hosts have, which of them gets a match, which rest because their servers
// crash, and how many servers each should have.
//
// It is pure, and knows nothing of tickets. It learns what players want from
// the [Queues] that it is given.
package sites

import (
	"slices"
	"strings"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/internal/alarm"
	"github.com/caucus/caucus/registry/api"
	"github.com/caucus/caucus/registry/ledger"
	"github.com/caucus/caucus/registry/model"
)

// Queues are those who send matches to the sites.
type Queues interface {
	// Recheck is called when a site may have become usable for a build, or unusable.
	Recheck(s *Site, b Build, now time.Duration)
	// Awaited counts the matches of a build whose players wait to play at a site.
	Awaited(s *Site, b Build, now time.Duration) int
}

// Sites are all the datacenters of a config.
type Sites struct {
	Directory  *datacenter.Directory
	All        []*Site // by ID
	AnyManaged bool

	shard   string
	shards  []string // of the whole config
	ledger  *ledger.Ledger
	queues  Queues
	reviews alarm.Heap[*Site]
	signals []api.Scale
	orders  []model.HostOrder
}

// New returns a shard's sites, of which there are none until they are configured.
func New(shard string, l *ledger.Ledger, queues Queues) *Sites {
	return &Sites{shard: shard, ledger: l, queues: queues}
}

// Configure replaces the sites. The datacenters that stay keep their totals and their fleets.
func (all *Sites) Configure(directory *datacenter.Directory, datacenters []model.Datacenter, shards []string, now time.Duration) {
	before := all.All
	all.Directory, all.All, all.shards, all.reviews = directory, nil, shards, alarm.Heap[*Site]{}
	for id := range datacenters {
		s := &Site{Datacenter: &datacenters[id], ID: datacenter.ID(id)}
		if s.Managed {
			s.fleet = &managedFleet{groups: map[Build]*group{}, records: map[Build]*breaker{}, heardFrom: now}
		}
		all.All = append(all.All, s)
	}
	all.AnyManaged = slices.ContainsFunc(all.All, func(s *Site) bool { return s.Managed })
	for _, old := range before {
		if s := all.Find(old.Name); s != nil {
			s.Totals = old.Totals
			if s.Managed && old.Managed {
				s.fleet = old.fleet
				all.reviews.Set(s, now)
			}
		}
	}
	all.ReadDrains()
}

// ReadDrains must follow any change to the ledger's drains.
func (all *Sites) ReadDrains() {
	for _, s := range all.All {
		s.Drained = false
		if s.Managed {
			for _, h := range s.fleet.hosts {
				h.drained = false
			}
		}
	}
	for _, drain := range all.ledger.Drains() {
		if s := all.Find(drain.Datacenter); s != nil {
			s.Drained = true
		}
		datacenter, name, _ := strings.Cut(strings.ToLower(drain.Host), "/")
		if s := all.Find(datacenter); s != nil && s.Managed && s.fleet.find(name) != nil {
			s.fleet.find(name).drained = true
		}
	}
}

// Penalties returns each site's, by ID, or nil if none has one.
func (all *Sites) Penalties() (penalties []datacenter.Ping) {
	if slices.ContainsFunc(all.All, func(s *Site) bool { return s.Penalty > 0 }) {
		for _, s := range all.All {
			penalties = append(penalties, s.Penalty)
		}
	}
	return penalties
}

// Find returns nil unless the config has the datacenter.
func (all *Sites) Find(name string) *Site {
	if id, ok := all.Directory.Find(name); ok {
		return all.All[id]
	}
	return nil
}

// Wake returns when Advance next has work.
func (all *Sites) Wake() time.Duration { return all.reviews.Next() }

// Advance reviews the site that is most overdue. Call it only once Wake has come.
func (all *Sites) Advance(now time.Duration) { all.review(all.reviews.First(), now) }

// TakeSignals returns the scaling signals that have yet to be sent. The slice is
// valid until the next call to any method.
func (all *Sites) TakeSignals() []api.Scale {
	signals := all.signals
	all.signals = signals[:0]
	return signals
}

// TakeOrders is TakeSignals for the orders to single hosts.
func (all *Sites) TakeOrders() []model.HostOrder {
	orders := all.orders
	all.orders = orders[:0]
	return orders
}
