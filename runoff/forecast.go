package runoff

import (
	"math"
	"slices"
	"time"

	"github.com/caucus/caucus/datacenter"
)

// minHistory returns the fewest seats of history that allow a forecast. With
// fewer, a match in hand is better than any that waiting might bring.
func (r *Rules) minHistory() int { return max(2*r.Lineup.Size(), 24) }

// tiers is how many shares of the players a forecast covers, when rules split the pool.
const tiers = 20

// A forecast is the result of a standing runoff. The zero value knows nothing.
type forecast struct {
	tiers []tier
	loads []Load
	seats int  // in the history
	small bool // too few have arrived lately for a forecast

	// The samples, for finding the share of players that a ticket could meet.
	samples int
	skills  []float64 // sorted
	leagues []int     // sorted
	circles map[uint64]int
}

// A tier is the forecast for tickets that could meet some share of the players.
type tier struct {
	standing []datacenter.ID
	rate     []float64 // seats a second of that share, by home
}

// tierShare returns the share of players that a tier's tickets could meet.
func tierShare(tier int) float64 { return math.Exp2(-float64(tier) / 2) }

func newForecast(r *Rules, h *history, now time.Duration, datacenters int) forecast {
	_, lately := h.last(forgetAfter, now)
	f := forecast{
		loads:   make([]Load, datacenters),
		seats:   h.seats,
		small:   lately < r.minHistory(),
		samples: len(h.arrivals),
	}
	if r.Policy == Classic || !r.splitsPool() {
		f.tiers = make([]tier, 0, 1)
		return f
	}
	f.tiers, f.circles = make([]tier, 0, tiers), map[uint64]int{}
	for _, a := range h.arrivals {
		f.skills, f.leagues = append(f.skills, a.Skill), append(f.leagues, a.League)
		f.circles[a.Circle]++
	}
	slices.Sort(f.skills)
	slices.Sort(f.leagues)
	return f
}

// tierOf returns the forecast for a ticket, or nil if it would be a guess.
func (p *Pool) tierOf(t *Ticket, now time.Duration) *tier {
	f, r := &p.forecast, p.rules
	if r.Policy == Classic || f.small || len(f.tiers) == 0 {
		return nil
	}
	if len(f.tiers) == 1 {
		return &f.tiers[0]
	}
	// A young ticket is also met by older ones, whose windows have widened.
	if s := r.Lineup.Skill; s != nil {
		now = max(now, t.Arrived+s.WidenOver/2)
	}
	w := r.Lineup.Window(now, &t.Party, &p.ladder)
	met := min(between(f.skills, w.MinSkill, w.MaxSkill), between(f.leagues, w.MinLeague, w.MaxLeague))
	share := (float64(met) + 0.5) / float64(f.samples)
	if circle, closed := circleOf(&r.Lineup, &t.Party); closed {
		share *= (float64(f.circles[circle]) + 0.5) / float64(f.samples)
	}
	if share*float64(f.seats) < float64(r.minHistory()) {
		return nil
	}
	return &f.tiers[min(max(int(0.5-2*math.Log2(share)), 0), tiers-1)]
}

// between counts the sorted values from lo to hi, both included.
func between[T int | float64](sorted []T, lo, hi T) int {
	from, _ := slices.BinarySearch(sorted, lo)
	n, _ := slices.BinarySearchFunc(sorted[from:], hi, func(value, hi T) int {
		if value <= hi {
			return -1
		}
		return 1
	})
	return n
}
