package runoff

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
)

// standing is the standing runoff as docs/algorithm.md tells it, for tickets that could
// meet a share of the players. It returns who stands, and their rates of arrival.
func (o *oracle) standing(arrivals []Arrival, now time.Duration, share float64, standing []datacenter.ID) ([]datacenter.ID, map[datacenter.ID]float64) {
	r, seconds := o.pool.rules, (now - arrivals[0].At).Seconds()
	n := r.Lineup.Size()
	for {
		loss, votes, all := map[datacenter.ID]float64{}, map[datacenter.ID]int{}, 0
		times := map[datacenter.ID][]time.Duration{}
		for _, a := range arrivals {
			costs := costsOf(r, a.Pings)
			first := choice(costs, standing, reachable)
			votes[first], all, times[first] = votes[first]+a.Seats, all+a.Seats, append(times[first], a.At)
			if second := choice(costs, except(standing, first), reachable); second != nowhere {
				loss[first] += float64(a.Seats) * float64(costs[second]-costs[first]) / 10
			} else {
				loss[first] += float64(a.Seats) * (100 + r.MsPerSecond*r.Timeout.Seconds())
			}
		}
		ratio, rates := map[datacenter.ID]float64{}, map[datacenter.ID]float64{}
		for _, id := range standing {
			rates[id] = share * float64(votes[id]) / seconds
			fill := min(float64(n-1)/2/rates[id], r.Timeout.Seconds())
			stake, _ := o.stake(0, time.Duration(1e9*fill))
			upkeep := float64(n-1) / 2 * stake / fill * min(1, 0.5+0.5*float64(votes[id])/float64(all)/0.07)
			ratio[id] = share * loss[id] / seconds / upkeep
			if at, count := times[id], float64(len(times[id])); ratio[id] >= 1 && count > 1 {
				lasted, silence := (at[len(at)-1] - at[0]).Seconds(), (now - at[len(at)-1]).Seconds()
				if count*math.Pow(lasted/seconds, count-1) <= 0.001 && (votes[id] < 2*n || silence > 7*max(1, lasted/count)) {
					ratio[id] = math.Nextafter(1, 0)
				}
			}
		}
		weakest := last(standing, ratio)
		if len(standing) == 1 || ratio[weakest] >= 1 {
			return standing, rates
		}
		standing = except(standing, weakest)
	}
}

func TestStandingRunoffAgreesWithOracle(t *testing.T) {
	for seed := range uint64(200) {
		w, r := newWorld(seed, 12, 400), casual(2, 6)
		r.Lineup.Skill, r.MsPerSecond = bySkill(), []float64{1, 0, 1, 10}[seed%4]
		if seed%3 == 0 {
			r.Penalties = w.penalties()
		}
		p, gap := NewPool(r, 12), time.Duration(1+seed%20*(seed%20))*10*time.Millisecond
		now := epoch
		// In most trials, some arrivals close together can play only at datacenter 0.
		every, burst := 1+w.IntN(8), 2+w.IntN(24)
		end := 200 - w.IntN(10*every)
		for i := range 200 {
			now += gap
			pings := w.pings()
			if seed >= 20 {
				pings[0] = datacenter.Unreachable
			}
			if seed >= 20 && end-burst*every <= i && i < end && i%every == 0 {
				pings = datacenter.NoPings(12)
				pings[0] = 0
			}
			p.Add(w.ticket(now, 1+w.IntN(2), pings), now)
		}
		drain(p, now)
		o := &oracle{pool: p}
		standing := o.usable()
		for i, tier := range p.forecast.tiers[:8] {
			var rates map[datacenter.ID]float64
			standing, rates = o.standing(p.history.arrivals, now, math.Pow(math.Sqrt2, -float64(i)), standing)
			if !slices.Equal(tier.standing, standing) {
				t.Fatalf("seed %d, tier %d: %v stand, want %v", seed, i, tier.standing, standing)
			}
			for id, rate := range rates {
				if math.Abs(tier.rate[id]-rate) > 1e-9 {
					t.Fatalf("seed %d, tier %d: the rate at %d is %v, want %v", seed, i, id, tier.rate[id], rate)
				}
			}
		}
	}
}
