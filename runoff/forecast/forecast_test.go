package forecast_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/caucus/caucus/datacenter"
	"github.com/caucus/caucus/runoff/forecast"
	"github.com/caucus/caucus/runoff/rules"
)

// epoch is a live clock's reading, so that tests meet its large numbers.
const epoch = 1_800_000_000 * time.Second

// Two neighbouring datacenters, 3 ms apart.
var westerner, easterner = datacenter.Pings{200, 230}, datacenter.Pings{230, 200}

func queueOf(datacenters int) forecast.Rules {
	return forecast.Rules{
		Datacenters: datacenters, Size: 12, Fewest: 12, Timeout: 5 * time.Minute, MsPerSecond: 1,
		Costs: func(pings datacenter.Pings) datacenter.Pings { return pings }, Ceiling: 180 * datacenter.Millisecond,
	}
}

// update does what is due, on so small a budget that a runoff pauses often.
func update(f *forecast.Forecaster, now time.Duration) {
	for f.Due() <= now {
		f.Update(now, 100)
	}
}

// traffic has a player arrive from each side at every interval, and returns when it ends.
func traffic(f *forecast.Forecaster, now, lasting, every time.Duration) time.Duration {
	for range lasting / every {
		now += every
		f.Record(forecast.Arrival{At: now, Seats: 1, Pings: westerner})
		f.Record(forecast.Arrival{At: now, Seats: 1, Pings: easterner})
		update(f, now)
	}
	return now
}

func expect(t *testing.T, f *forecast.Forecaster, rate float64, standing ...datacenter.ID) {
	t.Helper()
	if tier := f.TierFor(1); tier == nil || !slices.Equal(tier.Standing, standing) || math.Abs(f.Rate-rate) > rate/4 {
		t.Errorf("%.2f seats a second sustain %+v, want %v and %v", f.Rate, tier, rate, standing)
	}
}

func TestMoreTrafficSustainsMoreDatacenters(t *testing.T) {
	f := forecast.New(queueOf(2))
	now := traffic(f, epoch, 20*time.Minute, 2*time.Second)
	expect(t, f, 1, 0)
	if want := (forecast.Load{Host: 0}); f.Loads[1] != want || !f.Loads[0].Standing {
		t.Errorf("the loads are %+v", f.Loads)
	}
	now = traffic(f, now, time.Minute, 50*time.Millisecond)
	expect(t, f, 40, 0, 1)
	traffic(f, now, time.Minute, 2*time.Second)
	expect(t, f, 1, 0)
}

func TestAShortHistoryForecastsNothing(t *testing.T) {
	f := forecast.New(queueOf(2))
	now := traffic(f, epoch, 11*time.Second, time.Second)
	if gap := f.ColdGap(now); f.TierFor(1) != nil || gap < 5 {
		t.Errorf("22 seats give the tier %+v, and a gap of %.1f s", f.TierFor(1), gap)
	}
	traffic(f, now, time.Second, time.Second)
	expect(t, f, 2, 0)
}

func TestTheRunoffRestsInSilence(t *testing.T) {
	f := forecast.New(queueOf(2))
	now := traffic(f, epoch, time.Minute, time.Second)
	for end := now + 6*time.Minute; f.Due() <= end; {
		now = f.Due()
		update(f, now)
	}
	if f.Due() != math.MaxInt64 {
		t.Errorf("it is due in %v", f.Due()-now)
	}
	if f.Record(forecast.Arrival{At: now, Seats: 1, Pings: westerner}); f.Due() != now {
		t.Error("an arrival does not wake it")
	}
}

func TestTheLastForecastHoldsWhileARunoffIsPaused(t *testing.T) {
	f := forecast.New(queueOf(2))
	now := traffic(f, epoch, time.Minute, time.Second)
	before := f.Seats
	f.Recall(f.History(now), now) // which makes a runoff due
	if work, done := f.Update(now, 10); done || work != 10 || f.Seats != before || f.Due() > now {
		t.Errorf("after %d units of work it is done: %v, and rests on %d seats in place of %d", work, done, f.Seats, before)
	}
}

func TestAnOutageIsNoLull(t *testing.T) {
	old, f := forecast.New(queueOf(2)), forecast.New(queueOf(2))
	now := traffic(old, epoch, time.Minute, 100*time.Millisecond)
	f.Recall(old.History(now), now+4*time.Minute)
	update(f, now+4*time.Minute)
	expect(t, f, 20, 0, 1)
}

func TestSharesOfThePlayers(t *testing.T) {
	r := queueOf(2)
	r.Tiered, r.Numbers = true, []rules.Number{rules.Skill, rules.League, rules.FirstOwn}
	f := forecast.New(r)
	const english, french = 1, 3
	for i := range 1000 {
		a := forecast.Arrival{At: epoch + time.Duration(i)*time.Second, Seats: 1, Pings: datacenter.Pings{200, datacenter.Unreachable}, Skill: float64(i), League: i % 10, AttributeHash: uint64(i % 4)}
		if i >= 500 { // the rest came before the queue had these rules
			a.Numbers, a.Values = []float64{float64(i % 2)}, []rules.Key{english}
		}
		if i >= 900 {
			a.Pings, a.Values = datacenter.Pings{datacenter.Unreachable, westerner[0]}, []rules.Key{french}
		}
		f.Record(a)
	}
	update(f, f.LastArrival())
	inRange, distance := f.NumberShare(rules.Skill, rules.Span{Lo: 450, Hi: 550}, 500)
	inLeague, _ := f.NumberShare(rules.League, rules.Span{Lo: 2, Hi: 4}, 3)
	inLevel, _ := f.NumberShare(rules.FirstOwn, rules.Span{Lo: 1, Hi: 1}, 1)
	for name, c := range map[string][2]float64{
		"attributes":   {f.CircleShare(3), 0.25},
		"leagues":      {inLeague, 0.3},
		"level":        {inLevel, 0.5},
		"french there": {f.ValueShare(french, 1), 0.992},
		"french here":  {f.ValueShare(french, 0), 0.008},
		"skill":        {inRange, 0.101},
		"distance":     {distance, 50 * 51 / 101.0},
		"tier":         {f.TierFor(0.22).Share, 0.25},
	} {
		if math.Abs(c[0]-c[1]) > 0.001 {
			t.Errorf("%s: got %.4f, want %.4f", name, c[0], c[1])
		}
	}
}

func TestThoseWhoAreMatchedShowOnlyThatTheyWaitedSoLong(t *testing.T) {
	f := forecast.New(queueOf(2))
	if stake, risk := f.Stake(0, 40*time.Second); stake != 40 || risk != 0 {
		t.Errorf("among the patient the stake is %v, and the risk %v", stake, risk)
	}
	// Of those still waiting, 2% give up each second and 10% are matched.
	for waited, waiting := time.Second/20, 4000.0; waiting > 1; waited += time.Second / 10 {
		left := waiting * (1 - 0.012)
		for i := int(left); i < int(waiting); i++ {
			if i%6 == 0 {
				f.GaveUp(waited)
			}
			f.WaitEnded(waited)
		}
		waiting = left
	}
	traffic(f, epoch, time.Second, time.Second)
	if _, risk := f.Stake(0, 10*time.Second); math.Abs(f.Patience.Hazard(8*time.Second)-0.02) > 0.003 || risk < 15 || risk > 20 {
		t.Errorf("%.4f give up each second, and the risk of a 10 s fill is %.1f ms", f.Patience.Hazard(8*time.Second), risk)
	}
}
