package runoff

import (
	"math"
	"testing"
	"time"
)

func (s *story) expectRate(want float64) {
	s.Helper()
	var got float64
	for _, load := range s.Load() {
		got += load.Rate
	}
	if math.Abs(got-want) > want/4 {
		s.Errorf("the forecast is %.2f seats a second, want about %v", got, want)
	}
}

func TestTheForecastFollowsTrafficWithinAMinute(t *testing.T) {
	s := newStory(t, casual(2, 6))
	neighbour := []float64{23, 20, far}
	s.traffic(20*time.Minute, 2*time.Second, westerner, neighbour)
	s.expectRate(1)
	if load := s.Load()[central]; load.Standing || load.Host != west {
		t.Errorf("in a quiet pool, central is %+v", load)
	}

	s.traffic(time.Minute, 50*time.Millisecond, westerner, neighbour)
	s.expectRate(40)
	if !s.Load()[central].Standing {
		t.Error("central does not stand after a surge")
	}

	s.traffic(time.Minute, 2*time.Second, westerner, neighbour)
	s.expectRate(1)

	s.pass(restAfter + time.Minute)
	if s.expectRate(0); s.Wake() != Never {
		t.Errorf("an empty pool wakes in %v", s.Wake()-s.now)
	}
}

func TestThinningKeepsTheMixOfARhythmicFlood(t *testing.T) {
	s := newStory(t, casual(2, 6))
	s.traffic(20*time.Second, 2*time.Millisecond, westerner, westerner, westerner, easterner)
	s.expectRate(2000)
	if rate := s.Load()[east].Rate; rate < 400 || rate > 600 || len(s.history.arrivals) > historySize {
		t.Errorf("east has %.0f seats a second by %d samples, want about 500", rate, len(s.history.arrivals))
	}
}

func TestRecallCarriesTheForecastOverAnOutage(t *testing.T) {
	old := newStory(t, fiveASide())
	old.traffic(time.Minute, 100*time.Millisecond, westerner, easterner)
	for outage, rate := range map[time.Duration]float64{time.Minute: 20, time.Hour: 0} {
		s := newStory(t, fiveASide())
		s.now = old.now + outage
		s.Recall(old.History(), s.now)
		s.pass(0)
		s.expectRate(rate)
	}
}

func TestAStoredHistoryIsBounded(t *testing.T) {
	g := newRig(casual(2, 6), 1000)
	g.fill(1900)
	seats, h := 0, g.pool.History()
	for _, a := range h.Arrivals {
		seats += a.Seats
	}
	if bytes := 2000 * len(h.Arrivals); bytes > historyBytes || seats != 1900 {
		t.Errorf("%d bytes of pings stand for %d seats", bytes, seats)
	}
}

func TestEstimatesAreCloseOnAverage(t *testing.T) {
	for _, policy := range []Policy{Runoff, Classic} {
		r := casual(2, 6)
		r.Policy = policy
		g := newRig(r, 12)
		var promised, waited time.Duration
		promises := map[*Ticket]time.Duration{}
		for i := range 3000 {
			g.now += scale(time.Second/4, g.ExpFloat64())
			ticket := g.solo()
			g.pool.Add(ticket, g.now)
			for _, m := range drain(g.pool, g.now) {
				for _, t := range m.Tickets {
					if promise, ok := promises[t]; ok {
						promised, waited = promised+promise, waited+g.now-t.Arrived
					}
				}
			}
			if i > 500 {
				promises[ticket] = g.pool.Estimate(ticket, g.now)
			}
		}
		if ratio := float64(promised) / float64(waited); ratio < 0.8 || ratio > 1.25 {
			t.Errorf("policy %d promises %.2f of the real wait", policy, ratio)
		}
	}
}
