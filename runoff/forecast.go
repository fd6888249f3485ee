package runoff

import (
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
)

// minHistory returns the fewest seats of history to forecast from. With less, a
// match in hand is better than any that waiting might bring.
func (r *Rules) minHistory() int { return max(2*r.Lineup.Size(), 24) }

// tiers is how many shares of the players a forecast covers, when rules split the pool.
const tiers = 20

// A forecast is the result of a standing runoff. The zero value knows nothing.
type forecast struct {
	tiers     []tier
	loads     []Load
	newcomers []waitAhead // by home
	seats     int         // that it rests on
	// Seats a second. ownRate counts only this pool's share of a linked ticket.
	rate, ownRate float64

	// The samples, for finding the share of players that a ticket could meet.
	samples   int
	skills    []float64 // sorted
	skillSums []float64 // of the skills before each index, where skill is priced
	leagues   []int     // sorted
	circles   map[uint64]int
}

// A tier is the forecast for tickets that could meet some share of the players.
type tier struct {
	share    float64
	standing []datacenter.ID
	rate     []float64 // seats a second of that share, by home
}

// tierShare returns the share of players that a tier's tickets could meet.
func tierShare(tier int) float64 { return math.Exp2(-float64(tier) / 2) }

func newForecast(r *Rules, arrivals []Arrival, seconds float64, datacenters int) forecast {
	f := forecast{loads: make([]Load, datacenters), newcomers: make([]waitAhead, datacenters), samples: len(arrivals)}
	var own float64
	for i := range arrivals {
		f.seats, own = f.seats+arrivals[i].Seats, own+arrivals[i].ownSeats()
	}
	f.rate, f.ownRate = float64(f.seats)/seconds, own/seconds
	if r.Policy == Classic || !r.splitsPool() {
		f.tiers = make([]tier, 0, 1)
		return f
	}
	f.tiers, f.circles = make([]tier, 0, tiers), map[uint64]int{}
	for _, a := range arrivals {
		f.skills, f.leagues = append(f.skills, a.Skill), append(f.leagues, a.League)
		f.circles[a.Circle]++
	}
	slices.Sort(f.skills)
	slices.Sort(f.leagues)
	if r.pricesSkill() {
		f.skillSums = make([]float64, len(f.skills)+1)
		for i, skill := range f.skills {
			f.skillSums[i+1] = f.skillSums[i] + skill
		}
	}
	return f
}

// tierFor returns the forecast for a share of the players, or nil if it would be a guess.
func (p *Pool) tierFor(share float64) *tier {
	f := &p.forecast
	switch {
	case p.rules.Policy == Classic || share*float64(f.seats) < float64(p.rules.minHistory()):
		return nil
	case len(f.tiers) == 1:
		return &f.tiers[0]
	}
	return &f.tiers[min(max(int(0.5-2*math.Log2(share)), 0), tiers-1)]
}

// A prospect is the match that a ticket can expect if it waits.
type prospect struct {
	tier *tier         // nil if there is too little history to tell
	home datacenter.ID // its best standing datacenter; nowhere if none is usable
	rate float64       // seats a second that arrive there, of those who could play with it

	// Where skill is priced: how far from its own skill it counts those players, and
	// how far from their match's mean that should leave it.
	band, distance float64
}

func (p *Pool) prospectOf(t *Ticket, now time.Duration) prospect {
	f, r := &p.forecast, p.rules
	if len(f.tiers) <= 1 {
		return p.prospectAmong(t, 1, p.flexibility(t))
	}
	// A young ticket is also met by older ones, whose windows have widened.
	if s := r.Lineup.Skill; s != nil {
		now = max(now, t.Arrived+s.WidenOver/2)
	}
	w := r.Lineup.Window(now, &t.Party, &p.ladder)
	share, flexible := 1.0, 1.0
	if p.popularity != nil {
		share, flexible = p.popularity.share(p.valuesOf(t))
	} else if circle, closed := circleOf(&r.Lineup, &t.Party); closed {
		share = f.shareOf(f.circles[circle])
	}
	flexible *= p.flexibility(t)
	inLeague := countBetween(f.leagues, w.MinLeague, w.MaxLeague)
	if r.pricesSkill() {
		return p.bestBand(t, share, flexible, inLeague)
	}
	skill := r.skillOf(t)
	reach := min(w.MaxSkill-skill, r.farthestOpponent())
	return p.prospectAmong(t, share*f.shareOf(min(inLeague, countBetween(f.skills, skill-reach, skill+reach))), flexible)
}

func (f *forecast) shareOf(samples int) float64 {
	return (float64(samples) + 0.5) / (float64(f.samples) + 0.5)
}

// prospectAmong returns the prospect of a ticket that could meet a share of the players.
func (p *Pool) prospectAmong(t *Ticket, share, flexible float64) prospect {
	tier := p.tierFor(share)
	home := p.homeOf(t, tier)
	if tier == nil || home == nowhere {
		return prospect{home: home}
	}
	return prospect{tier: tier, home: home, rate: tier.rate[home] * flexible * (share / tier.share)}
}

// homeOf returns the best usable datacenter that stands in the tier, or failing
// that the best usable one.
func (p *Pool) homeOf(t *Ticket, tier *tier) datacenter.ID {
	costs := t.costs()
	if first := t.nearest; (tier == nil || tier.rate[first] > 0) && p.usable(first) && costs[first] <= p.ceiling {
		return first
	}
	home, least := nowhere, int(p.ceiling)+1
	if tier != nil {
		for _, id := range tier.standing {
			if c := int(costs[id]); c < least && p.usable(id) {
				home, least = id, c
			}
		}
	}
	if home == nowhere {
		for id, c := range costs {
			if int(c) < least && p.usable(datacenter.ID(id)) {
				home, least = datacenter.ID(id), int(c)
			}
		}
	}
	return home
}

// between returns the indexes of the sorted values from lo to hi, both included.
func between[T int | float64](sorted []T, lo, hi T) (from, to int) {
	from, _ = slices.BinarySearch(sorted, lo)
	n, _ := slices.BinarySearchFunc(sorted[from:], hi, func(value, hi T) int {
		if value <= hi {
			return -1
		}
		return 1
	})
	return from, from + n
}

func countBetween[T int | float64](sorted []T, lo, hi T) int {
	from, to := between(sorted, lo, hi)
	return to - from
}
