package queues

import (
	"cmp"
	"math"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/registry/api"
)

// These keep status within a message.
const (
	offeredValues = 16 // of each attribute
	namedSites    = 16 // for each offer
)

// offers returns where the queue stands, and where each of its most wanted values does.
func (q *Queue) offers(sites []api.DatacenterStatus, now time.Duration) []api.Offer {
	p := q.busiestPool(now)
	if p == nil {
		return []api.Offer{{Queue: q.Name, Undecided: true}}
	}
	standIn := func(offer *api.Offer, id datacenter.ID) {
		if health := sites[id].Health; health == api.Drained || health == api.Silent {
			return
		}
		if offer.Standing++; offer.Standing <= namedSites {
			offer.Among = append(offer.Among, sites[id].Name)
		}
	}
	offers := []api.Offer{{Queue: q.Name}}
	for _, v := range p.currentView(now).verdicts {
		if v.stands {
			standIn(&offers[0], v.id)
		}
	}
	listed := make([]int, len(q.Rules.Lineup.Share))
	for _, v := range p.Values() {
		if listed[v.Attribute]++; listed[v.Attribute] > offeredValues {
			continue
		}
		offer := api.Offer{
			Queue: q.Name, Attribute: q.Rules.Lineup.Share[v.Attribute].Name, Value: v.Value,
			Wanted: math.Round(v.Wanted*1000) / 1000, Played: math.Round(v.Played*1000) / 1000, Undecided: v.Standing == nil,
		}
		for _, id := range v.Standing {
			standIn(&offer, id)
		}
		offers = append(offers, offer)
	}
	return offers
}

// busiestPool returns nil if none has had traffic enough for a standing runoff.
func (q *Queue) busiestPool(now time.Duration) (busiest *pool) {
	most := 0.0
	for _, p := range q.pools {
		traffic := p.currentView(now).traffic
		if traffic > 0 && (busiest == nil || cmp.Or(cmp.Compare(traffic, most), cmp.Compare(p.key.Version, busiest.key.Version)) > 0) {
			busiest, most = p, traffic
		}
	}
	return busiest
}
