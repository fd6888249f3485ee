package forecast

import (
	"math"
	"slices"
	"sort"

	"github.com/caucus/caucus/datacenter"
)

// tiers is how many shares of the players a Tiered forecast covers.
const tiers = 20

// A Forecast is the result of a standing runoff. The zero value knows nothing.
type Forecast struct {
	Tiers []Tier // the first is for all the players, and each next for a share √2 times thinner
	Loads []Load // by datacenter
	Seats int    // that it rests on
	// Seats a second. OwnRate counts only this pool's share of a ticket in several.
	Rate, OwnRate float64
	Waves         Waves

	usualPings float64 // how many a ticket gives

	// The samples of a Tiered forecast, for the share of players that a ticket could meet.
	skills     []float64 // sorted
	skillSums  []float64 // of the skills before each index
	leagues    []int     // sorted
	attributes map[uint64]int
}

// A Tier is the forecast for tickets that could meet some share of the players.
type Tier struct {
	Share    float64
	Standing []datacenter.ID // sorted
	Rate     []float64       // seats a second of that share, by home
}

// A Load is the traffic that one datacenter can expect.
type Load struct {
	Standing bool
	Host     datacenter.ID // where most of its votes go; itself if it stands or has none
	Rate     float64       // seats a second whose home this is
}

func newForecast(r *Rules, arrivals []Arrival, seconds float64) Forecast {
	var f Forecast
	var own float64
	for i := range arrivals {
		f.Seats, own = f.Seats+arrivals[i].Seats, own+arrivals[i].ownSeats()
	}
	f.Rate, f.OwnRate = float64(f.Seats)/seconds, own/seconds
	if !r.Tiered {
		return f
	}
	f.attributes, f.skillSums = map[uint64]int{}, make([]float64, len(arrivals)+1)
	for _, a := range arrivals {
		f.skills, f.leagues = append(f.skills, a.Skill), append(f.leagues, a.League)
		f.attributes[a.AttributeHash]++
	}
	slices.Sort(f.skills)
	slices.Sort(f.leagues)
	for i, skill := range f.skills {
		f.skillSums[i+1] = f.skillSums[i] + skill
	}
	return f
}

// TierFor returns the forecast for a share of the players, or nil if it would be a guess.
func (f *Forecaster) TierFor(share float64) *Tier {
	switch {
	case share*float64(f.Seats) < float64(f.MinHistory()):
		return nil
	case !f.Tiered:
		return &f.Tiers[0]
	}
	return &f.Tiers[min(max(int(0.5-2*math.Log2(share)), 0), tiers-1)]
}

// AttributeShare returns the share of the players whose attributes have a hash.
func (f *Forecast) AttributeShare(hash uint64) float64 { return f.shareOf(f.attributes[hash]) }

// LeagueShare returns the share of the players from one league to another.
func (f *Forecast) LeagueShare(lo, hi int) float64 {
	return f.shareOf(sort.SearchInts(f.leagues, hi+1) - sort.SearchInts(f.leagues, lo))
}

// SkillShare returns the share of the players within reach of a skill, and how far from
// it they are on average.
func (f *Forecast) SkillShare(skill, reach float64) (share, distance float64) {
	upTo := func(most float64) int {
		return sort.Search(len(f.skills), func(i int) bool { return f.skills[i] > most })
	}
	from, middle, to := sort.SearchFloat64s(f.skills, skill-reach), upTo(skill), upTo(skill+reach)
	below := skill*float64(middle-from) - (f.skillSums[middle] - f.skillSums[from])
	above := f.skillSums[to] - f.skillSums[middle] - skill*float64(to-middle)
	return f.shareOf(to - from), max(0, below+above) / float64(max(1, to-from))
}

func (f *Forecast) shareOf(samples int) float64 {
	return (float64(samples) + 0.5) / (float64(len(f.skills)) + 0.5)
}
