package runoff

import (
	"math"
	"testing"
	"time"
)

// What the manual promises of a history.
const (
	historySize  = 2000
	historyBytes = 256 << 10
	restAfter    = 5 * time.Minute
	day          = 24 * time.Hour
)

func (s *story) expectRate(want float64) {
	s.Helper()
	var got float64
	for _, load := range loadsOf(s.Pool) {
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
	if load := s.LoadOn(central); load.Standing || load.Host != west {
		t.Errorf("in a quiet pool, central is %+v", load)
	}

	s.traffic(time.Minute, 50*time.Millisecond, westerner, neighbour)
	s.expectRate(40)
	if !s.LoadOn(central).Standing {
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
	if rate := s.LoadOn(east).Rate; rate < 400 || rate > 600 || len(s.History().Arrivals) > historySize {
		t.Errorf("east has %.0f seats a second by %d samples, want about 500", rate, len(s.History().Arrivals))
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
	skipIfShort(t)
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

func TestASmallGameHonoursItsSetting(t *testing.T) {
	play := func(msPerSecond float64) []*visit {
		r := casual(2, 1)
		r.MsPerSecond = msPerSecond
		return newGame(11, 12, r).playSolos(800, 20*time.Second)[100:]
	}
	choosy, eager := play(0.2), play(20)
	if meanCost(choosy, 0.2, 0) > 0.7*meanCost(eager, 0.2, 0) || meanCost(eager, 20, 0) > meanCost(choosy, 20, 0) {
		t.Errorf("the choosy have %.0f ms and wait %.0f s, and the eager %.0f ms and %.0f s", mean(choosy, (*visit).extraMs),
			mean(choosy, (*visit).seconds), mean(eager, (*visit).extraMs), mean(eager, (*visit).seconds))
	}
}

func TestASmallGameLearnsTheTimeOfDay(t *testing.T) {
	skipIfShort(t)
	s := newStory(t, casual(2, 1))
	for range 9 {
		s.traffic(12*time.Hour, 5*time.Minute, []float64{20, far, far})
		s.traffic(12*time.Hour, 5*time.Minute, []float64{far, far, 20})
	}
	if h := s.History(); len(h.Arrivals) > historySize || s.now-h.Since < 7*day || s.now-h.Since > 8*day+time.Hour {
		t.Errorf("%d samples cover %v", len(h.Arrivals), s.now-h.Since)
	}

	// The west's day is about to begin, though only the east has played for hours.
	successor := newStory(t, s.rules)
	successor.now = s.now + 20*time.Minute
	successor.Recall(s.History(), successor.now)
	successor.pass(0)
	for _, s := range []*story{s, successor} {
		if rate := s.LoadOn(west).Rate * 300; rate < 0.2 || s.RememberedUntil() < s.now+day {
			t.Errorf("the west is expected to bring %.2f of its usual traffic", rate)
		}
	}
}

func TestPlayersAfterABurstAndALullMatchAtOnce(t *testing.T) {
	for _, lull := range []time.Duration{2 * time.Minute, time.Hour, day} {
		s := newStory(t, casual(2, 1))
		s.traffic(time.Minute, time.Second, []float64{20, far, 170}, []float64{170, far, 20})
		s.pass(lull)
		s.played(east, s.arrive(s.party(1, 20, far, 170), s.party(1, far, far, 20)))
	}
}

// A few players near an unused datacenter either play there, or soon take the match
// that has been leaving from a busy one all along.
func TestTheEndOfARegionsBurstIsNotLeftWaiting(t *testing.T) {
	for _, burst := range []int{3, 10, 14, 25, 47} {
		g := newGame(12, 2, casual(2, 5))
		var visitors []*visit
		for tick := range 2000 {
			g.enter(g.ticket(g.now, 1, pingsOf(60, 15)), g.pools[0])
			if tick >= 500 && tick%10 == 0 && len(visitors) < burst {
				visitors = append(visitors, g.enter(g.ticket(g.now, 1, pingsOf(40, 110)), g.pools[0]))
			}
			g.pass(200 * time.Millisecond)
		}
		for i, v := range visitors {
			if limit := 45 * time.Second; !v.matched() || v.wait > limit || burst <= 10 && v.wait > 5*time.Second {
				t.Errorf("player %d of %d waited %v", i+1, burst, v.wait)
			}
		}
	}
}
