package fleet_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/caucus/caucus/fleet"
)

// epoch is as large as a live clock, to catch overflow and lost precision.
const epoch = 1_800_000_000 * time.Second

// A watched scaler is asked once a second, as the registry does.
type watched struct {
	t      *testing.T
	policy fleet.Policy
	scaler fleet.Scaler
	now    time.Duration
}

func watch(t *testing.T, policy fleet.Policy) *watched {
	return &watched{t: t, policy: policy, now: epoch}
}

func (w *watched) step(count fleet.Count, demand fleet.Demand) int {
	w.now += time.Second
	return w.scaler.Target(w.now, w.policy, count, demand).Desired
}

// expect requires one target throughout a span.
func (w *watched) expect(want int, span time.Duration, count fleet.Count, demand fleet.Demand) {
	w.t.Helper()
	for range span / time.Second {
		if got := w.step(count, demand); got != want {
			w.t.Fatalf("at %v, with %+v and %+v, the target is %d, want %d", w.now-epoch, count, demand, got, want)
		}
	}
}

func ExampleScaler() {
	var scaler fleet.Scaler
	target := scaler.Target(0, fleet.DefaultPolicy(), fleet.Count{Busy: 40, Ready: 3}, fleet.Demand{Rate: 0.15})
	fmt.Println(target.Desired, "=", target.Reason())
	// Output: 49 = 40 busy + 0 waiting + 2 buffer + 7 forecast
}

func TestAlternatingDemandRaisesTheTargetOnce(t *testing.T) {
	w := watch(t, fleet.Policy{Calm: time.Minute})
	w.expect(9, 20*time.Second, fleet.Count{Busy: 9}, fleet.Demand{})
	for range 10 {
		w.expect(11, 20*time.Second, fleet.Count{Busy: 11}, fleet.Demand{})
		w.expect(11, 20*time.Second, fleet.Count{Busy: 9, Ready: 2}, fleet.Demand{})
	}
	w.expect(11, 39*time.Second, fleet.Count{Busy: 9, Ready: 2}, fleet.Demand{})
	w.expect(9, time.Minute, fleet.Count{Busy: 9, Ready: 2}, fleet.Demand{})
}

func TestOneMatchWakesAnEmptyDatacenterAndItSleepsAgain(t *testing.T) {
	w := watch(t, fleet.DefaultPolicy())
	oneMatch := fleet.Demand{Rate: 1.0 / 60, Waiting: 1}
	w.expect(0, time.Hour, fleet.Count{}, fleet.Demand{})
	w.expect(3, time.Second, fleet.Count{}, oneMatch)
	w.expect(3, time.Minute, fleet.Count{Starting: 3}, oneMatch)
	w.expect(3, 10*time.Minute, fleet.Count{Ready: 2, Busy: 1}, fleet.Demand{})
	w.expect(3, 59*time.Second, fleet.Count{Ready: 3}, fleet.Demand{})
	w.expect(0, time.Hour, fleet.Count{Ready: 3}, fleet.Demand{})
}

func TestAFullDatacenterGrowsWhileItsPlayersSpill(t *testing.T) {
	nobodyWaits := fleet.Demand{Rate: 0.5}
	if got := watch(t, fleet.DefaultPolicy()).step(fleet.Count{Busy: 20}, nobodyWaits); got < 20+30 {
		t.Errorf("the target is %d, but 20 are busy and 30 matches will form during a boot", got)
	}
}

func TestUnhealthySparesAreReplaced(t *testing.T) {
	w := watch(t, fleet.DefaultPolicy())
	w.expect(7, time.Minute, fleet.Count{Busy: 5, Ready: 2}, fleet.Demand{})
	w.expect(7, time.Hour, fleet.Count{Busy: 5}, fleet.Demand{})
}

func TestDrainingLeavesOnlyRunningMatches(t *testing.T) {
	w := watch(t, fleet.Policy{Buffer: 2, Min: 5, Calm: time.Minute})
	w.expect(5, time.Minute, fleet.Count{Busy: 1, Ready: 4}, fleet.Demand{})
	w.expect(1, time.Minute, fleet.Count{Busy: 1, Ready: 4}, fleet.Demand{Draining: true, Waiting: 3})
	w.expect(0, time.Minute, fleet.Count{}, fleet.Demand{Draining: true})
}

func TestANewRegistryLeavesARunningFleetAlone(t *testing.T) {
	w := watch(t, fleet.DefaultPolicy())
	running := fleet.Count{Busy: 80, Ready: 15, Starting: 5}
	w.expect(100, time.Minute, running, fleet.Demand{})
	w.expect(82, time.Minute, running, fleet.Demand{})
}

func TestARisingRateIsCarriedForward(t *testing.T) {
	steady, rising := watch(t, fleet.DefaultPolicy()), watch(t, fleet.DefaultPolicy())
	var ifSteady, ifRising int
	for second := -3600; second <= 200; second++ {
		ifSteady = steady.step(fleet.Count{}, fleet.Demand{Rate: 3})
		ifRising = rising.step(fleet.Count{}, fleet.Demand{Rate: 1 + float64(max(second, 0))/100})
	}
	// The rate will average 0.6 more during the boot than it is known to be.
	if extra := ifRising - ifSteady; extra < 36 || extra > 72 {
		t.Errorf("the trend added %d servers, want 36 and a margin", extra)
	}
}

func TestTheCalmStartsNoServerInPlaceOfAMatchThatHasEnded(t *testing.T) {
	w := watch(t, fleet.DefaultPolicy())
	w.expect(12, 2*time.Minute, fleet.Count{Busy: 10, Ready: 2}, fleet.Demand{})
	w.expect(9, time.Second, fleet.Count{Busy: 7, Ready: 2}, fleet.Demand{})
}

func TestATargetKeepsItsBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		some := func(label string) int { return rapid.IntRange(0, 50).Draw(t, label) }
		policy := fleet.Policy{Buffer: some("buffer"), Min: some("min"), Boot: time.Minute, Calm: time.Minute}
		policy.Max = policy.Min + 1 + some("room")
		var scaler fleet.Scaler
		now := epoch
		for range 20 {
			now += time.Duration(some("seconds")) * time.Second
			count := fleet.Count{Ready: some("ready"), Busy: some("busy"), Starting: some("starting")}
			demand := fleet.Demand{Rate: float64(some("rate")) / 100, Waiting: some("waiting")}
			got := scaler.Target(now, policy, count, demand).Desired
			floor := max(policy.Min, count.Busy)
			if count.Busy > 0 {
				floor = max(floor, min(policy.Max, count.Busy+demand.Waiting+policy.Buffer))
			}
			if ceiling := max(policy.Max, count.Busy); got < floor || got > ceiling {
				t.Fatalf("target %d is outside %d to %d", got, floor, ceiling)
			}
		}
	})
}

func TestAMeterAveragesOverAWholeMinute(t *testing.T) {
	var meter fleet.Meter
	meter.Add(epoch, 3)
	meter.Add(epoch+30*time.Second, 6)
	for after, want := range map[time.Duration]float64{30 * time.Second: 9, time.Minute: 6, 90 * time.Second: 0, time.Hour: 0} {
		if got := meter.Rate(epoch + after); got != want/60 {
			t.Errorf("after %v the rate is %v a minute, want %v", after, got*60, want)
		}
	}
	if meter.Add(epoch+time.Hour, 1); meter.Rate(epoch+time.Hour) != 1.0/60 {
		t.Error("an hour later, old arrivals count again")
	}
}

func TestAFleetCannotGrowAtItsMaximumOrWhenNothingBoots(t *testing.T) {
	w, waiting := watch(t, fleet.Policy{Max: 5, Boot: time.Minute}), fleet.Demand{Waiting: 1}
	for _, stage := range []struct {
		lasts   time.Duration
		count   fleet.Count
		desired int
		canGrow bool
	}{
		{2 * time.Minute, fleet.Count{Starting: 1}, 1, true},
		{time.Minute, fleet.Count{Starting: 1}, 1, false},
		{time.Second, fleet.Count{Busy: 4}, 5, true},
		{time.Second, fleet.Count{Busy: 5}, 5, false},
	} {
		if w.expect(stage.desired, stage.lasts, stage.count, waiting); w.scaler.CanGrow() != stage.canGrow {
			t.Errorf("at %+v, CanGrow is %v", stage, !stage.canGrow)
		}
	}
}
