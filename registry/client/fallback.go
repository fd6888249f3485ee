package client

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/caucus/caucus/internal/text"
	"github.com/caucus/caucus/registry/api"
)

var errOutOfReach = errors.New("the registry cannot be reached")

// A Fallback lets a search go to its nearest region's own registry when the
// central one cannot be reached. The two know nothing of each other, so until
// its lease lapses the ticket left at the centre can still be put in a match.
type Fallback struct {
	// Datacenters is what [Client.Datacenters] last returned, or a list that
	// ships with the game. Those without a Fallback URL are passed over.
	Datacenters []api.Datacenter
	// After is how long the centre must be silent. The default, 15 s, outlasts a failover.
	After time.Duration
	// Options are for connecting to a region.
	Options []nats.Option
}

// WithFallback lets a search fall back on a region. To search while the centre
// is down from the start, connect with [nats.RetryOnFailedConnect].
func WithFallback(f Fallback) Option { return func(s *search) { s.fallback = &f } }

func (f *Fallback) after() time.Duration { return cmp.Or(f.After, 15*time.Second) }

// fallBack tries the regions, nearest first, and the centre again if none will do.
func (s *search) fallBack(ctx context.Context) (api.Ticket, error) {
	for {
		for _, region := range s.regions() {
			ticket, err := s.tryRegion(ctx, region)
			if !errors.Is(err, errOutOfReach) && !errors.Is(err, api.ErrNoDatacenter) {
				go s.withdraw(ctx) //nolint:errcheck // in case the centre is back; if not, the lease there lapses
				return ticket, err
			}
		}
		if ticket, err := s.run(ctx); !errors.Is(err, errOutOfReach) {
			return ticket, err
		}
	}
}

func (s *search) tryRegion(ctx context.Context, region api.Datacenter) (api.Ticket, error) {
	c, err := Connect(region.Fallback, s.fallback.Options...)
	if err != nil {
		return api.Ticket{}, errOutOfReach
	}
	defer c.Close()
	regional := *s
	regional.Client = c
	return regional.run(ctx)
}

// regions returns those that every player can reach, nearest first.
func (s *search) regions() []api.Datacenter {
	players := s.registration.Party
	if len(players) == 0 {
		players = []api.Member{{Pings: s.registration.Pings}}
	}
	worst := func(d api.Datacenter) (worst float64) {
		for _, p := range players {
			worst = max(worst, pingTo(p.Pings, d.Name))
		}
		return worst
	}
	regions := slices.DeleteFunc(slices.Clone(s.fallback.Datacenters), func(d api.Datacenter) bool {
		return d.Fallback == "" || worst(d) > api.MaxPing
	})
	slices.SortStableFunc(regions, func(a, b api.Datacenter) int { return cmp.Compare(worst(a), worst(b)) })
	return regions
}

// pingTo reads pings as the registry does, to which a 0 among others is unmeasured, and which needs none for its only datacenter.
func pingTo(pings map[string]float64, datacenter string) float64 {
	if len(pings) == 0 {
		return 0
	}
	for name, ms := range pings {
		if text.Same(name, datacenter) && (ms > 0 || slices.Max(slices.Collect(maps.Values(pings))) == 0) {
			return ms
		}
	}
	return math.Inf(1)
}
