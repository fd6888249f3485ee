package backfill

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/fleet/running/seats"
)

// occupancyAbroad is the part of occupancy that counts between datacenters. At
// its whole weight, a full server would be worth more ping than anyone can play at.
const occupancyAbroad = 0.1

// Terms say what each datacenter costs a ticket, and the most that it should pay
// for a seat, since a new server would be cheaper than that.
type Terms struct {
	Cost  func(datacenter.ID) datacenter.Ping
	Limit datacenter.Ping // Unreachable for none
}

// An Offer is a placement, priced in milliseconds of ping.
type Offer struct {
	Placement
	Cost  float64 // of its datacenter, and of the ticket's wishes
	Worth float64 // of its signals, latency aside
	// OverLimit means that it is dearer than a new server, even for any friends on it.
	OverLimit bool
}

func (o Offer) net() float64 { return o.Cost - o.Worth }

// rates are what each kind of signal is worth at its highest, in milliseconds.
type rates struct {
	point                      float64 // of score; zero if latency has no weight
	occupancy, friends, others float64
}

func ratesOf(signals []Signal) (r rates) {
	var perMs float64
	for _, g := range signals {
		if g.Kind == Latency {
			perMs += g.Weight / g.Scale
		}
	}
	if perMs == 0 {
		return r
	}
	r.point = 1 / perMs
	for _, g := range signals {
		switch worth := g.Weight * r.point; g.Kind {
		case Latency:
		case Occupancy:
			r.occupancy += worth
		case Friends:
			r.friends += worth
		default:
			r.others += worth
		}
	}
	return r
}

// WeighsPing reports whether latency has a weight, without which no signal has a price.
func (p *Placer) WeighsPing() bool { return p.rates.point > 0 }

// CompanyWorth returns the milliseconds that a full server is worth more than an empty one.
func (p *Placer) CompanyWorth() float64 { return occupancyAbroad * p.rates.occupancy }

// A rival is a datacenter with vacant servers.
type rival struct {
	id        datacenter.ID
	least     float64 // that any of its offers could cost, net of its worth
	overLimit bool    // they all are
}

// Choose has each datacenter propose its server with the highest score, and returns
// the proposals that it had to weigh, cheapest first. It returns none if all are over
// the limit. Otherwise one that is over it may still come first, for its signals.
//
// It reserves nothing. The placer must weigh ping.
func (p *Placer) Choose(t *Ticket, terms Terms, now time.Duration) (offers []Offer) {
	q, ok := p.newSearch(t, 1, now)
	if !ok {
		return nil
	}
	cheapest, joins := math.Inf(1), false
	for _, r := range q.rivals(terms) {
		if joins && r.least > cheapest || !joins && r.overLimit {
			continue
		}
		for _, found := range q.rankIn(r.id) {
			o := q.price(found, terms)
			offers, cheapest, joins = append(offers, o), min(cheapest, o.net()), joins || !o.OverLimit
		}
	}
	if !joins {
		return nil
	}
	slices.SortFunc(offers, Offer.compare)
	return offers
}

// Compare returns the n best offers, in the order of [Placer.Choose] and then of
// each datacenter's runners-up. It reports whether Choose would return any.
func (p *Placer) Compare(t *Ticket, terms Terms, n int, now time.Duration) (offers []Offer, joins bool) {
	q, ok := p.newSearch(t, n, now)
	if !ok {
		return nil, false
	}
	var lists [][]Offer
	for _, r := range q.rivals(terms) {
		var list []Offer
		for _, found := range q.rankIn(r.id) {
			list = append(list, q.price(found, terms))
		}
		if list != nil {
			lists, joins = append(lists, list), joins || !list[0].OverLimit
		}
	}
	for len(offers) < n && len(lists) > 0 {
		slices.SortFunc(lists, func(a, b []Offer) int { return a[0].compare(b[0]) })
		if offers, lists[0] = append(offers, lists[0][0]), lists[0][1:]; len(lists[0]) == 0 {
			lists = lists[1:]
		}
	}
	return offers, joins
}

// Price returns the offer of a seat that no search found.
func (p *Placer) Price(t *Ticket, found Placement, terms Terms, now time.Duration) Offer {
	q := &search{Placer: p, ticket: t}
	found.Wishes = p.rules.Price(found.Server, t.Party, now)
	found.Score = -q.penalty(found)
	for i, value := range p.Values(found.Server, t) {
		found.Score += p.config.Signals[i].Weight * value
	}
	return q.price(found, terms)
}

// penalty returns what a placement's wishes take off its score. Within a datacenter occupancy
// counts at its whole weight, so they are scaled up to match, unless there is a friend to weigh them against.
func (q *search) penalty(found Placement) float64 {
	const usualPoint = 250 // milliseconds
	if found.Wishes == 0 {
		return 0
	}
	score := found.Wishes / cmp.Or(q.rates.point, usualPoint)
	if slices.Contains(q.withFriends, found.Server) {
		return score
	}
	return score / occupancyAbroad
}

func (o Offer) compare(other Offer) int {
	return cmp.Or(cmp.Compare(o.net(), other.net()), cmp.Compare(o.Server.Serial, other.Server.Serial))
}

// rivals returns those within reach: first the ones that may be within the limit, and then the most promising.
func (q *search) rivals(terms Terms) []rival {
	rivals := make([]rival, 0, len(q.forest))
	for id := range datacenter.ID(len(q.forest)) {
		if !q.reaches(id) {
			continue
		}
		cost := terms.Cost(id)
		r := rival{id: id, least: cost.Milliseconds() - q.rates.others, overLimit: cost > terms.Limit}
		if !r.overLimit {
			r.least -= q.CompanyWorth()
		}
		if slices.ContainsFunc(q.withFriends, func(s *seats.Server) bool { return s.Datacenter == id }) {
			r.least, r.overLimit = r.least-q.rates.friends, false
		}
		rivals = append(rivals, r)
	}
	slices.SortFunc(rivals, func(a, b rival) int {
		switch {
		case a.overLimit == b.overLimit:
			return cmp.Or(cmp.Compare(a.least, b.least), cmp.Compare(a.id, b.id))
		case a.overLimit:
			return 1
		}
		return -1
	})
	return rivals
}

// price takes occupancy out of a score, and gives a part of it back within the limit.
func (q *search) price(found Placement, terms Terms) Offer {
	s := found.Server
	cost := terms.Cost(s.Datacenter)
	o := Offer{Placement: found, Cost: cost.Milliseconds() + found.Wishes}
	o.OverLimit = terms.Limit != datacenter.Unreachable && o.Cost > terms.Limit.Milliseconds()
	o.Worth = (found.Score+q.penalty(found)-q.base(s.Datacenter, 0))*q.rates.point - q.rates.occupancy*occupancy(s)
	if !o.OverLimit {
		o.Worth += q.CompanyWorth() * occupancy(s)
	} else if slices.Contains(q.withFriends, s) {
		o.OverLimit = o.Cost-q.rates.friends > terms.Limit.Milliseconds()
	}
	o.Worth = math.Round(o.Worth*1e6) / 1e6 // so that equals are equal, however they were summed
	return o
}
